"""Obstacles seen at the vehicle's own height, kept by their place on the ground.

The grid holds one point for each direction, so it forgets a trunk once another hides it. The trail does not.
"""

import math

from quadtool_bridge.autonomy.grid import AGE, CELLS, MEMORY_STEPS, cell_of, column, in_view, keep
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ZERO,
    F,
    Quat,
    Real,
    Vec,
    add,
    dot,
    level,
    sub,
    to_body,
    to_world,
)
from quadtool_bridge.jit import inline

SIDE, SQUARE = 40, F(0.3)  # squares, which wrap around; m
SLOTS = SIDE * SIDE
REACH = F(0.5 * SIDE * SQUARE)  # m


@inline
def follow_trail(
    trail: Array, position: Vec, attitude: Quat, view: tuple[Real, Real], points: Array, squares: Array
) -> None:
    """Add a grid's fresh points to the trail, drop what the sensor now sees through, and give the grid the rest."""
    heading = level(attitude)
    for k in range(CELLS):
        if squares[k] < REACH * REACH and points[AGE, k] == ZERO and abs(points[2, k]) < HALF:
            x, y, z = add(position, to_world(heading, column(points, k)))
            slot = math.floor(x / SQUARE) % SIDE * SIDE + math.floor(y / SQUARE) % SIDE
            trail[0, slot], trail[1, slot], trail[2, slot], trail[AGE, slot] = x, y, z, ZERO
    for k in range(SLOTS):
        if trail[AGE, k] < MEMORY_STEPS:
            trail[AGE, k] += ONE
            offset = sub(column(trail, k), position)
            point, square = to_body(heading, offset), dot(offset, offset)
            cell = cell_of(point)
            if not in_view(to_body(attitude, offset), view):
                if square < squares[cell]:
                    keep(points, squares, cell, square, point, trail[AGE, k])
            elif math.sqrt(square) + HALF < math.sqrt(squares[cell]):
                trail[AGE, k] = MEMORY_STEPS
