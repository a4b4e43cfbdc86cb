"""From a sensor's raw returns to a `Cloud`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quadtool_bridge.sensors.cloud import MAX_POINTS, Cloud, View

Array = NDArray[Any]

MAX_RANGE = 1e4  # m; some drivers write a huge number for no return
MAX_AGE = 1.0  # s


class BadSweep(Exception):
    """The message becomes a cloud's fault."""


def faulty(fault: str, time: float) -> Cloud:
    return Cloud(np.empty((3, 0), np.float32), np.empty(0, np.float32), time, fault=fault)


def from_flu(forward: Array, left: Array, up: Array) -> Array:
    return _rows(forward, left, up, signs=(1, -1, -1))


def from_optical(right: Array, down: Array, forward: Array) -> Array:
    return _rows(forward, right, down, signs=(1, 1, 1))


@np.errstate(over="ignore", invalid="ignore")
def _rows(*axes: Array, signs: tuple[int, int, int]) -> Array:
    rows = np.array(axes, np.float32).reshape(3, -1)
    rows *= np.array(signs, np.float32)[:, None]
    return rows


@np.errstate(over="ignore", invalid="ignore")
def cloud_of(points: Array, ages: Array | None, time: float, view: View | None = None) -> Cloud:
    """Drops the rays with no return from (3, n) FRD points, and thins the rest."""
    points = points.astype(np.float32, copy=False)
    squares = np.einsum("ij,ij->j", points, points)
    kept = np.flatnonzero((squares > 0) & (squares < MAX_RANGE**2))
    if ages is not None and not ((ages >= 0) & (ages <= MAX_AGE))[kept].all():
        raise BadSweep(f"the points' times are not all within {MAX_AGE:g} s before the sweep's end")
    if len(kept) > MAX_POINTS:
        kept = kept[_nearest_in_each_direction(points.take(kept, axis=1), squares[kept])]
    ages = np.zeros(len(kept), np.float32) if ages is None else ages[kept].astype(np.float32)
    return Cloud(points.take(kept, axis=1), ages, time, view)


def _nearest_in_each_direction(points: Array, squares: Array) -> Array:
    """Indices of the nearest point in each cell of a grid of angles, so that a wire outlives the wall behind it."""
    x, y, z = points
    rows = math.isqrt(MAX_POINTS // 2)
    columns = 2 * rows
    cells = _bins(np.arctan2(y, x), columns) * rows + _bins(np.arctan2(z, np.sqrt(x * x + y * y)), rows)
    least = np.full(columns * rows, np.inf, np.float32)
    np.minimum.at(least, cells, squares)
    nearest = np.flatnonzero(squares == least[cells])
    chosen = np.full(columns * rows, -1)
    chosen[cells[nearest]] = nearest
    return chosen[chosen >= 0]


def _bins(angles: Array, count: int) -> Array:
    return ((angles - angles.min()) * ((count - 0.5) / (np.ptp(angles) + 1e-6))).astype(np.intp)
