"""What is near the vehicle just now, as seen from it, and how much room that leaves along a path. The axes are NED."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, column
from quadtool_bridge.autonomy.vectors import (
    ONE,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add_scaled,
    bits_of,
    clip,
    dot,
    most,
    norm,
    real_of,
    sub,
)
from quadtool_bridge.jit import inline, kernel

FAR = F(10.0)  # m; nothing farther counts
NORTH, EAST, TOP, BOTTOM, RADIUS, V_NORTH, V_EAST = range(7)  # the columns of a table of movers
DRIFT = F(0.12)  # m/s at which a mover that is out of sight is taken to grow


@inline
def nearness(distance: Real) -> Real:
    """1 at contact and 0 from `FAR` on, falling fastest where it matters most."""
    return most(ONE - distance / FAR, ZERO) / (ONE + F(0.3) * most(distance, ZERO))


@kernel
def points_within(surfaces: Block, position: Vec, centre: Vec, reach: Real) -> Array:
    """The surfaces, (3, n) from `position`, that are within `reach` of `centre`, which is also from `position`."""
    points, count = np.empty((3, surfaces["count"] + 1), np.float32), 0
    for k in range(surfaces["count"]):
        points[0, count], points[1, count], points[2, count] = point = sub(column(surfaces.points, k), position)
        count += dot(sub(point, centre), sub(point, centre)) < reach * reach
    return points[:, :count].copy()


@kernel
def movers_of(progress: Array) -> Array:
    """The confirmed tracks of the first flight, as a table."""
    movers, position = progress[0].movers, progress[0].position
    table, count = np.empty((movers["count"], 7), np.float32), 0
    for track in movers.tracks[: movers["count"]]:
        row = table[count]
        row[NORTH], row[EAST] = track.state[0] - position[0], track.state[1] - position[1]
        row[TOP], row[BOTTOM] = track.top - position[2], track.bottom - position[2]
        row[RADIUS], row[V_NORTH], row[V_EAST] = track.radius + DRIFT * track.unseen, track.state[2], track.state[3]
        count += track.confirmed and math.hypot(row[NORTH], row[EAST]) < FAR
    return table[:count]


@inline
def gap_to_points(points: Array, start: Vec, end: Vec) -> Real:
    """From a straight line to the nearest of some points."""
    along, square = sub(end, start), bits_of(FAR * FAR)
    inverse, xs, ys, zs = ONE / (dot(along, along) + TINY), points[0], points[1], points[2]
    for k in range(len(xs)):
        offset = sub((xs[k], ys[k], zs[k]), start)
        offset = add_scaled(offset, along, -clip(dot(offset, along) * inverse, ZERO, ONE))
        square = min(square, bits_of(dot(offset, offset)))
    return math.sqrt(real_of(square))


@inline
def from_axis(movers: Array, k: int, place: Vec, time: Real) -> Vec:
    """To a place, from the nearest point on a mover's axis at some time from now."""
    return (
        place[0] - movers[k, NORTH] - time * movers[k, V_NORTH],
        place[1] - movers[k, EAST] - time * movers[k, V_EAST],
        place[2] - clip(place[2], movers[k, TOP], movers[k, BOTTOM]),
    )


@inline
def gap_to_mover(movers: Array, k: int, start: Vec, end: Vec, began: Real, ended: Real) -> tuple[Real, Real]:
    """The least distance to a mover's surface while flying a straight line, and the speed of closing at its start."""
    first = from_axis(movers, k, start, began)
    along = sub(from_axis(movers, k, end, ended), first)
    x, y, z = add_scaled(first, along, clip(-dot(first, along) / (dot(along, along) + TINY), ZERO, ONE))
    beside = math.sqrt(x * x + y * y) - movers[k, RADIUS]
    closing = most(-dot(first, along) / (norm(first) * (ended - began) + TINY), ZERO)
    return (math.sqrt(most(beside, ZERO) ** 2 + z * z) if z else beside), closing
