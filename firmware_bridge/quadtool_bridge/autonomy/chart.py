"""The chart that routes are searched on: how much room there is in each cell of the map, and what that costs."""

import math

import numpy as np

from quadtool_bridge.autonomy.astar import CLIMB, path_to, search
from quadtool_bridge.autonomy.clearance import measure_room
from quadtool_bridge.autonomy.lanes import Array, row, write
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import FENCE_MARGIN, Errand
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, Real, Vec, add_scaled, clip, least, norm, sub
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_bridge.jit import inline, kernel

COMFORT = 0.7  # m of room, beyond the vehicle's radius, that a route prefers
CRAMPED_COST = 1.1  # extra cost of a metre flown with no room at all
SQUEEZE, SQUEEZE_COST = 0.22, 20.0  # m of room that the shield may refuse, and the extra cost of having none
BLOCKED_COST = F(60)  # of a metre of a straight line through a cell that has no room
PRESUMED = 2.4  # m for which a wall is taken to go on, above and below the part that has been seen
SNAP = 2  # cells within which an end with no room takes the nearest cell that has some


class Chart:
    """A cell is 2 × 2 × 2 voxels and has the room of its roomiest, so that no gap closes by lying across two cells."""

    def __init__(self, known: OccupancyMap, errand: Errand, radius: float) -> None:
        self._map, self.side, fence = known, 2 * known.voxel, errand.fence(radius)
        self._origin = known.low - self.side / 2  # the centre of the first cell, which is in a closed border
        self._reach = min(max(math.ceil((radius + COMFORT) / known.voxel), 2), 11)
        self._presumed = round(PRESUMED / known.voxel)
        distances = known.voxel * np.sqrt(np.arange(self._reach**2 + 1))
        room = distances - 0.4 * known.voxel - radius  # a surface lies anywhere in its voxel
        self.costs = np.ones(len(room))
        for wanted, cost in (COMFORT, CRAMPED_COST), (SQUEEZE, SQUEEZE_COST):
            self.costs += cost * np.clip(1 - room / min(wanted, room[-1]), 0, 1) ** 2
        # A wall must close a whole cell, or a route would leak through it.
        self.costs = np.where(distances < max(radius, 1.5 * known.voxel), np.inf, self.costs).astype(np.float32)
        self._tightest = int(np.isinf(self.costs).sum())
        self._limits = self._room_in_fence(fence, radius)
        self._wall_off(errand.itinerary.edges())
        self._measured = np.zeros_like(self._limits)
        inset = np.minimum(0.4 * known.voxel, np.ptp(fence, axis=0) / 2)
        self._inside = np.array([known.index(fence[0] + inset), known.index(fence[1] - inset) + 1])
        self._fence, self.room = fence, np.zeros_like(self._limits)
        self._backward = False
        self.refresh()

    def refresh(self, changed: Array | None = None, presume: bool = True) -> None:
        """Measure again around some voxels, given as a low and a high index; by default, everywhere."""
        first, stop = np.zeros(3, np.int64), np.array(self._map.cells.shape) // 2
        if changed is not None:
            spread = self._reach + np.array([0, 0, self._presumed])
            first, stop = np.maximum((changed[0] - spread) // 2, 0), np.minimum((changed[1] + spread + 1) // 2, stop)
        if (first < stop).all():
            measure_room(
                self._map.cells, self._inside, first, stop, self._reach, self._presumed * presume, self._measured
            )
            self._restore(tuple(map(slice, first + 1, stop + 1)))

    def _restore(self, cells: tuple[slice, ...]) -> None:
        np.minimum(self._measured[cells], self._limits[cells], out=self.room[cells])

    def presume_tall(self) -> None:
        """From now on a wall is taken to go all the way up and down, until some of that is seen to be free."""
        self._presumed = self._map.cells.shape[2]

    def discourage(self, point: Array) -> None:
        """Make the cells around a point dear, and close those that already were."""
        around = tuple(slice(max(k - 1, 0), k + 2) for k in self.cell_at(point))
        self._limits[around] = np.where(self._limits[around] > self._tightest, self._tightest, 0)
        self._restore(around)

    def cell_at(self, points: Array) -> Array:
        return np.clip(np.rint((points - self._origin) / self.side), 1, np.subtract(self.room.shape, 2)).astype(
            np.int64
        )

    def centre(self, cells: Array) -> Array:
        return self._origin + self.side * cells

    def open_cell_near(self, point: Array) -> Array | None:
        cell = self.cell_at(point)
        if self.room[tuple(cell)] >= self._tightest:
            return cell
        first = np.maximum(cell - SNAP, 0)
        cells = first + np.argwhere(self.room[tuple(map(slice, first, cell + SNAP + 1))] >= self._tightest)
        return cells[np.linalg.norm(self.centre(cells) - point, axis=1).argmin()].copy() if len(cells) else None

    def route(self, start: Array, goal: Array) -> Array | None:
        """The corners of the cheapest route, pulled taut; None if there is none."""
        first, last = self.open_cell_near(start), self.open_cell_near(goal)
        if first is None or last is None:
            return None
        ends = (last, first) if self._backward else (first, last)
        spent, came_by = search(self.room, self.costs, *ends, math.inf)
        cells = path_to(spent, came_by, ends[1])[:: -1 if self._backward else 1]
        # A failure floods all on one side of a barrier, so the next search begins on the smaller side.
        self._backward = not len(cells) and self._backward != (np.isfinite(spent).mean() > 0.3)
        return self.route_along(cells, start, goal)

    def route_along(self, cells: Array, start: Array, goal: Array) -> Array | None:
        if not len(cells):
            return None
        places = np.vstack([(start - self._origin) / self.side, cells[1:-1], (goal - self._origin) / self.side])
        places = np.ascontiguousarray(places, np.float32)
        corners = self.centre(places[1 : _pull_taut(self.room, self.costs, places) - 1])
        return np.vstack([start, np.clip(corners, *self._fence), goal])

    def warm_up(self) -> None:
        """Load the kernels of a route, which a search that fails does not reach."""
        cell = np.ones(3, np.int64)
        spent, came_by = search(self.room, self.costs, cell, cell, 0.0)
        path_to(spent, came_by, cell)
        self.route_along(cell[None], self.centre(cell), self.centre(cell))

    def cost_of(self, corners: Array) -> tuple[float, float]:
        """What a route costs, and how much of that is for want of room, in metres."""
        places = ((corners - self._origin) / self.side).astype(np.float32)
        length, cramped = _route_cost(self.room, self.costs, places)
        return self.side * (length + cramped), self.side * cramped

    def _room_in_fence(self, fence: Array, radius: float) -> Array:
        """The fence counts as a wall that leaves a little room. The border is closed."""
        limits = np.full(np.array(self._map.cells.shape) // 2 + 2, self._reach**2, np.uint8)
        for axis, count in enumerate(limits.shape):
            centres = self._origin[axis] + self.side * np.arange(count)
            inward = np.minimum(centres - fence[0, axis], fence[1, axis] - centres) + self.side / 2
            squares = np.clip(
                ((np.maximum(inward, 0) + radius + 1.5 * SQUEEZE) / self._map.voxel) ** 2, self._tightest + 1, 255
            )
            squares[[0, -1]] = 0
            np.minimum(limits, np.expand_dims(squares, [k for k in range(3) if k != axis]).astype(np.uint8), out=limits)
        return limits

    def _wall_off(self, edges: Array) -> None:
        """A mission's fences are walls of any height."""
        nx, ny, _ = self._limits.shape
        centres = self._origin[:2] + self.side * np.indices((nx, ny)).reshape(2, -1).T
        voxels = np.clip((-trespasses(edges, centres) - FENCE_MARGIN) / self._map.voxel, 0, self._reach)
        np.minimum(self._limits, np.square(voxels).astype(np.uint8).reshape(nx, ny, 1), out=self._limits)


@inline
def _cost_at(room: Array, costs: Array, place: Vec) -> Real:
    """Blended between the eight cells around a place."""
    nx, ny, nz = room.shape
    x, y, z = clip(place[0], ONE, F(nx - 2)), clip(place[1], ONE, F(ny - 2)), clip(place[2], ONE, F(nz - 2))
    square = HALF
    for corner in range(8):
        i, j, k = int(x) + (corner & 1), int(y) + (corner >> 1 & 1), int(z) + (corner >> 2)
        square += F(room[i, j, k]) * (ONE - abs(x - F(i))) * (ONE - abs(y - F(j))) * (ONE - abs(z - F(k)))
    return least(costs[int(square)], BLOCKED_COST)


@inline
def _line_cost(room: Array, costs: Array, start: Vec, end: Vec) -> tuple[Real, Real]:
    """A line's length, and what it costs beyond that, in cells."""
    along = sub(end, start)
    samples, cramped = int(F(1.5) * norm(along)) + 1, ZERO
    for k in range(samples):
        cramped += _cost_at(room, costs, add_scaled(start, along, (F(k) + HALF) / F(samples))) - ONE
    length = norm((along[0], along[1], F(CLIMB) * along[2]))
    return length, length * cramped / F(samples)


@inline
def _leg_cost(room: Array, costs: Array, places: Array, start: int, end: int) -> Real:
    length, cramped = _line_cost(room, costs, row(places, start), row(places, end))
    return length + cramped


@kernel
def _route_cost(room: Array, costs: Array, places: Array) -> tuple[Real, Real]:
    length = cramped = ZERO
    for k in range(len(places) - 1):
        line = _line_cost(room, costs, row(places, k), row(places, k + 1))
        length, cramped = length + line[0], cramped + line[1]
    return length, cramped


@kernel
def _pull_taut(room: Array, costs: Array, places: Array) -> int:
    """Drop each corner whose two legs cost no less than the straight line past it, over and over.

    Those that are kept move to the front. Returns how many they are.
    """
    legs, count, before = np.empty(len(places), np.float32), len(places), 0  # the cost of reaching each from the last
    for k in range(1, count):
        legs[k] = _leg_cost(room, costs, places, k - 1, k)
    while count != before:
        before, count = count, 1
        for k in range(1, before):
            direct = _leg_cost(room, costs, places, count - 1, min(k + 1, before - 1))
            if k + 1 < before and direct < legs[k] + legs[k + 1] + 0.02:
                legs[k + 1] = direct
            else:
                write(places[count], 0, row(places, k))
                legs[count], count = legs[k], count + 1
    return count
