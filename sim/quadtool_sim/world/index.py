"""A spatial index over several worlds at once: for each square of ground, the shapes that ever stand over it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, vector
from quadtool_bridge.autonomy.vectors import ZERO, F, Real, Vec, least, norm, sub
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.world.shapes import distance_to, extents
from quadtool_sim.world.world import World

SQUARE_SIDES, SQUARE_SHAPES = (1.0, 3.0), 50  # m; between these, the side at which a square holds so many
STRAY = F(0.25)  # m
MAX_SQUARES = 128  # along a world's longer side
CLEARANCE_LIMIT = F(1.5)  # m; farther than this, clearance is not measured

LAYOUT = np.dtype([("low", np.float32, 2), ("side", np.float32), ("counts", np.int32, 2), ("first", np.int64)])
ENTRY = np.dtype([("shape", np.int32), ("corner", np.int32, 2)])  # the corner is the first square that holds the shape


class Index(NamedTuple):
    shapes: Array
    layouts: Array  # one for each world
    starts: Array  # where each square's entries begin
    entries: Array


def build_index(worlds: Sequence[World]) -> Index:
    layouts, squares, entries = np.zeros(len(worlds), LAYOUT), [], []
    first_shape = first_square = 0
    for k, world in enumerate(worlds):
        size = (world.high - world.low)[:2]
        side = np.clip(math.sqrt(SQUARE_SHAPES * size.prod() / (len(world.shapes) + 1)), *SQUARE_SIDES)
        side = max(side, size.max() / MAX_SQUARES)
        counts = np.ceil(size / side).astype(int)
        layouts[k] = world.low[:2], side, counts, first_square
        # Shapes beyond the bounds go in the squares at the edge.
        low, high = (
            np.clip((e[:, :2] - world.low[:2]) // side, 0, counts - 1).astype(int) for e in extents(world.shapes)
        )
        spans = high - low + 1
        shape = np.repeat(np.arange(len(low)), spans.prod(axis=1))
        nth = np.arange(len(shape)) - np.searchsorted(shape, shape)
        x, y = low[shape].T + np.divmod(nth, spans[shape, 1])
        squares.append(first_square + x * counts[1] + y)
        entries.append(np.rec.fromarrays([first_shape + shape, low[shape]], dtype=ENTRY))
        first_shape, first_square = first_shape + len(low), first_square + counts.prod()
    square = np.concatenate(squares)
    order = np.argsort(square, kind="stable")
    starts = np.searchsorted(square[order], np.arange(first_square + 1))
    shapes = np.concatenate([world.shapes for world in worlds])
    return Index(shapes, layouts, starts, np.concatenate(entries).astype(ENTRY)[order])


@inline
def _span(layout: Block, axis: int, at: Real, reach: Real) -> tuple[int, int]:
    last = layout.counts[axis] - 1
    low, high = (at - reach - layout.low[axis]) / layout.side, (at + reach - layout.low[axis]) / layout.side
    return min(max(math.floor(low), 0), last), min(max(math.floor(high), 0), last)


@inline
def nearby(index: Index, world: int, point: Vec, reach: Real, found: Array) -> int:
    """List in `found`, once each, the shapes that may be within `reach` of a point. Returns how many."""
    layout, count = index.layouts[world], 0
    (x0, x1), (y0, y1) = _span(layout, 0, point[0], reach), _span(layout, 1, point[1], reach)
    for x in range(x0, x1 + 1):
        for y in range(y0, y1 + 1):
            square = layout.first + x * layout.counts[1] + y
            for k in range(index.starts[square], index.starts[square + 1]):
                entry = index.entries[k]
                if x == max(entry.corner[0], x0) and y == max(entry.corner[1], y0):
                    found[count] = entry["shape"]
                    count += 1
    return count


@inline
def _shortlist(index: Index, world: int, point: Vec, reach: Real, found: Array, gaps: Array) -> int:
    """List the movers, and the still shapes that may be the nearest anywhere within `STRAY` of a point."""
    count, nearest, kept = nearby(index, world, point, reach + STRAY, found), least(-point[2], reach), 0
    for k in range(count):
        shape = index.shapes[found[k]]
        gaps[k] = ZERO if shape.pace else distance_to(shape, point, ZERO)
        nearest = nearest if shape.pace else least(gaps[k], nearest)
    for k in range(count):
        found[kept] = found[k]
        kept += gaps[k] < nearest + F(2) * STRAY
    return kept


@kernel
def clearances(index: Index, worlds: Array, points: Array, times: Array, radius: Real) -> Array:
    """The room between spheres and the ground or the nearest shape, each in its own world at its own time.

    It is quickest when the points of a path follow each other.
    """
    result, reach, anchor, count = np.empty(len(points), np.float32), radius + CLEARANCE_LIMIT, 0, 0
    found, gaps = np.empty(len(index.shapes), np.int32), np.empty(len(index.shapes), np.float32)
    for n in range(len(points)):
        point = vector(points[n])
        if not (n and worlds[n] == worlds[anchor] and norm(sub(point, vector(points[anchor]))) < STRAY):
            anchor, count = n, _shortlist(index, worlds[n], point, reach, found, gaps)
        distance = least(-point[2], reach)
        for k in range(count):
            distance = least(distance_to(index.shapes[found[k]], point, times[n]), distance)
        result[n] = distance - radius
    return result
