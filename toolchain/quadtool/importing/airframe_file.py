"""Writing an airframe as TOML that a person can read and edit."""

import json
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from quadtool_bridge.errors import printable
from quadtool_bridge.files import replacing, validate
from quadtool_sim.airframe import Airframe

UNITS = {
    "mass": "kg, ready to fly",
    "inertia": "kg·m² about the forward, right and down axes",
    "radius": "m; a sphere around the whole vehicle",
    "rotors.arm": "m from the centre to each rotor",
    "rotors.max_thrust": "N for each rotor",
    "rotors.torque_ratio": "N·m of yaw torque per N of thrust",
    "rotors.curve": "0: thrust is linear in throttle; 1: quadratic",
    "rotors.lag_up": "s",
    "rotors.lag_down": "s",
    "rotors.momentum": "N·m·s; one rotor's inertia times its full speed",
    "drag.rotor": "N per m/s in the rotors' plane, at full rotor speed",
    "drag.linear": "N per m/s",
    "drag.quadratic": "N per (m/s)²",
    "drag.angular": "N·m per rad/s",
    "battery.sag": "share of rotor speed lost at full load",
    "battery.fade": "share of rotor speed lost once empty",
    "battery.endurance": "s at full load",
    "rate_loop.p": "PX4's MC_ROLLRATE_P, MC_PITCHRATE_P and MC_YAWRATE_P, each times its _K",
    "rate_loop.i": "the same, _I",
    "rate_loop.d": "the same, _D",
    "rate_loop.yaw_cutoff": "Hz; MC_YAW_TQ_CUTOFF",
    "rate_loop.delay": "s from sending a command to the rate loop using it",
    "randomisation.mass": "factor",
    "randomisation.inertia": "factor",
    "randomisation.motor_lag": "factor",
    "randomisation.drag": "factor",
    "randomisation.rotor_thrust": "factor, for each rotor separately",
    "randomisation.delay": "s",
    "randomisation.battery_sag": "up to this much more sag",
    "randomisation.wind": "m/s at most",
    "randomisation.gust": "m/s RMS at most",
}


def write_airframe(path: Path, airframe: Airframe, notes: list[str]) -> None:
    """Every key, to its last digit, under the notes as comments."""
    header = [
        line
        for note in notes
        for line in textwrap.wrap(printable(note), 120, initial_indent="# ", subsequent_indent="#   ")
    ]
    with replacing(path) as file:
        file.write("\n".join([*header, *_lines(airframe.model_dump()), ""]).encode())


def _lines(table: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from ("", f"[{key}]", *_lines(value, f"{key}."))
        else:
            line, unit = f"{key} = {json.dumps(value, ensure_ascii=False)}", UNITS.get(prefix + key)
            yield f"{line:36}  # {unit}" if unit else line


def airframe_name(text: str) -> str:
    """As much of a user's name for a vehicle as an airframe's name can hold."""
    return re.sub(r"[^\w .+-]+", "-", text, flags=re.ASCII).lstrip(" .+-")[:64].rstrip(" .-") or "custom"


def airframe_from(figures: dict[str, Any], source: str) -> Airframe:
    """Checks computed figures as a file's are checked, and rounds them to five digits."""
    return validate(_rounded(figures), Airframe, source)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_rounded(item) for item in value]
    return float(f"{value:.5g}") if isinstance(value, float) else value
