"""All that a page shows. Its scripts get this as JSON, and an evaluation stores its replays in the same form."""

import base64
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from quadtool_bridge.autonomy.itinerary import Zone
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.schema import Schema, Triple

Level = Literal["failure", "warning", "success", "note"]
GRAVEST_FIRST: tuple[Level, ...] = "failure", "warning", "success", "note"
COLLISION = "collision"  # how the event of one begins

XY, PLACES, TRACK = "x y", "x y z", "t x y z"
POSES, TARGETS = f"{TRACK} qw qx qy qz", f"{TRACK} vx vy vz"
CHANGES, SWEEPS = f"{TRACK} wx wy wz vx vy vz", f"{TRACK} until count"
SHAPES = "kind mapped x y z hx hy hz cos sin lx ly lz pace"


def _encodable(text: Any) -> Any:
    """A file's name need not be Unicode."""
    return text.encode(errors="replace").decode() if isinstance(text, str) else text


Text = Annotated[str, BeforeValidator(_encodable)]


class Table(Schema):
    columns: str
    kind: Literal["f4", "i2"] = "f4"
    data: str  # base64 of the columns, one after another, little-endian

    @classmethod
    def of(cls, columns: str, *parts: ArrayLike, kind: Literal["f4", "i2"] = "f4") -> "Table":
        """Each part is a column, or several side by side. With no parts it is empty."""
        values = np.column_stack(parts).astype(f"<{kind}").T.tobytes() if parts else b""
        return cls(columns=columns, kind=kind, data=base64.b64encode(values).decode())

    def __getitem__(self, name: str) -> Array:
        names = self.columns.split()
        values = np.frombuffer(base64.b64decode(self.data, validate=True), f"<{self.kind}")
        return values.reshape(len(names), len(values) // len(names))[names.index(name)]


def _having(columns: str) -> AfterValidator:
    def check(table: Table) -> Table:
        if table.columns != columns:
            raise ValueError(f"the columns must be {columns}")
        table[columns.split()[0]]  # raises ValueError if it is damaged
        return table

    return AfterValidator(check)


class Series(Schema):
    name: Text
    points: Annotated[Table, _having(XY)]  # NaN leaves a gap


class Chart(Schema):
    title: Text
    x_label: str = ""
    series: list[Series]
    histogram: bool = False  # each point is then a bin's lower edge and its count
    logarithmic: bool = False  # on both axes
    limits: dict[str, float] = Field(default_factory=dict)  # marked on the x axis, by name


class Figure(Schema):
    name: str
    value: Text
    note: Text = ""


class Event(Schema):
    time: float  # s
    text: Text
    level: Level = "note"


class Spell(Schema):
    begin: float  # s
    end: float
    name: str


class Mark(Schema):
    name: str
    place: Triple


class Scenery(Schema):
    """In metres, NED."""

    low: Triple
    high: Triple
    marks: list[Mark]  # the start, and then the goal or the waypoints
    zones: tuple[Zone, ...] = ()
    shapes: Annotated[Table, _having(SHAPES)] = Table.of(SHAPES)
    left_out: int = 0  # shapes, far from the path
    struck: int | None = None  # which shape was
    mapped: Annotated[Table, _having(PLACES)] = Table.of(PLACES)  # these two stand in for an unknown world
    seen: Annotated[Table, _having(PLACES)] = Table.of(PLACES)


class Scans(Schema):
    sweeps: Annotated[Table, _having(SWEEPS)]  # where the vehicle was, and how many of the points are each one's
    points: Annotated[Table, _having(PLACES)]  # cm from there
    view: tuple[float, float]  # degrees that the sensor sees to each side of the nose, and its range in m


class Flight(Schema):
    name: Text
    verdict: Event  # the replay opens at its time
    figures: list[Figure]
    radius: float
    scenery: Scenery
    scans: Scans
    poses: Annotated[Table, _having(POSES)]
    targets: Annotated[Table, _having(TARGETS)]  # the controller's point, and the planner's velocity
    changes: Annotated[Table, _having(CHANGES)]  # by the shield: the velocity wanted, and the one passed
    estimate: Annotated[Table, _having(TRACK)] = Table.of(TRACK)  # if the poses are the truth
    routes: Annotated[Table, _having(TRACK)] = Table.of(TRACK)  # corners, each with the time that its route was found
    events: list[Event]  # the worst first
    shielded: list[Spell]  # named for their causes
    states: list[Spell] = Field(default_factory=list)  # of the supervisor
    charts: list[Chart]  # against time
    timing: Chart | None = None

    @model_validator(mode="after")
    def _has_a_pose(self) -> "Flight":
        if not self.poses.data:
            raise ValueError("it has no poses")
        return self


class Row(Schema):
    cells: list[Text]
    level: Level = "note"
    flight: int | None = None  # which of the page's flights it opens


class Listing(Schema):
    title: Text
    heads: list[str]
    rows: list[Row]


class Section(Schema):
    title: str = ""
    listings: list[Listing] = Field(default_factory=list)
    charts: list[Chart] = Field(default_factory=list)


class Page(Schema):
    """From top to bottom."""

    title: Text
    subtitle: Text
    verdict: Event | None = None
    figures: list[Figure] = Field(default_factory=list)
    opening: Section | None = None
    flights: list[Flight] = Field(default_factory=list)  # one is shown at a time
    sections: list[Section] = Field(default_factory=list)
