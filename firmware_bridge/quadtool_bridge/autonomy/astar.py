"""A* over cells, each joined to its 26 neighbours."""

import heapq
import math
from itertools import product

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F, Real
from quadtool_bridge.jit import inline, kernel

CLIMB = 1.6  # a metre up or down counts as so many along, since the sensor sees little there
MOVES = np.array([move for move in product((-1, 0, 1), repeat=3) if any(move)])
MOVE_LENGTHS = np.linalg.norm(MOVES * [1, 1, CLIMB], axis=1).astype(np.float32)
NOWHERE = np.full(3, -1)  # as a goal: search everywhere


@inline
def _least_length(x: int, y: int, z: int) -> Real:
    """The length of the shortest chain of moves over an offset, with nothing in the way."""
    diagonal, straight, z = min(abs(x), abs(y)), abs(abs(x) - abs(y)), abs(z)
    on_diagonals = min(z, diagonal)
    on_straights = min(z - on_diagonals, straight)
    return (
        F(straight)
        + F(math.sqrt(2)) * F(diagonal)
        + F(math.sqrt(2 + CLIMB**2) - math.sqrt(2)) * F(on_diagonals)
        + F(math.sqrt(1 + CLIMB**2) - 1) * F(on_straights)
        + F(CLIMB) * F(z - on_diagonals - on_straights)
    )


@kernel
def search(kinds: Array, costs: Array, start: Array, goal: Array, limit: float) -> tuple[Array, Array]:
    """The least cost to each cell that was reached, and the move that entered it. It stops past a cost of `limit`.

    A move costs its length times `costs[kind]` of the cell entered, which is 1 or more. The outermost cells must cost
    infinity. No level diagonal passes between two closed cells, since that would be through a thin wall.
    """
    _, ny, nz = kinds.shape
    flat, strides = kinds.ravel(), (MOVES[:, 0] * ny + MOVES[:, 1]) * nz + MOVES[:, 2]
    spent, came_by = np.full(len(flat), np.inf, np.float32), np.zeros(len(flat), np.int8)
    first, last = (start[0] * ny + start[1]) * nz + start[2], (goal[0] * ny + goal[1]) * nz + goal[2]
    north, east = F(goal[0] - start[0]), F(goal[1] - start[1])
    guided, straying = F(goal[0] >= 0), F(2e-4) / (F(1) + math.hypot(north, east))
    spent[first], frontier = 0, [first]  # a key is the bits of an estimate, and then a cell
    while frontier:
        cell = heapq.heappop(frontier) & 0xFFFFFFFF
        if cell == last or spent[cell] > limit:
            break
        if came_by[cell] < 0:
            continue
        came_by[cell] = ~came_by[cell]  # closed
        x, y, z, so_far = cell // (ny * nz), cell // nz % ny, cell % nz, spent[cell]
        for move in range(len(MOVES)):
            near = np.uint64(cell + strides[move])
            cost = so_far + MOVE_LENGTHS[move] * costs[flat[near]]
            if cost < spent[near] and came_by[near] >= 0:
                beside = flat[cell + MOVES[move, 0] * ny * nz], flat[cell + MOVES[move, 1] * nz]
                if MOVES[move, 0] and MOVES[move, 1] and min(costs[beside[0]], costs[beside[1]]) == np.inf:
                    continue
                spent[near], came_by[near] = cost, move
                i, j, k = goal[0] - x - MOVES[move, 0], goal[1] - y - MOVES[move, 1], goal[2] - z - MOVES[move, 2]
                # Ties go toward the goal, and toward the straight line to it.
                ahead = F(1.0003) * _least_length(i, j, k) + straying * abs(F(i) * east - F(j) * north)
                heapq.heappush(frontier, np.int64(F(cost + guided * ahead).view(np.int32)) << 32 | np.int64(near))
    return spent.reshape(kinds.shape), came_by.reshape(kinds.shape)


@kernel
def _walk_back(spent: Array, came_by: Array, end: Array, path: Array) -> int:
    """Count the cells from `end` to the start, and fill `path` from its last row up with as many as fit."""
    x, y, z, count = end[0], end[1], end[2], 0
    while True:
        count += 1
        if count <= len(path):
            path[-count, 0], path[-count, 1], path[-count, 2] = x, y, z
        if spent[x, y, z] == 0:
            return count
        move = max(came_by[x, y, z], ~came_by[x, y, z])
        x, y, z = x - MOVES[move, 0], y - MOVES[move, 1], z - MOVES[move, 2]


def path_to(spent: Array, came_by: Array, end: Array) -> Array:
    """The cells from a search's start to `end`; none if it was not reached."""
    path = np.empty((0, 3), np.int64)
    if spent[tuple(end)] < np.inf:
        path = np.empty((_walk_back(spent, came_by, end, path), 3), np.int64)
        _walk_back(spent, came_by, end, path)
    return path
