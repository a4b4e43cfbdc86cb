"""What a list of MAVLink mission items asks for."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from quadtool_bridge.autonomy.itinerary import MAX_EDGES, Zone
from quadtool_bridge.link.mavlink import mavlink

MAX_ITEMS = 10_000
LEAST_SPEED, LONGEST_HOLD, HIGHEST = 0.5, 3600, 10_000  # m/s; s; m

Kind = Literal["takeoff", "waypoint", "land"]
Place = tuple[float, float]  # latitude and longitude, in degrees

_KINDS: dict[str, Kind] = {
    "NAV_TAKEOFF": "takeoff",
    "NAV_WAYPOINT": "waypoint",
    "NAV_LOITER_TIME": "waypoint",
    "NAV_LOITER_UNLIM": "waypoint",
    "NAV_LAND": "land",
}
_FRAMES = {
    mavlink.MAV_FRAME_GLOBAL: "sea level",
    mavlink.MAV_FRAME_GLOBAL_INT: "sea level",
    mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT: "home",
    mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT_INT: "home",
}
# Commands whose names begin so leave the route alone.
_HARMLESS = (
    *(
        "DO_DIGICAM",
        "DO_SET_CAM",
        "DO_TRIGGER_CONTROL",
        "DO_CONTROL_VIDEO",
        "SET_CAMERA",
        "IMAGE_",
        "VIDEO_",
        "OBLIQUE",
    ),
    *("DO_MOUNT", "DO_GIMBAL", "DO_SET_ROI", "NAV_ROI", "CONDITION_YAW", "DO_LAND_START"),
    *("DO_SET_SERVO", "DO_REPEAT_SERVO", "DO_SET_RELAY", "DO_REPEAT_RELAY", "DO_SET_ACTUATOR", "DO_GRIPPER"),
)


class Item(NamedTuple):
    number: int
    command: int
    frame: int
    parameters: tuple[float, ...]  # seven; NaN where one is not given
    continues: bool = True


@dataclass(frozen=True)
class Waypoint:
    item: int
    kind: Kind
    place: Place | Literal["home", "as before"]
    altitude: float | None  # m; None keeps the last
    above: str = "home"  # or sea level
    speed: float | None = None  # m/s on the way there
    hold: float = 0.0  # s


@dataclass(frozen=True)
class Mission:
    name: str
    home: tuple[float, float, float] | None  # as planned: a place, and m above sea level
    waypoints: tuple[Waypoint, ...]
    fences: tuple[Zone, ...]  # whose corners are places
    skipped: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        waypoints = []
        for waypoint in self.waypoints:
            latitude, longitude = (None, None) if isinstance(waypoint.place, str) else waypoint.place
            fields = {name: value for name, value in vars(waypoint).items() if name != "place"}
            waypoints.append(fields | {"latitude": latitude, "longitude": longitude})
        fences = [fence.model_dump(mode="json") for fence in self.fences]
        return {"home": self.home, "waypoints": waypoints, "fences": fences, "skipped": list(self.skipped)}


def mission_of(
    name: str, home: tuple[float, float, float] | None, items: Iterable[Item], fences: Iterable[Zone] = ()
) -> Mission:
    """Raises `ValueError` for all that cannot be flown as it was meant."""
    reading, fences = _Reading(), tuple(fences)
    for count, item in enumerate(items):
        if count == MAX_ITEMS:
            raise ValueError(f"more than the limit of {MAX_ITEMS:,} items")
        command = _name_in("MAV_CMD", item.command)
        try:
            reading.take(item, command)
        except ValueError as error:
            raise ValueError(f"item {item.number} ({command}) {error}") from None
    if not reading.waypoints:
        raise ValueError("the mission has no waypoint")
    if sum(len(fence.corners) for fence in fences) > MAX_EDGES:
        raise ValueError(f"the fences have more than the limit of {MAX_EDGES:,} corners")
    for what, places in ("the planned home", [home] if home else []), *(("a fence", f.corners) for f in fences):
        if not all(map(_is_on_earth, places)):
            raise ValueError(f"{what} has a latitude or longitude that is out of range")
    home = home if home and any(home[:2]) else None
    return Mission(name, home, tuple(reading.waypoints), fences, tuple(reading.skipped))


class _Reading:
    def __init__(self) -> None:
        self.waypoints: list[Waypoint] = []
        self.skipped: list[str] = []
        self._speed: float | None = None
        self._ending: str | None = None

    def take(self, item: Item, command: str) -> None:
        first, second = item.parameters[:2]
        if not item.continues:
            raise ValueError("waits for the operator (autocontinue is off), which is not supported")
        if command.startswith(_HARMLESS) or (command == "DO_CHANGE_SPEED" and (first > 1 or self._ending)):
            self.skipped.append(f"item {item.number} ({command})")
        elif self._ending:
            raise ValueError(f"comes after {self._ending}, where the flight ends")
        elif command == "DO_CHANGE_SPEED":
            if 0 < second < LEAST_SPEED or math.isinf(second):
                raise ValueError(f"asks for {second:g} m/s; the least is {LEAST_SPEED} m/s")
            self._speed = second if second > 0 else None if second == -2 else self._speed
        elif command in ("NAV_DELAY", "CONDITION_DELAY"):
            if first < 0:
                raise ValueError("waits for a time of day, which is not supported")
            self._add(item, Waypoint(item.number, "waypoint", "as before", None, hold=_seconds(first)))
        elif command == "NAV_RETURN_TO_LAUNCH":
            self._add(item, Waypoint(item.number, "land", "home", None))
        elif command in _KINDS:
            self._add(item, _waypoint(item, command))
            self._ending = self._ending or ("an endless loiter" if command == "NAV_LOITER_UNLIM" else None)
        else:
            raise ValueError("is not supported, and could change the route")

    def _add(self, item: Item, waypoint: Waypoint) -> None:
        self.waypoints.append(replace(waypoint, speed=self._speed))
        self._ending = f"the landing of item {item.number}" if waypoint.kind == "land" else None


def _waypoint(item: Item, command: str) -> Waypoint:
    """With no place, or zeros, it is where the vehicle is by then."""
    kind, (latitude, longitude, altitude) = _KINDS[command], item.parameters[4:]
    if item.frame not in _FRAMES:
        frame = _name_in("MAV_FRAME", item.frame)
        raise ValueError(f"is in the frame {frame}: give altitudes relative to home, or above sea level")
    placed = not (latitude == longitude == 0 or (math.isnan(latitude) and math.isnan(longitude)))
    if placed and not _is_on_earth((latitude, longitude)):
        raise ValueError(f"is at latitude {latitude:g} and longitude {longitude:g}, which is out of range")
    if kind != "land" and not abs(altitude) < HIGHEST:
        raise ValueError(f"has an altitude that is missing, or beyond {HIGHEST:,} m")
    hold = _seconds(item.parameters[0]) if command in ("NAV_WAYPOINT", "NAV_LOITER_TIME") else 0.0
    place = (latitude, longitude) if placed else "as before"
    return Waypoint(item.number, kind, place, None if kind == "land" else altitude, _FRAMES[item.frame], hold=hold)  # type: ignore[arg-type]


def _seconds(hold: float) -> float:
    if hold > LONGEST_HOLD:
        raise ValueError(f"holds for {hold:g} s; the limit is {LONGEST_HOLD:,} s")
    return hold if hold > 0 else 0.0


def _is_on_earth(place: tuple[float, ...]) -> bool:
    return abs(place[0]) <= 90 and abs(place[1]) <= 180 and math.isfinite(sum(place))


def _name_in(enum: str, number: int) -> str:
    entry = mavlink.enums[enum].get(number)
    return entry.name.removeprefix(f"{enum}_") if entry else f"number {number}"
