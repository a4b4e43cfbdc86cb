"""Between local metres and MAVLink's latitude, longitude and altitude, on the sphere that PX4 uses."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.lanes import Array

METRES_PER_UNIT = 6_371_000 * math.radians(1e-7)
HOME = 473977420, 85455940, 488_000  # 1e-7 degrees and mm
MAGNETIC_FIELD = 0.2152, 0.0130, 0.4300  # gauss, NED; PX4 checks it against its table for HOME


def _scale(home: Sequence[int]) -> Array:
    return np.array([METRES_PER_UNIT, METRES_PER_UNIT * math.cos(math.radians(home[0] * 1e-7)), -1e-3])


def to_global(position: Array) -> list[int]:
    return np.rint(HOME + position / _scale(HOME)).astype(int).tolist()


def to_local(place: Sequence[int], home: Sequence[int]) -> Array:
    return np.subtract(place, home) * _scale(home)


def send_truth(mav: Any, microseconds: int, state: Array) -> None:
    """Send ground truth, the message that only a simulator has."""
    speeds = np.clip(100 * state[3:6], -32000, 32000).astype(int).tolist()
    mav.hil_state_quaternion_send(
        microseconds, state[6:10], *state[10:13], *to_global(state[:3]), *speeds, 0, 0, 0, 0, 0
    )
