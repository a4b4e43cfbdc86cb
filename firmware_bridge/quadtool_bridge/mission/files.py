"""Reading a mission, in either format."""

from pathlib import Path

from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_text
from quadtool_bridge.mission.mission import Mission
from quadtool_bridge.mission.plan_file import parse_plan
from quadtool_bridge.mission.waypoint_file import parse_waypoints


def read_mission(path: Path) -> Mission:
    text = read_text(path)
    try:
        return (parse_plan if text.lstrip().startswith("{") else parse_waypoints)(text, path)
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None
