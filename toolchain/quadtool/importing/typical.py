"""The airframe that a quadrotor of some mass, size and hover throttle is likely to be.

The laws follow the presets, which span 27 g to 2 kg, and the randomisation is wide enough to take in how far those
stray from them.
"""

import math
from pathlib import Path
from typing import Any, NamedTuple

from quadtool.importing.gains import with_suitable_gains
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe

INERTIA = 0.27, 0.27, 0.44  # times mass × arm²
RADIUS = 1.75  # times the arm; propellers that touched each other would reach 1.71
ROTOR_DRAG = 0.17  # m/s² per m/s, at hover
MAX_THRUST_TO_WEIGHT = 8.0
WIDE = {"inertia": (0.65, 1.5), "motor_lag": (0.5, 1.6), "drag": (0.4, 2.5)}


class Measured(NamedTuple):
    """What a user found with scales, a ruler and a hover."""

    mass: float | None = None
    wheelbase: float | None = None
    hover_throttle: float | None = None


UNMEASURED = Measured()


def typical_airframe(mass: float, wheelbase: float, hover_throttle: float) -> Airframe:
    """In kg, m between opposite rotors' axes, and the motors' command at hover from 0 to 1."""
    source = f"{mass:g} kg, a wheelbase of {wheelbase:g} m and a hover throttle of {hover_throttle:g}"
    return with_suitable_gains(typical_figures(mass, wheelbase / 2, hover_throttle), source)


def typical_figures(mass: float, arm: float, hover_throttle: float) -> dict[str, Any]:
    """The keys of an airframe file, all but the rate loop's."""
    lag = max(0.03, 0.07 * math.sqrt(arm))
    return {
        "mass": mass,
        "inertia": [factor * mass * arm**2 for factor in INERTIA],
        "radius": RADIUS * arm,
        "rotors": {
            "arm": arm,
            **_thrust(mass, hover_throttle),
            "torque_ratio": 0.035 * math.sqrt(arm),
            "lag_up": lag,
            "lag_down": lag,
        },
        "drag": {"rotor": ROTOR_DRAG * mass / hover_throttle, "quadratic": 0.008 * mass ** (2 / 3)},
        "randomisation": dict(WIDE),
    }


def _thrust(mass: float, hover_throttle: float, curve: float = 1.0) -> dict[str, float]:
    # A low hover throttle means a straighter curve: a square law would give 25 g to a racer that hovers at 0.2.
    share = hover_throttle * (1 - curve + curve * hover_throttle)
    share = min(max(share, 1 / MAX_THRUST_TO_WEIGHT), hover_throttle)
    return {"max_thrust": mass * GRAVITY / (4 * share), "curve": (1 - share / hover_throttle) / (1 - hover_throttle)}


def remeasure(figures: dict[str, Any], measured: Measured, source: Path) -> list[str]:
    """Puts a measured mass and hover throttle into the keys of an airframe file, and says what that changed."""
    notes, wheelbase = [], 2 * figures["rotors"]["arm"]
    if measured.wheelbase and not math.isclose(measured.wheelbase, wheelbase, rel_tol=0.05):
        raise InputError(f"{source}: its wheelbase is {wheelbase:.3g} m, and not the {measured.wheelbase:g} m given")
    if measured.mass:
        notes.append(f"The mass is as measured, not {figures['mass']:.4g} kg, and the inertia is scaled with it.")
        figures["inertia"] = [moment * measured.mass / figures["mass"] for moment in figures["inertia"]]
        figures["mass"] = measured.mass
    if measured.hover_throttle:
        notes.append(f"The thrust is that which hovers at a motor command of {measured.hover_throttle:.3g}.")
        figures["rotors"] |= _thrust(figures["mass"], measured.hover_throttle, figures["rotors"]["curve"])
    return notes
