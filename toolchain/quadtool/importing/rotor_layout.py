"""Whether a model's rotors make an X that is symmetric enough to fly as one."""

import math
from typing import NamedTuple

import numpy as np

from quadtool.importing.vehicle_parts import Rotor
from quadtool_bridge.autonomy.lanes import Array

MAX_CANT = 10.0  # degrees
MAX_STRETCH = 1.75  # the longer side of the rotors' rectangle over the shorter; the 3DR Iris has 1.62
MAX_SKEW = 0.2  # from a rotor to its corner of that rectangle, over the arm
MAX_IMBALANCE = 0.15  # of a rotor's thrust at hover, from the mean

_KINDS = {
    1: "a single-rotor vehicle",
    2: "a bicopter",
    3: "a tricopter",
    5: "a VTOL aircraft",
    6: "a hexacopter",
    8: "an octocopter",
}


class UnflyableError(Exception):
    """The message goes on from the vehicle's name."""


class Layout(NamedTuple):
    arm: float
    levers: tuple[float, float]  # about the roll and pitch axes, over those of a square X
    imbalance: float


def layout_of(rotors: list[Rotor], centre_of_mass: Array) -> Layout:
    if len(rotors) != 4:
        names = ", ".join(repr(rotor.link.name[:40]) for rotor in rotors[:8])
        raise UnflyableError(f"is {_KINDS.get(len(rotors), 'no quadrotor')}, with {len(rotors)} rotors: {names}")
    for rotor in rotors:
        if (cant := math.degrees(math.acos(np.clip(rotor.axis[2], -1, 1)))) > MAX_CANT:
            raise UnflyableError(f"has {rotor.link.name[:80]!r} tilted by {cant:.0f}°, over {MAX_CANT:g}°")
    positions = np.array([rotor.position[:2] for rotor in rotors])
    offsets = positions - positions.mean(axis=0)
    arm = float(np.linalg.norm(offsets, axis=1).mean())
    if arm < 1e-3:
        raise UnflyableError("has all its rotors in one place")
    if (abs(offsets).min(axis=1) < 0.3 * abs(offsets).max(axis=1)).all() and len(set(abs(offsets).argmax(axis=1))) == 2:
        raise UnflyableError("has a + layout, with rotors on its axes")
    sides, half = np.sign(offsets), abs(offsets).mean(axis=0)
    skew = np.linalg.norm(abs(offsets) - half, axis=1).max() / arm
    if len(np.unique(sides, axis=0)) < 4 or not sides.all() or skew > MAX_SKEW:
        raise UnflyableError("is asymmetric: its rotors are not at the corners of a rectangle along its axes")
    if half.max() > MAX_STRETCH * half.min():
        length, width = 2 * half
        raise UnflyableError(f"is asymmetric: its rotors span {length:.3g} by {width:.3g} m, over {MAX_STRETCH} to 1")
    diagonal = sides.prod(axis=1)
    if rotors[0].turning and abs(diagonal @ [1 if rotor.turning == "cw" else -1 for rotor in rotors]) != 4:
        raise UnflyableError("has neighbouring rotors that turn the same way")
    loads = np.linalg.solve([np.ones(4), *(positions - centre_of_mass[:2]).T, diagonal], [4, 0, 0, 0])
    if (imbalance := float(abs(loads - 1).max())) > MAX_IMBALANCE:
        raise UnflyableError(
            f"is asymmetric: its centre of mass is so far off centre that a rotor's load is {imbalance:.0%} from "
            f"the mean, over {MAX_IMBALANCE:.0%}"
        )
    pitch, roll = half * math.sqrt(2) / arm
    return Layout(arm, (float(roll), float(pitch)), imbalance)
