"""Laying a mission into the world frame, and checking that it fits there."""

import math
from collections.abc import Iterator

import numpy as np

from quadtool_bridge.autonomy.itinerary import Itinerary, Leg, landing_under
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.route import FENCE_MARGIN, Errand
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_bridge.errors import InputError
from quadtool_bridge.mission.globe import offset_of
from quadtool_bridge.mission.mission import Mission, Waypoint
from quadtool_bridge.schema import Triple

SAME_PLACE = 0.3  # m
MOST_NAMED = 12
USUAL_START = 0.0, 0.0, -2.0
FENCE_ROOM = 0.15  # m that a waypoint needs beyond the shield's margin


def placed(mission: Mission, home: Triple | None = None, start: Triple = USUAL_START, radius: float = 0.0) -> Itinerary:
    """`home` is the place and altitude of the ground under `start`; by default, the planned one."""
    home = home or mission.home or _first_place(mission)

    def in_world(place: tuple[float, float]) -> tuple[float, float]:
        north, east = offset_of(place, home)
        return north + start[0], east + start[1]

    legs: list[Leg] = []
    for waypoint in mission.waypoints:
        before, place = legs[-1].goal if legs else start, waypoint.place
        north, east = start[:2] if place == "home" else before[:2] if isinstance(place, str) else in_world(place)
        down = before[2] if waypoint.altitude is None else _ground(mission, waypoint, home) - waypoint.altitude
        legs += _legs(waypoint, before, (north, east, down), radius)
    zones = (fence.model_copy(update={"corners": tuple(map(in_world, fence.corners))}) for fence in mission.fences)
    return Itinerary(legs=tuple(legs), zones=tuple(zones))


def _first_place(mission: Mission) -> Triple:
    return next(((*w.place, math.nan) for w in mission.waypoints if not isinstance(w.place, str)), (0, 0, math.nan))


def _ground(mission: Mission, waypoint: Waypoint, home: Triple) -> float:
    if waypoint.above == "home":
        return 0.0
    if math.isnan(home[2]):
        raise InputError(f"{mission.name}: item {waypoint.item} is above sea level, but there is no planned home")
    return home[2]


def _legs(waypoint: Waypoint, before: Triple, goal: Triple, radius: float) -> Iterator[Leg]:
    """As in PX4, a take-off climbs before it moves on, and a landing moves over its place before it descends."""
    leg = Leg(item=waypoint.item, goal=goal, speed=waypoint.speed, hold=waypoint.hold)
    if waypoint.kind == "takeoff" and math.dist(before[:2], goal[:2]) > SAME_PLACE:
        yield leg.model_copy(update={"goal": (*before[:2], goal[2])})
    yield leg
    if waypoint.kind == "land":
        yield landing_under(leg, radius)


def skipped_news(mission: Mission) -> list[str]:
    """A survey has a camera command at every turn, so only the first are named."""
    named, more = mission.skipped[:MOST_NAMED], len(mission.skipped) - MOST_NAMED
    rest = f", and {more} more that `quadtool inspect` lists" * (more > 0)
    return [f"The mission's route is flown without {', '.join(named)}{rest}"] * bool(named)


def require_fit(name: str, errand: Errand, radius: float, of: str) -> None:
    """Refuse a leg that ends outside the bounds, which `of` names, or where a fence forbids."""
    margin, edges = radius + FENCE_MARGIN, errand.itinerary.edges()
    if trespasses(edges, errand.start[None])[0] > -margin:
        raise InputError(f"{name}: the take-off point is where a fence forbids, or within {margin:.2f} m of that")
    for leg in errand.itinerary.legs:
        if objection := misfit(leg.goal, errand, radius, of, edges):
            raise InputError(f"{name}: item {leg.item} {objection}")


def misfit(goal: Triple, errand: Errand, radius: float, of: str, edges: Array) -> str | None:
    """What is wrong with a goal, as the rest of a sentence about it."""
    (north, east, down), margin = goal, radius + FENCE_MARGIN
    if down > -margin:
        height = f"{abs(down):.1f} m {'below' if down > 0 else 'above'} the take-off point"
        return f"is {height}, and must be {margin:.2f} m above it: check its altitude's frame"
    if not np.all((errand.low + margin - 1e-6 <= goal) & (goal <= errand.high - margin + 1e-6)):
        return f"is {north:.1f} m north, {east:.1f} m east and {-down:.1f} m up: outside {of}"
    if trespasses(edges, np.array([goal]))[0] > -margin - FENCE_ROOM:
        return f"is where a fence forbids, or within {margin + FENCE_ROOM:.2f} m of that"
    return None
