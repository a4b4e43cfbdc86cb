"""PX4 parameters as QGroundControl saves them, or as a plain list of names and values."""

import re
from dataclasses import dataclass
from pathlib import Path

from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_text

AUTOPILOT_COMPONENT = 1

_NAME = re.compile(r"[A-Z_][A-Z0-9_]{0,15}")
_VERSION = re.compile(r'[\s"]*#\s*Version:\s*v?([1-9]\d{0,2})\.(\d{1,3})', re.IGNORECASE)
_ARDUPILOT_HEADER = re.compile(r'[\s"]*#\s*Stack:\s*ArduPilot', re.IGNORECASE)
_ARDUPILOT_PREFIXES = ("AHRS_", "ARMING_", "ATC_", "BATT_", "EK3_", "FS_THR_", "INS_", "SERVO1_", "SYSID_", "WPNAV_")


@dataclass(frozen=True)
class ParameterFile:
    values: dict[str, float]
    version: tuple[int, int] | None  # of PX4, if the header gives it


def read_params(path: Path) -> ParameterFile:
    lines = read_text(path).splitlines()
    if any(map(_ARDUPILOT_HEADER.match, lines)):
        raise InputError(f"{path}: saved from ArduPilot; quadtool flies only PX4")
    values: dict[str, float] = {}
    for number, line in enumerate(lines, 1):
        try:
            _add(values, _fields(line))
        except ValueError as error:
            raise InputError(f"{path}: line {number}: {error}") from None
    if not values:
        raise InputError(f"{path}: no parameters of the autopilot (component {AUTOPILOT_COMPONENT})")
    version = next(filter(None, map(_VERSION.match, lines)), None)
    return ParameterFile(values, (int(version[1]), int(version[2])) if version else None)


def _fields(line: str) -> list[str]:
    line = line.partition("#")[0].replace('"', " ")
    # Commas separate only where the first separator is one, so that a decimal comma is never read as two fields.
    if re.match(r"\s*\w*\s*,", line):
        line = line.replace(",", " ")
    return line.replace(";", " ").split()


def _add(values: dict[str, float], fields: list[str]) -> None:
    match fields:
        case []:
            return
        # The vehicle id is not compared: files that people fly with have typos in it.
        case [vehicle, component, name, written, kind] if (vehicle + component + kind).isdecimal():
            if int(component) != AUTOPILOT_COMPONENT:
                return
        case [name, written]:
            pass
        case _:
            found = " ".join(fields)
            raise ValueError(f"expected 'vehicle component NAME value type' or 'NAME value', not {found[:60]!r}")
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name[:60]!r} is not a parameter's name: up to 16 capitals, digits and underscores")
    if name.startswith(_ARDUPILOT_PREFIXES):
        raise ValueError(f"{name} is an ArduPilot parameter; quadtool flies only PX4")
    try:
        value = float(written)
    except ValueError:
        raise ValueError(f"the value of {name}, {written[:60]!r}, is not a number such as 1500 or 0.25") from None
    if name in values and values[name] != value:
        raise ValueError(f"{name} is {value:g} here, but {values[name]:g} on an earlier line")
    values[name] = value
