"""Where the ground is in a scan, whose origin is often the sensor's."""

import numpy as np

from quadtool.importing.voxels import Voxels
from quadtool_bridge.autonomy.lanes import Array

PATCH = 0.5  # m; the side of the squares that the ground is judged by
NEAREST = 100  # patches around the origin that decide
NEARBY = 10.0  # m beyond the nearest voxel within which they are sought
WIDE = 200  # patches; what floats above z = 0 and is smaller is an obstacle
LEVEL = 0.25  # m from z = 0 within which the file's own height is kept
HEADROOM = 1.0  # m that are open over a floor


def ground_height(occupied: Voxels) -> float:
    """The height in the file, to a whole voxel, of the ground around the origin."""
    if not len(occupied.sides):
        return 0.0
    distances = np.hypot(*occupied.corners[:2].astype(np.float32))
    near = occupied.only(distances <= distances.min() + NEARBY / occupied.size)
    north, east = near.corners[:2] // max(round(PATCH / near.size), 1)
    _, firsts, patch = np.unique(north.astype(np.int64) * 2**32 + east, return_index=True, return_inverse=True)
    nearest = np.hypot(north[firsts] + 0.5, east[firsts] + 0.5).argsort(kind="stable")[:NEAREST]
    tops, bottoms = near.tops, near.tops - near.size * near.sides

    def holds(chosen: Array) -> Array:
        return np.bincount(patch[chosen], minlength=len(firsts))[nearest] > 0

    if (holds(abs(tops) <= LEVEL) & ~holds((tops > LEVEL) & (bottoms < HEADROOM))).mean() > 0.6:
        return 0.0  # whatever lies under that floor
    lowest = np.full(len(firsts), np.inf)
    np.minimum.at(lowest, patch, bottoms)
    lowest = lowest[nearest]  # of which many are the undersides of things, and a few are stray
    level = lowest[abs(lowest - np.quantile(lowest, 0.25, method="lower")) <= LEVEL]
    height = float(np.quantile(level, 0.5, method="lower"))
    all_above = len(firsts) >= WIDE and -occupied.extent()[1, 2] > LEVEL
    return round(height, 6) if height < -LEVEL or all_above else 0.0
