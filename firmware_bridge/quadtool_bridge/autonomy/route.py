"""The global route: an A* path pulled taut, and the look-ahead point that moves along it."""

from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.astar import cheapest_path
from quadtool_bridge.autonomy.lanes import Array, row
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.vectors import ONE, TINY, ZERO, Real, Vec, add_scaled, clip, dot, norm, sub
from quadtool_bridge.errors import InputError
from quadtool_bridge.jit import inline

MAX_CORNERS = 256
COMFORT = 1.0  # m of room, beyond the vehicle's radius, that a route prefers
CRAMPED_COST = 3.0  # extra cost of a metre flown with no room at all
GOAL_RADIUS = 0.5  # m
LOOK_AHEAD = np.float32(6.0)  # m


@dataclass(frozen=True)
class Route:
    corners: Array  # (n, 3); m, NED; from the start to the goal
    low: Array  # the bounds
    high: Array


def find_route(known: OccupancyMap, start: Array, goal: Array, radius: float) -> Route:
    corners = np.array([start, goal])
    if known.occupied.any():
        corners = _search(known, start, goal, radius)
    if len(corners) > MAX_CORNERS:
        raise InputError(f"the route has more than {MAX_CORNERS} corners")
    return Route(corners, known.low, known.high)


def _search(known: OccupancyMap, start: Array, goal: Array, radius: float) -> Array:
    room = known.clearance(radius + COMFORT) - np.float32(radius)
    costs = np.where(room > 0, 1 + CRAMPED_COST * np.maximum(1 - room / COMFORT, 0), np.float32(np.inf))
    ends = known.index(start), known.index(goal)
    for end in ends:  # the ends are known to be clear, though a coarse voxel around one may not be
        around = tuple(slice(max(k - 1, 0), k + 2) for k in end)
        costs[around] = np.where(known.occupied[around], np.inf, np.minimum(costs[around], 1 + CRAMPED_COST))
        costs[tuple(end)] = 1
    voxels = cheapest_path(costs, *ends)
    if not len(voxels):
        raise InputError("the mapped obstacles leave no route from the start to the goal")
    points = np.vstack([start, known.centre(voxels[1:-1]), goal])
    return _pulled_taut(points, costs, known)


def _pulled_taut(points: Array, costs: Array, known: OccupancyMap) -> Array:
    """Replace each stretch by a straight line, where that is hardly more cramped than the stretch itself."""

    def costs_at(samples: Array) -> Array:
        return costs[tuple(known.index(samples).T)]

    corners, along_path = [0], costs_at(points)
    for end in range(2, len(points)):
        stretch = along_path[corners[-1] : end + 1]
        line = costs_at(np.linspace(points[corners[-1]], points[end], 3 * len(stretch)))
        if line.max() > 1.1 * stretch.max() or line.mean() > 1.1 * stretch.mean():
            corners.append(end - 1)
    return points[[*corners, -1]]


@inline
def _nearest_on_leg(corners: Array, leg: int, position: Vec) -> Vec:
    along = sub(row(corners, leg + 1), row(corners, leg))
    share = dot(sub(position, row(corners, leg)), along) / (dot(along, along) + TINY)
    return add_scaled(row(corners, leg), along, clip(share, ZERO, ONE))


@inline
def look_ahead(corners: Array, leg: int, position: Vec) -> tuple[int, Vec, Real]:
    """The leg that the vehicle has now reached, the look-ahead point, and the distance to the goal by way of it."""
    point = _nearest_on_leg(corners, leg, position)
    while leg + 2 < len(corners):
        later = _nearest_on_leg(corners, leg + 1, position)
        if norm(sub(later, position)) > norm(sub(point, position)):
            break
        leg, point = leg + 1, later
    left, beyond, previous = LOOK_AHEAD, ZERO, point
    for k in range(leg + 1, len(corners)):
        along = sub(row(corners, k), previous)
        length = norm(along)
        taken = min(left, length)
        point = add_scaled(point, along, taken / (length + TINY))
        left, beyond, previous = left - taken, beyond + length - taken, row(corners, k)
    return leg, point, norm(sub(point, position)) + beyond
