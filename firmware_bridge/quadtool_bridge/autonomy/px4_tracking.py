"""Having PX4's own position controller follow the target: how hard it may be asked to brake, and what it is sent."""

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat

from quadtool_bridge.autonomy.command_limits import acceleration_at, gentler
from quadtool_bridge.autonomy.controller import ControlModel
from quadtool_bridge.autonomy.lanes import TICK, Array
from quadtool_bridge.autonomy.limits import VERTICAL_SHARE
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.schema import Schema


class Px4Tuning(Schema):
    """PX4's parameters, with their defaults."""

    MPC_ACC_HOR: PositiveFloat = 3.0  # m/s²
    MPC_TILTMAX_AIR: PositiveFloat = 45.0  # degrees
    MPC_XY_VEL_MAX: PositiveFloat = 12.0  # m/s
    MPC_Z_VEL_MAX_UP: PositiveFloat = 3.0
    MPC_Z_VEL_MAX_DN: PositiveFloat = 1.5
    MPC_XY_VEL_D_ACC: NonNegativeFloat = 0.2
    MC_ROLL_P: PositiveFloat = 6.5  # 1/s
    MC_PITCH_P: PositiveFloat = 6.5

    def within(self, envelope: Envelope) -> Envelope:
        vertical = min(self.MPC_Z_VEL_MAX_UP, self.MPC_Z_VEL_MAX_DN) / float(VERTICAL_SHARE)
        acceleration = min(self.MPC_ACC_HOR, acceleration_at(self.MPC_TILTMAX_AIR))
        return gentler(envelope, min(self.MPC_XY_VEL_MAX, vertical), acceleration)


class FeedForward:
    """PX4 tilts only once it is asked to accelerate, damps that acceleration, and knows nothing of drag."""

    def __init__(self, tuning: Px4Tuning, model: ControlModel, shape: tuple[int, ...]) -> None:
        """For level vectors in arrays of that shape."""
        self._lead = 1 / min(tuning.MC_ROLL_P, tuning.MC_PITCH_P) / float(TICK)
        self._gain, self._drag = 1 + tuning.MPC_XY_VEL_D_ACC, model.drag
        self.last = np.zeros(shape, np.float32)

    def step(self, velocity: Array, acceleration: Array) -> Array:
        """The acceleration to send, so that the target's comes about."""
        change, self.last = acceleration - self.last, acceleration.copy()
        return self._gain * acceleration + self._lead * change + self._drag * velocity
