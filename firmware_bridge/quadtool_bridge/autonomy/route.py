"""A route is a line of corners. The vehicle heads for a point that moves along it."""

import math
from dataclasses import dataclass, field

import numpy as np

from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.lanes import Array, row
from quadtool_bridge.autonomy.vectors import ONE, TINY, ZERO, Real, Vec, add_scaled, clip, dot, least, norm, sub
from quadtool_bridge.jit import inline

MAX_CORNERS = 256
GOAL_RADIUS = 0.5  # m
LOOK_AHEAD = np.float32(6.0)  # m
TAKE_OFF_HEIGHT = 2.5  # m above the floor, below which a start counts as on the ground
NO_COLUMN = 0.0, 0.0, math.inf, -math.inf
SURROUNDINGS = 60.0  # m around the start and goal, at least; a map of wider bounds would be too coarse for doors
FENCE_MARGIN = 0.18  # m, beyond the vehicle's radius


@dataclass(frozen=True)
class Errand:
    """Where to fly. All is in metres, NED."""

    start: Array
    goal: Array
    low: Array  # the bounds
    high: Array
    itinerary: Itinerary = field(default_factory=Itinerary)  # if it has legs, the last one ends at the goal

    def fence(self, radius: float) -> Array:
        """The low and high corners of the box for the vehicle's centre. It bulges to take in the start and goal."""
        margin, ends = radius + FENCE_MARGIN, [self.start, self.goal]
        return np.array([np.min([self.low + margin, *ends], axis=0), np.max([self.high - margin, *ends], axis=0)])

    def column(self, lands: bool) -> tuple[float, float, float, float]:
        """North, east, top and bottom of the space that is assumed free, for want of a way to look at it.

        That is a take-off straight up to the goal, or the descent of a vehicle that `lands` there. Else it is empty.
        """
        (north, east, end), begin = self.goal, self.start[2]
        takes_off = (
            end < begin and begin > self.high[2] - TAKE_OFF_HEIGHT and math.dist(self.start[:2], self.goal[:2]) < 1
        )
        return (north, east, min(begin, end), max(begin, end)) if takes_off or (lands and end > begin) else NO_COLUMN

    def surroundings(self) -> tuple[Array, Array]:
        """The part of the bounds that is worth mapping, as a low and a high corner."""
        ends = np.array([self.start, self.goal, *self.itinerary.goals])
        margin = SURROUNDINGS if self.itinerary.legs else max(SURROUNDINGS, math.dist(self.start, self.goal))
        return np.maximum(ends.min(axis=0) - margin, self.low), np.minimum(ends.max(axis=0) + margin, self.high)


@inline
def _nearest_on_leg(corners: Array, leg: int, position: Vec) -> Vec:
    along = sub(row(corners, leg + 1), row(corners, leg))
    share = dot(sub(position, row(corners, leg)), along) / (dot(along, along) + TINY)
    return add_scaled(row(corners, leg), along, clip(share, ZERO, ONE))


@inline
def rejoin(corners: Array, leg: int, position: Vec) -> tuple[int, Vec]:
    """The leg that the vehicle has now reached, and the nearest point on it."""
    point = _nearest_on_leg(corners, leg, position)
    while leg + 2 < len(corners):
        later = _nearest_on_leg(corners, leg + 1, position)
        if norm(sub(later, position)) > norm(sub(point, position)):
            break
        leg, point = leg + 1, later
    return leg, point


@inline
def farther_on(corners: Array, leg: int, point: Vec, distance: Real) -> tuple[Vec, Real]:
    """The place so far along the route from a point on a leg, and the length of the route beyond it."""
    beyond, previous = ZERO, point
    for k in range(leg + 1, len(corners)):
        along = sub(row(corners, k), previous)
        length = norm(along)
        taken = least(distance, length)
        point = add_scaled(point, along, taken / (length + TINY))
        distance, beyond, previous = distance - taken, beyond + length - taken, row(corners, k)
    return point, beyond
