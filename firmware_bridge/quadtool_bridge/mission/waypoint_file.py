"""`QGC WPL 110`: a row for each item, after one for the planned home."""

from pathlib import Path

from quadtool_bridge.mission.mission import Item, Mission, mission_of
from quadtool_bridge.mission.plan_file import whole

HEADER, COLUMNS = ["QGC", "WPL", "110"], 12


def parse_waypoints(text: str, path: Path) -> Mission:
    lines = [(n, fields) for n, line in enumerate(text.splitlines(), 1) if (fields := line.partition("#")[0].split())]
    if not lines or lines[0][1] != HEADER:
        raise ValueError(f"neither a QGroundControl plan, nor a list that begins with {' '.join(HEADER)}")
    items: list[Item] = []
    for number, fields in lines[1:]:
        try:
            items.append(_item(fields, len(items)))
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    latitude, longitude, altitude = items[0].parameters[4:] if items else (0, 0, 0)
    return mission_of(path.stem, (latitude, longitude, altitude), items[1:])


def _item(fields: list[str], due: int) -> Item:
    if len(fields) != COLUMNS:
        raise ValueError(f"{len(fields)} columns, where {COLUMNS} are needed")
    index, _, frame, command, *parameters, continues = map(_number, fields)
    if index != due:
        raise ValueError(f"item {index:g} stands where item {due} is due")
    if not due and (command, frame) not in ((16, 0), (16, 5), (0, 0)) and (any(parameters[4:6]) or command == 22):
        raise ValueError("item 0 must be the planned home: command 16, in frame 0")
    return Item(due, whole(command), whole(frame), tuple(parameters), continues != 0)


def _number(field: str) -> float:
    try:
        return float(field)
    except ValueError:
        raise ValueError(f"{field[:60]!r} is not a number such as 16 or 47.3977") from None
