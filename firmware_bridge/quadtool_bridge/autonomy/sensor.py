"""What a LiDAR is, to the planner and to the simulator."""

from typing import Literal

from pydantic import Field

from quadtool_bridge.schema import Schema


class Sensor(Schema):
    """Mounted at the vehicle's centre, looking forward. The defaults are the HRL-SAC paper's."""

    version: Literal[1] = 1
    name: str = "paper"
    width: float = Field(default=120.0, gt=0, le=360)  # degrees
    height: float = Field(default=60.0, gt=0, le=120)  # degrees
    range: float = Field(default=10.0, gt=0, le=100)  # m
    rate: float = Field(default=30.0, ge=10, le=100)  # Hz
    noise: float = Field(default=0.05, ge=0)  # m, along each ray
