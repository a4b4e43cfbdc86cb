"""Exploration: flying from frontier to frontier until all that can be reached has been seen."""

import math

import numpy as np

from quadtool_bridge.autonomy.astar import NOWHERE, path_to, search
from quadtool_bridge.autonomy.guide import MAPPED, TOO_NARROW, Guide
from quadtool_bridge.autonomy.lanes import Array, Block
from quadtool_bridge.autonomy.occupancy import UNKNOWN, OccupancyMap
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.vectors import F, Real, nose_heading
from quadtool_bridge.jit import kernel

WORTH_A_LOOK = 0.5  # share of the voxels around a frontier that must be unknown
NEAREST = F(2.5)  # m; a frontier closer than this is mostly above or below the sensor's view
TURN_COST = F(2.5)  # m of flight that are worth a radian of turn
VISITED = 1.2  # m from a frontier at which it is given up, if it still has not been seen
PATIENCE = 20  # planner steps for each metre to a frontier


@kernel
def _unknown_share(cells: Array, at: Array) -> Real:
    """Of the voxels in and around a chart's cell."""
    x, y, z = 2 * at[0], 2 * at[1], 2 * at[2]
    around, unknown = cells[max(x - 3, 0) : x + 1, max(y - 3, 0) : y + 1, max(z - 3, 0) : z + 1], 0
    for value in around.flat:
        unknown += value == UNKNOWN
    return unknown / around.size


@kernel
def _best_frontier(cells: Array, spent: Array, given_up: Array, here: Array, side: Real, heading: Real) -> Array:
    """The unknown cell that is quickest to come to see, or `NOWHERE`."""
    best, lowest, at = NOWHERE.copy(), np.inf, np.empty(3, np.int64)
    for x, y, z in np.ndindex(spent.shape):
        if side * spent[x, y, z] < lowest and not given_up[x, y, z]:
            at[0], at[1], at[2] = x, y, z
            if cells[2 * x - 2, 2 * y - 2, 2 * z - 2] == UNKNOWN and _unknown_share(cells, at) >= WORTH_A_LOOK:
                north, east = side * (x - here[0]), side * (y - here[1])
                turn = abs((math.atan2(east, north) - heading + math.pi) % (2 * math.pi) - math.pi)
                cost = side * spent[x, y, z] + TURN_COST * turn + 6 * max(NEAREST - math.hypot(north, east), 0)
                if cost < lowest:
                    best[:], lowest = at, cost
    return best


class Explorer(Guide):
    """A guide whose goal is a frontier, and is replaced as soon as that has been seen or found out of reach."""

    def __init__(self, known: OccupancyMap, errand: Errand, radius: float) -> None:
        super().__init__(known, errand, radius)
        self._given_up = np.zeros(self.chart.room.shape, bool)
        self._deadline, self._explores = 0.0, True

    def redirect(self) -> None:
        super().redirect()
        self._explores = False

    def _better_route(self, flight: Block, position: Array, stuck: bool) -> Array | None:
        if not self._explores:
            return super()._better_route(flight, position, stuck)
        frontier = self.chart.cell_at(self.goal)
        if _unknown_share(self.map.cells, frontier) >= WORTH_A_LOOK:
            if not (self.lost or stuck or self._steps > self._deadline or flight["remaining"] < VISITED):
                return super()._better_route(flight, position, stuck)
            self._given_up[tuple(slice(max(k - 2, 0), k + 3) for k in frontier)] = True
        return self._route_to_next_frontier(flight, position)

    def _route_to_next_frontier(self, flight: Block, position: Array) -> Array | None:
        chart, here = self.chart, self.chart.open_cell_near(position)
        if here is None:
            self.ending = TOO_NARROW
            return None
        for reach in 15, 60, math.inf:  # m; most frontiers are near, and a large chart takes long to flood
            spent, came_by = search(chart.room, chart.costs, here, NOWHERE, reach / chart.side)
            heading = F(nose_heading(flight["attitude"]))
            frontier = _best_frontier(self.map.cells, spent, self._given_up, here, F(chart.side), heading)
            if frontier[0] >= 0:
                break
        if frontier[0] < 0:
            self.ending = MAPPED
            return None
        self.goal, self.ending = chart.centre(frontier), None
        self._lost_since, self._searched, self._setbacks = math.inf, self._steps, 0
        self._deadline = self._steps + PATIENCE * (2 + chart.side * spent[tuple(frontier)])
        corners = chart.route_along(path_to(spent, came_by, frontier), position, self.goal)
        return None if corners is None else self._adopted(corners)
