"""The LiDAR grid: the closest surface in each direction, level with the horizon and turning with the heading.

It has 72 × 12 cells; the middle ones ahead, in pairs, are the paper's 12 × 8.
"""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, column, write_column
from quadtool_bridge.autonomy.scene import FAR, nearness
from quadtool_bridge.autonomy.surfaces import CAPACITY
from quadtool_bridge.autonomy.vectors import (
    ZERO,
    F,
    Quat,
    Real,
    Vec,
    bearing,
    bits_of,
    dot,
    least,
    most,
    real_of,
    sub,
    to_body,
)
from quadtool_bridge.jit import inline, kernel

SECTORS, RINGS = 72, 12  # clockwise from behind; from the top down
PAPER_SECTORS, PAPER_RINGS = 12, 8
RING_HEIGHT = F(math.radians(7.5))
INDEX_BITS = (1 << CAPACITY.bit_length()) - 1  # the low bits of a squared distance, given over to a point's index
OUTER_RING = F(4)  # the rings beyond 30° are so many times as high


@inline
def _index(place: Real, count: int) -> np.int32:
    return np.int32(least(most(place, ZERO), F(count - 1)))  # in this order, NaN becomes 0


@inline
def _cell_of(point: Vec) -> np.int32:
    x, y, z = point
    sector = bearing(y, x) * F(SECTORS / (2 * math.pi)) + F(SECTORS / 2)
    ring = bearing(z, math.sqrt(x * x + y * y)) / RING_HEIGHT
    inner = least(most(ring, F(-PAPER_RINGS / 2)), F(PAPER_RINGS / 2))
    return _index(sector, SECTORS) * np.int32(RINGS) + _index(inner + (ring - inner) / OUTER_RING + F(RINGS / 2), RINGS)


@kernel
def closest_points(surfaces: Block, position: Vec, heading: Quat, paper_grid: Array) -> Array:
    """The closest point of each cell that has one, as (3, n) from `position`. Also fills the paper's grid."""
    count, xs, ys, zs = surfaces["count"], surfaces.points[0], surfaces.points[1], surfaces.points[2]
    cells, keys = np.empty(count, np.uint32), np.empty(count, np.int32)
    for k in range(count):
        offset = sub((xs[k], ys[k], zs[k]), position)
        cells[k] = _cell_of(to_body(heading, offset))
        keys[k] = bits_of(dot(offset, offset)) & ~INDEX_BITS | k  # the least key names the closest point
    empty = bits_of(FAR * FAR)
    closest = np.full(SECTORS * RINGS, empty, np.int32)
    for k in range(count):
        closest[cells[k]] = min(closest[cells[k]], keys[k])
    for k in range(PAPER_SECTORS * PAPER_RINGS):
        sector, ring = SECTORS // 2 - PAPER_SECTORS + 2 * (k // PAPER_RINGS), k % PAPER_RINGS + 2
        key = min(closest[sector * RINGS + ring], closest[(sector + 1) * RINGS + ring])
        paper_grid[k] = nearness(math.sqrt(real_of(key)))
    chosen = closest[closest < empty]
    points = np.empty((3, len(chosen)), np.float32)
    for k in range(len(chosen)):
        write_column(points, k, sub(column(surfaces.points, chosen[k] & INDEX_BITS), position))
    return points
