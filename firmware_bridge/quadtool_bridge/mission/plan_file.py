"""QGroundControl's `.plan`. It has many keys that only its editor needs, so unknown ones are passed over."""

import math
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat
from pydantic.alias_generators import to_camel

from quadtool_bridge.autonomy.itinerary import Zone
from quadtool_bridge.files import parse_json
from quadtool_bridge.mission.mission import Item, Mission, Place, mission_of
from quadtool_bridge.schema import Triple

SURVEYS = "survey", "CorridorScan"  # these store their waypoints


def whole(number: float) -> int:
    if not number.is_integer():
        raise ValueError(f"{number:g} is not a whole number")
    return int(number)


Whole = Annotated[float, AfterValidator(whole)]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Transects(_Part):
    items: list["_Entry"] = Field([], alias="Items")


class _Entry(_Part):
    type: Literal["SimpleItem", "ComplexItem"]
    command: Whole | None = None
    frame: Whole | None = None
    params: list[float | None] = []
    coordinate: list[float | None] = []  # older files keep the last three parameters here
    auto_continue: bool = True
    complex_item_type: str = ""
    transects: _Transects | None = Field(None, alias="TransectStyleComplexItem")


class _Route(_Part):
    items: list[_Entry]
    planned_home_position: Triple | None = None


class _Disc(_Part):
    center: Place
    radius: Annotated[PositiveFloat, Field(le=1e6)]


class _Circle(_Part):
    inclusion: bool
    circle: _Disc


class _Polygon(_Part):
    inclusion: bool
    polygon: list[Place] = Field(min_length=3)


class _Fences(_Part):
    circles: list[_Circle] = []
    polygons: list[_Polygon] = []
    polygon: list[Place] = []  # the one inclusion fence of older files


class _Plan(_Part):
    file_type: Literal["Plan"]
    mission: _Route
    geo_fence: _Fences = _Fences()


def parse_plan(text: str, path: Path) -> Mission:
    plan = parse_json(text, _Plan, path)
    items = _items(plan.mission.items, count(1))
    return mission_of(path.stem, plan.mission.planned_home_position, items, _zones(plan.geo_fence))


def _items(entries: list[_Entry], numbers: Iterator[int]) -> Iterator[Item]:
    for entry in entries:
        if entry.complex_item_type in SURVEYS and entry.transects and entry.transects.items:
            yield from _items(entry.transects.items, numbers)
            continue
        number, parameters = next(numbers), [math.nan if p is None else p for p in entry.params + entry.coordinate]
        if entry.type == "ComplexItem":
            kind = entry.complex_item_type[:60]
            raise ValueError(f"item {number} ({kind}) is not supported: it stores no waypoints")
        if entry.command is None or entry.frame is None or len(parameters) != 7:
            raise ValueError(f"item {number} needs a command, a frame and seven params")
        yield Item(number, int(entry.command), int(entry.frame), tuple(parameters), entry.auto_continue)


def _zones(fences: _Fences) -> Iterator[Zone]:
    shapes = [(fence.inclusion, fence.polygon, 0.0) for fence in fences.polygons]
    shapes += [(fence.inclusion, [fence.circle.center], fence.circle.radius) for fence in fences.circles]
    for inclusion, corners, radius in shapes + [(True, fences.polygon, 0.0)] * bool(fences.polygon):
        if not math.isfinite(sum(map(sum, corners))):
            raise ValueError("a fence has a corner that is not a number")
        yield Zone(kind="inclusion" if inclusion else "exclusion", corners=tuple(corners), radius=radius)
