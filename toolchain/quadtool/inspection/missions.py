"""Missions."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.inspection.description import Description, abridged, counted, place
from quadtool.inspection.pictures import BLUE, GREEN, RED, mark, plan_view
from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.mission.files import read_mission
from quadtool_bridge.mission.mission import Waypoint
from quadtool_bridge.mission.placing import placed

MOST_LABELS = 40


def describe_mission(path: Path) -> Description:
    mission = read_mission(path)
    itinerary = placed(mission)
    goals = {leg.item: (*leg.goal[:2], 0.0) if leg.lands else leg.goal for leg in itinerary.legs}
    route = np.array([(0, 0, 0), *((*leg.goal[:2], 0) if leg.lands else leg.goal for leg in itinerary.legs)])
    along = np.cumsum([0, *np.linalg.norm(np.diff(route, axis=0), axis=1)])
    home = "the planned home, {:.7f}, {:.7f}".format(*mission.home) if mission.home else "the first waypoint"
    lines = [
        f"{counted(len(mission.waypoints), 'waypoint')} over {along[-1]:,.0f} m; places are from {home}",
        *abridged([_line(waypoint, goals[waypoint.item]) for waypoint in mission.waypoints]),
    ]
    fences = [
        f"{zone.kind} fence: "
        + (f"a circle of {zone.radius:g} m radius" if zone.radius else f"{len(zone.corners)} corners")
        for zone in itinerary.zones
    ]
    lines += abridged(fences) or ["no fences"]
    if mission.skipped:
        lines.append(f"skipped, as they leave the route alone: {', '.join(abridged(mission.skipped))}")
    facts = mission.summary()
    facts["length"] = round(float(along[-1]), 1)
    facts["waypoints"] = [entry | {"position": list(goals[entry["item"]])} for entry in facts["waypoints"]]
    return Description("mission", "mission", lines, facts, partial(_draw, itinerary, route, along))


def _line(waypoint: Waypoint, goal: tuple[float, ...]) -> str:
    line = f"item {waypoint.item}: {waypoint.kind}, {place(goal)}"
    if waypoint.above != "home" and waypoint.altitude is not None:
        line += f" ({waypoint.altitude:g} m above {waypoint.above})"
    line += f", at {waypoint.speed:g} m/s" if waypoint.speed else ""
    return line + f", hold {waypoint.hold:g} s" * bool(waypoint.hold)


def _draw(itinerary: Itinerary, route: Array, along: Array, figure: Any) -> None:
    from matplotlib.patches import Circle, Polygon

    plan, profile = figure.subplots(1, 2)
    plan_view(plan).plot(route[:, 1], route[:, 0], ".-", color=BLUE, label="route")
    profile.plot(along, -route[:, 2], ".-", color=BLUE)
    profile.set(title="Along the route", xlabel="distance, m", ylabel="height over home, m")
    for zone in itinerary.zones:
        corners, barred = np.array(zone.corners)[:, ::-1], zone.kind == "exclusion"
        patch = Circle(corners[0], zone.radius) if zone.radius else Polygon(corners)
        patch.set(color=RED if barred else GREEN, fill=barred, alpha=0.35 if barred else 1, label=f"{zone.kind} fence")
        plan.add_patch(patch)
    labels: dict[tuple[int, int], list[int]] = {}
    for leg in itinerary.legs[:: -(-len(itinerary.legs) // MOST_LABELS)]:
        labels.setdefault((round(leg.goal[1]), round(leg.goal[0])), []).append(leg.item)
    for spot, items in labels.items():
        plan.annotate(", ".join(map(str, dict.fromkeys(items))), spot, (5, 5), textcoords="offset points")
    mark(plan, (0, 0), "home")
