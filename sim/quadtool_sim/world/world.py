"""A true world, which only the simulator may know."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, vector
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import Route, find_route
from quadtool_bridge.autonomy.vectors import ZERO, F
from quadtool_bridge.errors import InputError
from quadtool_bridge.jit import kernel
from quadtool_sim.world.format import Box, Cylinder, Sphere, read_world_file
from quadtool_sim.world.shapes import BOX, CYLINDER, SHAPE, SPHERE, distance_to, extents, make_shapes


@kernel
def distances(shapes: Array, point: Array) -> Array:
    """From a point to each shape at t = 0."""
    result = np.empty(len(shapes), np.float32)
    for k in range(len(shapes)):
        result[k] = distance_to(shapes[k], vector(point), ZERO)
    return result


@kernel
def _stamp(shapes: Array, firsts: Array, lasts: Array, low: Array, voxel: Array, occupied: Array) -> None:
    reach = 0.5 * voxel.max()  # so that a wall thinner than a voxel leaves no gap
    for n in range(len(shapes)):
        for i in range(firsts[n, 0], lasts[n, 0] + 1):
            for j in range(firsts[n, 1], lasts[n, 1] + 1):
                for k in range(firsts[n, 2], lasts[n, 2] + 1):
                    x, y, z = (
                        low[0] + (i + 0.5) * voxel[0],
                        low[1] + (j + 0.5) * voxel[1],
                        low[2] + (k + 0.5) * voxel[2],
                    )
                    occupied[i, j, k] |= distance_to(shapes[n], (F(x), F(y), F(z)), ZERO) <= reach


@dataclass(frozen=True)
class World:
    name: str
    low: Array  # the bounds; m, NED
    high: Array
    start: Array
    goal: Array
    time_limit: float  # s
    shapes: Array

    def prior_map(self) -> OccupancyMap:
        """What a vehicle may know in advance: the bounds above ground, and the mapped obstacles that stand still."""
        known = OccupancyMap.empty(self.low, np.minimum(self.high, [np.inf, np.inf, 0]))
        mapped = self.shapes[(self.shapes["mapped"] != 0) & (self.shapes["pace"] == 0)]
        _stamp(mapped, *map(known.index, extents(mapped)), known.low, known.voxel, known.occupied)
        return known

    def route(self, radius: float) -> Route:
        """The route over the prior map, for a vehicle of this radius. Refuses a start or goal with no room for it."""
        for name, point in ("start", self.start), ("goal", self.goal):
            if (point < self.low).any() or (point > self.high).any():
                raise InputError(f"{self.name}: the {name} is outside the bounds (z is down: altitude is negative)")
            if -point[2] <= radius:
                raise InputError(f"{self.name}: the {name} is within the vehicle's radius, {radius} m, of the ground")
            gaps = distances(self.shapes, point.astype(np.float32))
            for k in np.flatnonzero((gaps <= radius) & ((self.shapes["pace"] == 0) | (name == "start"))):
                place = f"within the vehicle's radius, {radius} m, of" if gaps[k] else "inside"
                raise InputError(f"{self.name}: the {name} is {place} obstacle {k}")
        try:
            return find_route(self.prior_map(), self.start, self.goal, radius)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from None


def load_world(path: Path) -> World:
    file = read_world_file(path)
    rows = [_shape_row(obstacle) for obstacle in file.obstacles]
    shapes = make_shapes(*zip(*rows, strict=True)) if rows else np.zeros(0, SHAPE)
    low, high, start, goal = np.array([file.bounds.min, file.bounds.max, file.start, file.goal])
    return World(path.stem, low, high, start, goal, file.time_limit, shapes)


def _shape_row(obstacle: Box | Cylinder | Sphere) -> tuple:
    if isinstance(obstacle, Box):
        kind, size, yaw = BOX, obstacle.size, obstacle.yaw
    elif isinstance(obstacle, Cylinder):
        kind, size, yaw = CYLINDER, (2 * obstacle.radius, 2 * obstacle.radius, obstacle.height), 0.0
    else:
        kind, size, yaw = SPHERE, (2 * obstacle.radius, 2 * obstacle.radius, 2 * obstacle.radius), 0.0
    motion = obstacle.motion
    leg, speed = (np.subtract(motion.to, obstacle.center), motion.speed) if motion else ((0, 0, 0), 0.0)
    return kind, obstacle.center, size, yaw, obstacle.mapped, leg, speed
