"""Keeping a route to the goal good, as the map grows."""

import math

import numpy as np

from quadtool_bridge.autonomy.chart import Chart
from quadtool_bridge.autonomy.lanes import Array, Block
from quadtool_bridge.autonomy.occupancy import OCCUPIED, OccupancyMap
from quadtool_bridge.autonomy.resets import shift_cells
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.vectors import nose_heading

REVIEW_STEPS, SEARCH_STEPS = 3, 30  # planner steps between looks at the route, and at most between searches
WORSENING = 0.6  # m of cost that a route may gain before another is sought
SAVING = 1.0  # m of cost that a new route must save; less, and the vehicle dithers between two
TURN_COST = 4.5  # m that a route must save beside, if it sets off at a right angle to the nose
BLOCKED = 12.0  # m of cost for want of room by which a route is through a wall, however long the way round
MOMENTUM = 0.25  # s; a search starts where the vehicle will be by then
STUCK_STEPS, STUCK_RADIUS = 35, 0.7  # steps within so many metres of one place, after which the way on counts as shut
STEEP_RISE = 1.5  # m that a route climbs, from a place where the vehicle is stuck, to count as over a wall
MOST_SETBACKS = 8  # times stuck, in a row and in one neighbourhood
HOPE_STEPS = 80  # steps with no route before the goal is given up, in case it was a mover that closed it

SHUT_OFF = "the goal is unreachable: the map leaves no route to it"
TOO_NARROW = "the goal is unreachable: every way on is too narrow"
MAPPED = "the place is mapped"
NO_WAY_DOWN = "the landing is given up: there is something in the way down"
ENDINGS = None, SHUT_OFF, TOO_NARROW, MAPPED, NO_WAY_DOWN


def _turn_cost(flight: Block, corners: Array) -> float:
    lengths = np.cumsum([0, *np.linalg.norm(np.diff(corners, axis=0), axis=1)])
    north, east = (np.interp(2.5, lengths, corners[:, axis]) - corners[0, axis] for axis in (0, 1))
    return TURN_COST * (1 - math.cos(math.atan2(east, north) - nose_heading(flight["attitude"])))


def corners_ahead(flight: Block) -> Array:
    return flight["corners"][flight["leg"] + 1 : flight["corner_count"]]


def _union(box: Array, other: Array) -> Array:
    return np.array([np.minimum(box[0], other[0]), np.maximum(box[1], other[1])])


