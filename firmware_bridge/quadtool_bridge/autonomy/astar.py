"""A* over voxels, each joined to its 26 neighbours."""

import heapq
import math
from itertools import product

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.jit import inline, kernel

MOVES = np.array([move for move in product((-1, 0, 1), repeat=3) if any(move)])
MOVE_LENGTHS = np.linalg.norm(MOVES, axis=1)


@inline
def _least_length(x: int, y: int, z: int) -> float:
    """The length of the shortest chain of moves over an offset, with nothing in the way."""
    x, y, z = abs(x), abs(y), abs(z)
    short, long = min(x, y, z), max(x, y, z)
    return long + (math.sqrt(2) - 1) * (x + y + z - short - long) + (math.sqrt(3) - math.sqrt(2)) * short


@kernel
def cheapest_path(costs: Array, start: Array, goal: Array) -> Array:
    """The voxels from `start` to `goal`, or none. A move costs its length times the cost (≥ 1) of the voxel entered."""
    nx, ny, nz = costs.shape
    spent = np.full(costs.shape, np.inf, np.float32)
    came_by = np.zeros(costs.shape, np.int8)
    closed = np.zeros(costs.shape, np.bool_)
    spent[start[0], start[1], start[2]] = 0
    frontier = [(0.0, (start[0] * ny + start[1]) * nz + start[2])]
    while frontier and not closed[goal[0], goal[1], goal[2]]:
        voxel = heapq.heappop(frontier)[1]
        x, y, z = voxel // (ny * nz), voxel // nz % ny, voxel % nz
        if closed[x, y, z]:
            continue
        closed[x, y, z] = True
        for move in range(len(MOVES)):
            i, j, k = x + MOVES[move, 0], y + MOVES[move, 1], z + MOVES[move, 2]
            if 0 <= i < nx and 0 <= j < ny and 0 <= k < nz and not closed[i, j, k]:
                cost = spent[x, y, z] + MOVE_LENGTHS[move] * costs[i, j, k]
                if cost < spent[i, j, k]:
                    spent[i, j, k], came_by[i, j, k] = cost, move
                    ahead = 1.0001 * _least_length(goal[0] - i, goal[1] - j, goal[2] - k)  # break ties toward the goal
                    heapq.heappush(frontier, (cost + ahead, (i * ny + j) * nz + k))

    x, y, z = goal[0], goal[1], goal[2]
    path = [(x, y, z)]
    if not closed[x, y, z]:
        return np.array(path)[:0]
    while spent[x, y, z] > 0:
        back = MOVES[came_by[x, y, z]]
        x, y, z = x - back[0], y - back[1], z - back[2]
        path.append((x, y, z))
    return np.array(path)[::-1]
