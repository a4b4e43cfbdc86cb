"""How much room the grid's points leave: along a direction, and around a place. All is in the level frame."""

import math

import numpy as np

from quadtool_bridge.autonomy.grid import CELLS, EMPTY, column
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    dot,
    least,
    most,
    norm,
    scale,
    sub,
    unit,
)
from quadtool_bridge.jit import inline

SIGHT = F(10.0)  # m; nothing farther counts
SIDESTEPS = np.array([1.2, 2.4, 4.0], np.float32)  # m flown in a direction before turning back along the route
BLOCKED_COST = F(1.5)  # m of detour for each m of the way that is blocked
CRAMPED_COST = F(4.0)  # m of detour for a sidestep with no room at all
PRESSURE_REACH = F(1.5)  # m beyond the vehicle's radius


@inline
def _bits(x: Real) -> np.int32:
    """Positive floats order like their bits, and a minimum of integers vectorises."""
    return F(x).view(np.int32)


@inline
def _real(bits: np.int32) -> Real:
    return np.int32(bits).view(np.float32)


@inline
def nearness(distance: Real) -> Real:
    """1 at contact and 0 from `SIGHT` on, falling fastest where it matters most."""
    return most(ONE - distance / SIGHT, ZERO) / (ONE + F(0.3) * most(distance, ZERO))


@inline
def room_in_bounds(direction: Vec, position: Vec, bounds: Array, radius: Real) -> Real:
    """How far a sphere can go before it touches the bounds. This one is in NED."""
    room = SIGHT
    for axis in range(3):
        gap = bounds[1, axis] - position[axis] if direction[axis] > ZERO else position[axis] - bounds[0, axis]
        room = least(room, most(gap - radius, F(0.01)) / (abs(direction[axis]) + TINY))
    return room


@inline
def room_among(place: Vec, direction: Vec, points: Array, squares: Array, radius: Real) -> Real:
    """How far a sphere can go from a place before it touches a point."""
    room = _bits(SIGHT)
    for k in range(CELLS):
        offset = sub(column(points, k), place)
        along = dot(direction, offset)
        inside = radius * radius - (dot(offset, offset) - along * along)
        in_the_way = (inside > ZERO) & (along > ZERO) & (squares[k] < EMPTY)
        touch = most(along - math.sqrt(most(inside, ZERO)), ZERO) if in_the_way else SIGHT
        room = min(room, _bits(touch))
    return _real(room)


@inline
def detour(direction: Vec, room: Real, ahead: Vec, points: Array, squares: Array, radius: Real) -> Real:
    """The cost, in m, of drawing level with the point `ahead` by a sidestep in a direction and then straight on."""
    onward, lowest = unit(ahead), EMPTY
    # Climbing costs extra, since the space above and below the sensor's view is only assumed to be free.
    cosine, climb = dot(direction, onward), abs(direction[2] - onward[2])
    for longest in SIDESTEPS:
        sidestep = least(longest, norm(ahead) + TINY)
        reached = least(sidestep, room) * cosine
        if sidestep <= room:
            reached += room_among(scale(direction, sidestep), onward, points, squares, radius)
        cost = sidestep * (ONE - cosine + climb) + CRAMPED_COST * most(ONE - room / sidestep, ZERO)
        lowest = least(cost + BLOCKED_COST * most(norm(ahead) - reached, ZERO), lowest)
    return lowest + HALF * norm(sub(direction, onward))


@inline
def _pressure_at(square: Real, radius: Real) -> Real:
    return most(ONE - (math.sqrt(square) - radius) / PRESSURE_REACH, ZERO) ** 2


@inline
def pressures(place: Vec, course: Vec, points: Array, squares: Array, radius: Real) -> tuple[Vec, Real, Real]:
    """How hard the points press on a place: as a vector toward the nearest, and from each side of a course."""
    x = y = z = total = ZERO
    far = SIGHT * SIGHT
    left = right = _bits(far)
    for k in range(CELLS):
        offset = sub(column(points, k), place)
        square = dot(offset, offset) + F(0.02) if squares[k] < EMPTY else far
        weight = ONE / (square * square)
        weight = weight * weight if squares[k] < EMPTY else ZERO  # so steep that the nearest points decide
        x, y, z, total = x + weight * offset[0], y + weight * offset[1], z + weight * offset[2], total + weight
        on_right = course[0] * offset[1] > course[1] * offset[0]
        left, right = min(left, _bits(far if on_right else square)), min(right, _bits(square if on_right else far))
    from_left, from_right = _pressure_at(_real(left), radius), _pressure_at(_real(right), radius)
    toward = unit(scale((x, y, z), ONE / (total + TINY)))
    return scale(toward, most(from_left, from_right)), from_left, from_right