class Guide:
    """Unknown space is taken to be free, so a goal is given up only when what has been seen shuts it off."""

    def __init__(self, known: OccupancyMap, errand: Errand, radius: float) -> None:
        self.map, self.goal = known, errand.goal
        self.chart = Chart(known, errand, radius)
        self.ending: str | None = None  # why there is nowhere left to fly
        self._changed, self._steps = self._nothing_changed(), 0
        self._ever_changed = (
            np.array([[0, 0, 0], known.cells.shape]) if (known.cells == OCCUPIED).any() else self._changed.copy()
        )
        self._searched, self._cramped, self._lost_since = 0, 0.0, math.inf
        self._place, self._arrival, self._setbacks = errand.start, 0, 0
        self._last_setback, self._unshifted = errand.start, np.zeros(3)

    @property
    def lost(self) -> bool:
        """Whether the last search found no route."""
        return self._lost_since < math.inf

    def first_route(self, start: Array, goal: Array) -> Array:
        self.goal, self._arrival, self._setbacks = goal, self._steps, 0
        corners = self._search(start, start)
        return np.array([start, self.goal]) if corners is None else self._adopted(corners)

    def redirect(self) -> None:
        """Forget all that spoke against the last goal."""
        self.ending, self._lost_since = None, math.inf

    def review(self, progress: Array, travels: bool = True) -> Array | None:
        """Enter the newest scan in the map. Returns the corners of a new route, when there is a better one."""
        self.map.update(progress, self._changed)
        self._steps += 1
        flight = progress[0]
        if self._steps % REVIEW_STEPS != 1 or self.ending:
            return None
        self.chart.refresh(self._changed)
        self._ever_changed = _union(self._ever_changed, self._changed)
        self._changed = self._nothing_changed()
        position = flight["position"].astype(float)
        return self._better_route(flight, position, self._is_stuck(flight, position)) if travels else None

    def shift(self, offset: Array, prior: OccupancyMap) -> None:
        """Move what has been mapped in flight. What is left of a voxel is carried to the next time."""
        voxels = np.rint((self._unshifted + offset) / self.map.voxel).astype(np.int64)
        self._unshifted += offset - voxels * self.map.voxel
        if voxels.any():
            shift_cells(self.map.cells, prior.cells, voxels)
            low, high = _union(self._ever_changed, self._changed)
            self._changed = np.array([low - abs(voxels), high + abs(voxels)])

    def _better_route(self, flight: Block, position: Array, stuck: bool) -> Array | None:
        if flight["arrived"]:
            return None
        cost, cramped = self._cost_ahead(flight, position)
        self._cramped = min(self._cramped, cramped)
        due = self._steps - self._searched >= (SEARCH_STEPS // 3 if self.lost else SEARCH_STEPS)
        if not (stuck or due or (cramped > self._cramped + WORSENING and not self.lost)):
            return None
        if stuck and corners_ahead(flight)[:, 2].min() < position[2] - STEEP_RISE:
            self.chart.presume_tall()  # or it would inch up a high wall, for a top that is always just out of view
            self.chart.refresh(self._ever_changed)
            cost, cramped = self._cost_ahead(flight, position)
        was_lost, self._cramped = self.lost, cramped
        corners = self._search(position, position + MOMENTUM * flight["velocity"])
        if corners is None:
            return None
        new_cost, new_cramped = self.chart.cost_of(corners)
        saves = new_cost + _turn_cost(flight, corners) < cost - SAVING
        return self._adopted(corners) if saves or was_lost or cramped > new_cramped + BLOCKED else None

    def _cost_ahead(self, flight: Block, position: Array) -> tuple[float, float]:
        return self.chart.cost_of(np.vstack([position, corners_ahead(flight)]))

    def _adopted(self, corners: Array) -> Array:
        self._cramped = self.chart.cost_of(corners)[1]
        return corners

    def _search(self, position: Array, soon: Array) -> Array | None:
        self._searched = self._steps
        lead = np.array([position, soon])
        start = soon if self.chart.cost_of(lead)[1] < 3 * math.dist(*lead) else position
        corners = self.chart.route(start, self.goal)
        if corners is None:  # perhaps over or under a wall whose end has not been seen
            self.chart.refresh(self._ever_changed, presume=False)
            corners = self.chart.route(position, self.goal)
        self._lost_since = min(self._lost_since, self._steps) if corners is None else math.inf
        if self._steps - self._lost_since >= HOPE_STEPS:
            self.ending = SHUT_OFF
        return corners if corners is None or start is position else np.vstack([position, corners])

    def _is_stuck(self, flight: Block, position: Array) -> bool:
        """The chart is coarser than the shield, so it can offer a gap that the vehicle will not take."""
        if math.dist(position, self._place) > STUCK_RADIUS or self.lost or flight["arrived"]:
            self._place, self._arrival = position, self._steps
        if self._steps - self._arrival < STUCK_STEPS:
            return False
        self._setbacks = self._setbacks * (math.dist(position, self._last_setback) < 3) + 1
        self._last_setback, self._arrival = position, self._steps - STUCK_STEPS // 3
        if self._setbacks > MOST_SETBACKS:
            self.ending = TOO_NARROW
        if flight["remaining"] > 4 * self.chart.side:
            self.chart.discourage(position + 2.5 * self.chart.side * flight["aim"] / np.linalg.norm(flight["aim"]))
        return True

    def _nothing_changed(self) -> Array:
        return np.array([[2**30] * 3, [-(2**30)] * 3])
