"""A true world, which only the simulator may know."""

from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.lanes import Array, vector
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.occupancy import SURVEYED, OccupancyMap
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.vectors import ZERO, F
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_json
from quadtool_bridge.garbage import uncollected
from quadtool_bridge.jit import kernel
from quadtool_sim.world.format import Box, Cylinder, Sphere, WorldFile
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE, distance_to, extents, make_shapes


@kernel
def distances(shapes: Array, point: Array, time: float = 0.0) -> Array:
    """From a point to each shape."""
    result = np.empty(len(shapes), np.float32)
    for k in range(len(shapes)):
        result[k] = distance_to(shapes[k], vector(point), F(time))
    return result


@kernel
def _stamp(shapes: Array, firsts: Array, lasts: Array, low: Array, voxel: float, cells: Array) -> None:
    for n in range(len(shapes)):
        for i in range(firsts[n, 0], lasts[n, 0] + 1):
            for j in range(firsts[n, 1], lasts[n, 1] + 1):
                for k in range(firsts[n, 2], lasts[n, 2] + 1):
                    centre = F(low[0] + (i + 0.5) * voxel), F(low[1] + (j + 0.5) * voxel), F(low[2] + (k + 0.5) * voxel)
                    if distance_to(shapes[n], centre, ZERO) <= 0.501 * voxel:  # so that a thin wall leaves no gap
                        cells[i, j, k] = SURVEYED


@dataclass(frozen=True)
class World:
    name: str
    low: Array  # the bounds; m, NED
    high: Array
    start: Array
    goal: Array
    time_limit: float  # s
    shapes: Array
    itinerary: Itinerary = field(default_factory=Itinerary)

    @property
    def errand(self) -> Errand:
        return Errand(self.start, self.goal, self.low, np.minimum(self.high, [np.inf, np.inf, 0]), self.itinerary)

    def briefing(
        self, radius: float, earlier: OccupancyMap | None = None, explores: bool = False, roams: bool = False
    ) -> Briefing:
        """What a vehicle may know in advance: its errand, the mapped obstacles that stand still, and an earlier map."""
        briefing = Briefing.of(self.errand, radius, earlier, explores, roams)
        known, mapped = briefing.known, self.shapes[(self.shapes["mapped"] != 0) & (self.shapes["pace"] == 0)]
        _stamp(mapped, *map(known.index, extents(mapped)), known.low, known.voxel, known.cells)
        return briefing

    def without_movers(self) -> "World":
        return replace(self, shapes=self.shapes[self.shapes["pace"] == 0])

    def require_room(self, radius: float) -> None:
        """Refuse a start or goal with no room for a vehicle of this radius."""
        ends = [(f"waypoint of item {leg.item}", np.array(leg.goal)) for leg in self.itinerary.legs]
        for name, point in ("start", self.start), *(ends or [("goal", self.goal)]):
            if (point < self.low).any() or (point > self.high).any():
                raise InputError(f"{self.name}: the {name} is outside the bounds (z is down: altitude is negative)")
            if -point[2] <= radius:
                raise InputError(f"{self.name}: the {name} is within the vehicle's radius, {radius} m, of the ground")
            gaps = distances(self.shapes, point.astype(np.float32), 0.0)
            for k in np.flatnonzero((gaps <= radius) & ((self.shapes["pace"] == 0) | (name == "start"))):
                place = f"within the vehicle's radius, {radius} m, of" if gaps[k] else "inside"
                raise InputError(f"{self.name}: the {name} is {place} obstacle {k}")


def world_files(folder: Path) -> list[Path]:
    files = sorted(
        path for path in folder.iterdir() if path.suffix.lower() == ".json" and not path.name.startswith(".")
    )
    if not files:
        raise InputError(f"{folder} holds no world files (*.json)")
    return files


def load_world(path: Path) -> World:
    with uncollected():  # with thousands of obstacles, collecting would take longer than the reading
        return _world_of(path.stem, read_json(path, WorldFile))


def _world_of(name: str, file: WorldFile) -> World:
    table = np.fromiter(chain.from_iterable(map(_shape_row, file.obstacles)), float).reshape(-1, 13)
    kind, yaw, mapped, speed = table[:, :4].T
    centre, size, end = np.hsplit(table[:, 4:], 3)
    low, high, start, goal = np.array([file.bounds.min, file.bounds.max, file.start, file.goal])
    shapes = make_shapes(kind, centre, size, yaw, mapped, end - centre, speed)
    return World(name, low, high, start, goal, file.time_limit, shapes)


def _shape_row(obstacle: Box | Cylinder | Sphere) -> tuple[float, ...]:
    if obstacle["shape"] == "box":
        kind, size, yaw = BOX, obstacle["size"], obstacle.get("yaw", 0.0)
    elif obstacle["shape"] == "cylinder":
        kind, size, yaw = CYLINDER, (2 * obstacle["radius"], 2 * obstacle["radius"], obstacle["height"]), 0.0
    else:
        kind, size, yaw = SPHERE, (2 * obstacle["radius"], 2 * obstacle["radius"], 2 * obstacle["radius"]), 0.0
    centre, motion = obstacle["center"], obstacle.get("motion")
    end, speed = (motion["to"], motion["speed"]) if motion else (centre, 0.0)
    return kind, yaw, obstacle.get("mapped", False), speed, *centre, *size, *end
