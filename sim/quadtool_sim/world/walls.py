"""Random walls with ways through them: mazes of rooms, and hurdles across a hall."""

import numpy as np
from numpy.random import Generator

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.world.shapes import BOX, make_shapes

THICKNESS = 0.2  # m


def wall(axis: int, at: float, span: tuple[float, float], height: float, hole: Array | None = None) -> Array:
    """Across an axis. `hole` is the low and the high corner of an opening, each as a place along it and an altitude."""
    (left, bottom), (right, top) = np.array([[span[1], 0], [span[1], 0]]) if hole is None else hole
    parts = np.array(
        [(span[0], left, 0, height), (right, span[1], 0, height), (left, right, 0, bottom), (left, right, top, height)]
    )
    start, end, low, high = parts[(parts[:, 1] > parts[:, 0]) & (parts[:, 3] > parts[:, 2])].T
    centres = np.column_stack([np.full(len(start), at), (start + end) / 2, -(low + high) / 2])
    sizes = np.column_stack([np.full(len(start), THICKNESS), end - start, high - low])
    order = [axis, 1 - axis, 2]
    return make_shapes(BOX, centres[:, order], sizes[:, order])


def _opening(rng: Generator, span: tuple[float, float], height: float, windows: float) -> Array:
    width = rng.uniform(1.6, 2.4)
    left, tall = rng.uniform(span[0] + 0.4, span[1] - width - 0.4), rng.uniform(1.6, 2.2)
    sill = rng.uniform(0.5, height - tall - 0.3)
    bottom, top = (sill, sill + tall) if rng.random() < windows else (0, rng.uniform(2.6, 2 * height))
    return np.array([[left, bottom], [left + width, min(top, height)]])


def maze(rng: Generator, counts: tuple[int, int], side: float, height: float) -> Array:
    """Rooms that a random walk has joined by doors and windows, so that many lead nowhere."""
    at, seen, joined = (0, 0), {(0, 0)}, set()
    while len(seen) < counts[0] * counts[1]:
        step = np.clip(np.add(at, [(1, 0), (-1, 0), (0, 1), (0, -1)][rng.integers(4)]), 0, np.subtract(counts, 1))
        if (room := (int(step[0]), int(step[1]))) not in seen:
            joined.add((max(at, room), int(at[0] == room[0])))
        at, seen = room, seen | {room}
    walls = []
    for room in sorted(seen):
        for axis in (0, 1):
            if room[axis]:
                span = side * room[1 - axis], side * (room[1 - axis] + 1)
                hole = _opening(rng, span, height, 0.2) if (room, axis) in joined else None
                walls.append(wall(axis, side * room[axis], span, height, hole))
    return np.concatenate(walls)


def hurdles(rng: Generator, size: Array) -> Array:
    """Walls from side to side, each to be passed over, under or through a window."""
    walls, span = [], (0, size[1])
    for at in np.arange(9, size[0] - 8, rng.uniform(7, 10)):
        gap = rng.uniform(1.7, 3)
        over, under = [[0, size[2] - gap], [size[1], size[2]]], [[0, 0], [size[1], gap]]
        hole = [np.array(over), np.array(under), _opening(rng, span, size[2], 1)][rng.integers(3)]
        walls.append(wall(0, at, span, size[2], hole))
    return np.concatenate(walls)
