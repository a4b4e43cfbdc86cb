"""The still surfaces around the vehicle, as points: those in the newest scan, and those it can no longer see."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import MOVING, SURFACE, locate_all
from quadtool_bridge.autonomy.lanes import Array, Block, column, vector, write_column
from quadtool_bridge.autonomy.vectors import F, Real, Vec, sub
from quadtool_bridge.jit import inline, kernel

CAPACITY = 5120
REACH, HEIGHT = F(7.0), F(3.0)  # m around, and above and below, the vehicle
WIDEST_VEHICLE = 1.5  # m of radius for which that leaves room to stop
CELL = F(0.15)  # m; one remembered point is kept in each
LIFE = 600  # scans that an unseen point lasts
DOUBT = 210  # of its life, for each scan that sees through it; a wire may slip between the rays once or twice

SURFACES = np.dtype([("count", np.int64), ("points", np.float32, (3, CAPACITY)), ("lives", np.int16, CAPACITY)])


@inline
def _within_reach(offset: Vec, reach: Real) -> bool:
    return (offset[0] * offset[0] + offset[1] * offset[1] < reach * reach) & (abs(offset[2]) < HEIGHT)


@inline
def _claim(taken: Array, point: Vec) -> bool:
    """Whether the point's cell was still empty. Cells are bits, on a grid that wraps around beyond the reach."""
    at = (math.floor(point[0] / CELL) & 127) * 128 + (math.floor(point[1] / CELL) & 127)
    bit = np.uint64(1) << np.uint64(math.floor(point[2] / CELL) & 63)
    was_empty = not taken[at] & bit
    taken[at] |= bit
    return was_empty


@kernel
def renew(surfaces: Block, lens: Block, image: Block, hits: Block) -> None:
    """Replace the points that an image sees anew by its hits. If there are too many, the oldest go."""
    old = surfaces["count"]
    before, lives = surfaces.points[:, :old].copy(), surfaces.lives[:old].copy()
    pixels, distances = np.empty(old, np.uint32), np.empty(old, np.float32)
    locate_all(lens, image, before, old, pixels, distances)
    taken, origin, count = np.zeros(128 * 128, np.uint64), vector(image.origin), 0
    for k in range(hits["count"]):
        point = column(hits.points, k)
        life = 1 if hits.natures[k] == MOVING else LIFE  # a mover counts where it is now, in case its track is wrong
        if _within_reach(sub(point, origin), REACH):
            _claim(taken, point)
            write_column(surfaces.points, count, point)
            surfaces.lives[count] = life
            count += 1
    for k in range(old):
        point, beyond = column(before, k), image.depths[pixels[k]] - distances[k]
        life = lives[k] - (DOUBT if beyond > 0 else 1)
        seen_anew = abs(beyond) < SURFACE and image.depths[pixels[k]] > 0
        if life > 0 and not seen_anew and count < CAPACITY and _within_reach(sub(point, origin), REACH):
            write_column(surfaces.points, count, point)
            surfaces.lives[count] = life
            count += _claim(taken, point)
    surfaces["count"] = count
