"""Keeping a page small without losing the peaks, or the moments that matter."""

from collections.abc import Sequence

import numpy as np

from quadtool_bridge.autonomy.lanes import Array

BEFORE, AFTER = 4.0, 1.0  # s around a moment that are kept whole
MOMENTS = 5  # that are kept so
BUCKETS = 3000  # of a chart's line


def evenly(length: int, most: int) -> Array:
    """Indices, with the first and the last."""
    return np.linspace(0, length - 1, min(length, most)).round().astype(int)


def _near(times: Array, moments: Sequence[float]) -> Array:
    gaps = np.subtract.outer(times, moments[:MOMENTS])
    return np.flatnonzero(((gaps >= -BEFORE) & (gaps <= AFTER)).any(axis=1))


def sampled(times: Array, moments: Sequence[float], most: int) -> Array:
    """Indices of at most `most` of the times. Up to half of them go to the moments."""
    if len(times) <= most:
        return np.arange(len(times))
    near = _near(times, moments)
    near = near[evenly(len(near), most // 2)]
    return np.union1d(near, evenly(len(times), most - len(near)))


def peaks(times: Array, values: Array, moments: Sequence[float]) -> Array:
    """Indices of the lowest and highest value of each bucket, of the edges of gaps, and of all around the moments."""
    if len(values) <= 2 * BUCKETS:
        return np.arange(len(values))
    width, known = -(-len(values) // BUCKETS), np.isfinite(values)
    starts, padding = np.arange(0, len(values), width), (0, -len(values) % width)
    lowest, highest = (
        starts + np.pad(np.where(known, sign * values, np.inf), padding, "edge").reshape(-1, width).argmin(axis=1)
        for sign in (1, -1)
    )
    edges = np.flatnonzero(np.diff(known))
    edges = edges[evenly(len(edges), BUCKETS)]
    return np.unique(np.concatenate([lowest, highest, edges, edges + 1, _near(times, moments)]))


def one_per_voxel(points: Array, most: int, voxel: float = 0.1) -> Array:
    """The voxels grow until so many are enough."""
    while len(points) > most:
        cells = np.floor((points - points.min(axis=0)) / voxel).astype(np.int64)
        points = points[np.unique(cells @ [1 << 42, 1 << 21, 1], return_index=True)[1]]
        voxel *= max(1.2, (len(points) / most) ** 0.4)
    return points
