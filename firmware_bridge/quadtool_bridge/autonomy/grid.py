"""The LiDAR grid: the closest point in each direction, level with the horizon and turning with the heading.

The circle has 72 × 8 cells; those ahead, in pairs, are the paper's 12 × 8. The points are kept in world coordinates
and binned afresh at each step, so the cells outside the sensor's view remember what has just left it.
"""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import (
    ONE,
    TINY,
    ZERO,
    F,
    Quat,
    Real,
    Vec,
    add,
    dot,
    least,
    level,
    most,
    sub,
    to_body,
    to_world,
)
from quadtool_bridge.jit import inline

SECTORS, RINGS = 72, 8  # clockwise from behind; from the top down
AHEAD = slice(24, 48)  # the sectors within 60° of the heading
CELLS = SECTORS * RINGS
RING_HEIGHT = F(math.radians(7.5))
MEMORY_STEPS = F(300)  # planner steps for which an unseen point is kept
X, Y, Z, AGE = range(4)  # the rows of a grid's points
EMPTY = F(1e12)  # the squared distance in a cell with no point


@inline
def _angle(y: Real, x: Real) -> Real:
    """atan2 to 0.005°, as a polynomial, since the library's does not vectorise."""
    ratio = least(abs(x), abs(y)) / (most(abs(x), abs(y)) + TINY)
    s = ratio * ratio
    angle = ratio * (F(0.9992150) + s * (F(-0.3211819) + s * (F(0.1462766) + s * F(-0.0389929))))
    angle = F(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = F(math.pi) - angle if x < ZERO else angle
    return -angle if y < ZERO else angle


@inline
def _index(place: Real, count: int) -> np.int32:
    return np.int32(least(most(place, ZERO), F(count - 1)))  # in this order, NaN becomes 0


@inline
def cell_of(point: Vec) -> np.int32:
    """The cell of a point in the level frame. The top and bottom rings also take all beyond them."""
    x, y, z = point
    sector = _angle(y, x) * F(SECTORS / (2 * math.pi)) + F(SECTORS / 2)
    ring = _angle(z, math.sqrt(x * x + y * y)) / RING_HEIGHT + F(RINGS / 2)
    return _index(sector, SECTORS) * np.int32(RINGS) + _index(ring, RINGS)


@inline
def keep(points: Array, squares: Array, cell: int, square: Real, point: Vec, age: Real) -> None:
    squares[cell] = square
    points[X, cell], points[Y, cell], points[Z, cell] = point
    points[AGE, cell] = age


@inline
def column(points: Array, k: int) -> Vec:
    return points[0, k], points[1, k], points[2, k]


@inline
def in_view(point: Vec, view: tuple[Real, Real]) -> bool:
    """For a point in FRD. `view` is the cosine of half the sensor's width and the sine of half its height."""
    x, y, z = point
    return x > view[0] * math.sqrt(x * x + y * y) and z * z < view[1] * view[1] * dot(point, point)


@inline
def recall(
    remembered: Array, position: Vec, attitude: Quat, view: tuple[Real, Real], points: Array, squares: Array
) -> None:
    """Start a grid from remembered world points, leaving out the stale ones and those that the sensor sees anew."""
    squares[:] = EMPTY
    for k in range(CELLS):
        offset = sub(column(remembered, k), position)
        square = dot(offset, offset)
        if remembered[AGE, k] < MEMORY_STEPS and not in_view(to_body(attitude, offset), view):
            point = to_body(level(attitude), offset)
            cell = cell_of(point)
            if square < squares[cell]:
                keep(points, squares, cell, square, point, remembered[AGE, k] + ONE)


@inline
def add_scan(scan: Array, attitude: Quat, points: Array, squares: Array, cells: Array) -> None:
    """Bin a scan, (3, n) in FRD. A zero or non-finite point is a ray with no return. `cells` is scratch space."""
    tilt = _tilt(attitude)
    xs, ys, zs = scan[0], scan[1], scan[2]
    for k in range(len(xs)):
        cells[k] = cell_of(to_world(tilt, (xs[k], ys[k], zs[k])))
    for k in range(len(xs)):
        point = xs[k], ys[k], zs[k]
        square, cell = dot(point, point), np.uint32(cells[k])
        if square > ZERO and square < squares[cell]:
            keep(points, squares, cell, square, to_world(tilt, point), ZERO)


@inline
def remember(points: Array, squares: Array, position: Vec, attitude: Quat, remembered: Array) -> None:
    heading = level(attitude)
    for k in range(CELLS):
        remembered[X, k], remembered[Y, k], remembered[Z, k] = add(position, to_world(heading, column(points, k)))
        remembered[AGE, k] = points[AGE, k] if squares[k] < EMPTY else MEMORY_STEPS


@inline
def _tilt(attitude: Quat) -> Quat:
    """The rotation from FRD to the level frame."""
    w, x, y, z = attitude
    c, _, _, s = level(attitude)
    return c * w + s * z, c * x + s * y, c * y - s * x, ZERO
