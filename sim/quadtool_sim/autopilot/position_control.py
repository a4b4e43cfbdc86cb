"""The stand-in's own position controller: a cascade like PX4's, with its default gains."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ, Array
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.vehicle.fleet import rotation_of

POSITION_GAIN = np.array([0.95, 0.95, 1.0])
VELOCITY_GAIN = np.array([1.8, 1.8, 4.0])
INTEGRAL_GAIN = np.array([0.4, 0.4, 2.0])
TILT_GAIN, HEADING_GAIN = 6.5, 2.8
LOWEST_VELOCITY, HIGHEST_VELOCITY = np.array([[-12, -12, -3], [12, 12, 1.5]])
MAX_RATE = 3.5  # rad/s


class PositionControl:
    def __init__(self) -> None:
        self._integral = np.zeros(3)

    def step(self, state: Array, target: Array, airborne: bool) -> tuple[Array, float]:
        """Body rates and thrust over mass, for a position, velocity, acceleration and heading. NaN means not set."""
        correction = np.nan_to_num(POSITION_GAIN * (target[:3] - state[:3]))
        error = np.clip(correction + np.nan_to_num(target[3:6]), LOWEST_VELOCITY, HIGHEST_VELOCITY) - state[3:6]
        self._integral = np.clip(self._integral + INTEGRAL_GAIN * error / CONTROL_HZ, -3, 3) * airborne
        push = VELOCITY_GAIN * error + self._integral + np.nan_to_num(target[6:9])
        push[2] = min(push[2], 0.8 * GRAVITY) - GRAVITY
        push[:2] *= -push[2] / max(math.hypot(*push[:2]), -push[2])  # at most 45° of tilt
        forward, right, down = push @ rotation_of(state[6:10])
        turn = np.nan_to_num(math.remainder(target[9] - 2 * math.atan2(state[9], state[6]), 2 * math.pi))
        rates = np.array(
            [TILT_GAIN * right / math.hypot(*push), -TILT_GAIN * forward / math.hypot(*push), HEADING_GAIN * turn]
        )
        return np.clip(rates, -MAX_RATE, MAX_RATE), max(-down, 0.0)
