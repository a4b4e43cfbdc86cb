"""What a LiDAR is, to the navigator and to the simulator."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field, model_validator

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.schema import Schema

Offset = Annotated[float, Field(ge=-1, le=1)]
Angle = Annotated[float, Field(ge=-180, le=180)]


class Mount(Schema):
    position: tuple[Offset, Offset, Offset] = (0.0, 0.0, 0.0)  # m from the vehicle's centre, FRD
    roll: Angle = 0.0  # degrees
    pitch: Angle = 0.0  # nose up
    yaw: Angle = 0.0

    @property
    def attitude(self) -> tuple[float, float, float, float]:
        """From the sensor's frame to the body's: yaw, then pitch, then roll."""
        halves = np.radians([self.roll, self.pitch, self.yaw]) / 2
        (cr, cp, cy), (sr, sp, sy) = np.cos(halves), np.sin(halves)
        return (
            cr * cp * cy + sr * sp * sy,
            sr * cp * cy - cr * sp * sy,
            cr * sp * cy + sr * cp * sy,
            cr * cp * sy - sr * sp * cy,
        )


class Sensor(Schema):
    """The defaults are the HRL-SAC paper's. Its frame is forward-right-down."""

    version: Literal[1] = 1
    name: str = "paper"
    width: float = Field(default=120.0, ge=30, le=360)  # degrees
    height: float = Field(default=60.0, ge=15, le=120)  # degrees
    elevation: float = 0.0  # degrees from the sensor's own horizon up to the middle of its view
    range: float = Field(default=10.0, ge=3, le=100)  # m to which a ray with no return is trusted to be clear
    rate: float = Field(default=30.0, ge=10, le=100)  # Hz
    noise: float = Field(default=0.05, ge=0, le=0.2)  # m, along each ray
    mount: Mount = Mount()

    @model_validator(mode="after")
    def _looks_ahead(self) -> "Sensor":
        if abs(self.elevation) + self.height / 2 > 90:
            raise ValueError("elevation and height reach past straight up or down")
        if min(self.view_ahead) < 2:
            raise ValueError("as mounted, it does not see straight ahead with 2° to spare on every side")
        return self

    @property
    def view_ahead(self) -> tuple[float, float, float]:
        """How many degrees the view reaches from the vehicle's nose: up, down, and to the narrower side."""
        angles = np.radians(np.arange(0, 180.5, 0.5))
        cos, sin, zero = np.cos(angles), np.sin(angles), 0 * angles
        sweeps = [cos, zero, -sin], [cos, zero, sin], [cos, -sin, zero], [cos, sin, zero]
        up, down, left, right = (
            0.5 * (np.cumprod(self._sees(np.transpose(sweep))).sum() - 1).item() for sweep in sweeps
        )
        return up, down, min(left, right)

    def _sees(self, directions: Array) -> Array:
        w, *axis = self.mount.attitude
        twice = 2 * np.cross(axis, directions)
        x, y, z = (directions - w * twice + np.cross(axis, twice)).T
        up = np.degrees(np.arctan2(-z, np.hypot(x, y)))
        return (abs(np.arctan2(y, x)) <= math.radians(self.width / 2)) & (abs(up - self.elevation) <= self.height / 2)
