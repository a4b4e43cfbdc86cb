"""How far a place is into where a mission's fences forbid. As in PX4, it must be inside every inclusion zone."""

import math

import numpy as np

from quadtool_bridge.autonomy.itinerary import FROM, RADIUS, SIGN, TO, ZONE
from quadtool_bridge.autonomy.lanes import Array, Block
from quadtool_bridge.autonomy.route import FENCE_MARGIN
from quadtool_bridge.autonomy.vectors import ONE, TINY, ZERO, F, Real, Vec, add_scaled, clip, least, most
from quadtool_bridge.jit import inline, kernel

UNBOUNDED = F(1e9)


@inline
def _trespass(edges: Array, north: Real, east: Real) -> Real:
    """In metres; where flying is allowed, minus the distance to the nearest edge."""
    worst, square, inside = -UNBOUNDED, UNBOUNDED, False
    for k in range(len(edges)):
        x, y = north - edges[k, FROM], east - edges[k, FROM + 1]
        along_x, along_y = edges[k, TO] - edges[k, FROM], edges[k, TO + 1] - edges[k, FROM + 1]
        share = clip((x * along_x + y * along_y) / (along_x * along_x + along_y * along_y + TINY), ZERO, ONE)
        square = least((x - share * along_x) ** 2 + (y - share * along_y) ** 2, square)
        if (east < edges[k, FROM + 1]) != (east < edges[k, TO + 1]):
            inside ^= x < along_x * y / along_y
        if k + 1 == len(edges) or edges[k + 1, ZONE] != edges[k, ZONE]:
            outside_by = F(math.sqrt(square)) * (-ONE if inside else ONE) - edges[k, RADIUS]
            worst, square, inside = most(edges[k, SIGN] * outside_by, worst), UNBOUNDED, False
    return worst


@inline
def room_at(rig: Block, place: Vec) -> Real:
    """The metres that the vehicle has there, before it is within its margin of a fence."""
    return -_trespass(rig.edges[: rig.edge_count], place[0], place[1]) - rig.radius - F(FENCE_MARGIN)


@inline
def room_along(rig: Block, start: Vec, way: Vec) -> Real:
    """The least on a line, not counting its start. No margin is thin enough to lie between two samples."""
    room, samples = UNBOUNDED, int(math.hypot(way[0], way[1]) / F(2 * FENCE_MARGIN)) + 1
    for k in range(samples if rig.edge_count else 0):
        room = least(room_at(rig, add_scaled(start, way, F(k + 1) / F(samples))), room)
    return room


@kernel
def _trespasses(edges: Array, places: Array) -> Array:
    result = np.empty(len(places), np.float32)
    for n in range(len(places)):
        result[n] = _trespass(edges, places[n, 0], places[n, 1])
    return result


def trespasses(edges: Array, places: Array) -> Array:
    """For rows that begin with north and east."""
    return _trespasses(edges, np.ascontiguousarray(places[:, :2], np.float32))
