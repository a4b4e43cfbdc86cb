"""From occupied voxels to the room in each cell of a chart, which is 2 × 2 × 2 voxels."""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, row, vector
from quadtool_bridge.autonomy.occupancy import FREE, SURVEYED, UNKNOWN
from quadtool_bridge.autonomy.vectors import add_scaled, sub
from quadtool_bridge.jit import inline, kernel


@inline
def _presume(column: Array, squares: Array, presumed: int) -> None:
    """Take what was seen occupied to go on, up and down, for `presumed` voxels or until a free one."""
    fullest = np.uint8(0)
    for k in range(len(column)):
        fullest = max(fullest, column[k])
    for k in range(len(column) if fullest > FREE else 0):
        if column[k] > FREE:
            squares[k] = 0
        if FREE < column[k] < SURVEYED:
            for step in (-1, 1):
                near = k + step
                while 0 <= near < len(column) and column[near] == UNKNOWN and abs(near - k) <= presumed:
                    squares[near], near = 0, near + step


@kernel
def _spread(squares: Array, stride: int, reach: int) -> Array:
    """One axis of a squared distance transform, over a flat array that is padded by `reach`."""
    result = squares.copy()
    for gap in range(1, reach + 1):
        shift, square = gap * stride, np.uint8(gap * gap)
        before, after, middle = squares[: -2 * shift], squares[2 * shift :], result[shift:-shift]
        for k in range(len(middle)):
            middle[k] = min(middle[k], np.uint8(np.uint8(min(before[k], after[k])) + square))
    return result


@kernel
def measure_room(cells: Array, fence: Array, first: Array, stop: Array, reach: int, presumed: int, room: Array) -> None:
    """For the cells from `first` to `stop`, the most room at any of their voxels. `room` has a border.

    Only the voxels in `fence`, a low and a high index, count.

    Room is the squared distance, in voxels, to the nearest occupied one, up to `reach` squared. `reach` is 11 at most.
    """
    nx, ny, nz = add_scaled((2 * reach, 2 * reach, 2 * reach), sub(vector(stop), vector(first)), 2)
    x0, y0, z0 = corner = add_scaled((-reach, -reach, -reach), vector(first), 2)
    squares = np.full((nx, ny, nz), np.uint8(reach * reach), np.uint8)
    low, high = max(z0, 0), min(z0 + nz, cells.shape[2])
    for x in range(max(x0, 0), min(x0 + nx, cells.shape[0])):
        for y in range(max(y0, 0), min(y0 + ny, cells.shape[1])):
            _presume(cells[x, y, low:high], squares[x - x0, y - y0, low - z0 :], presumed)
    flat, strides = squares.ravel(), (1, nz, ny * nz)
    for stride in strides:
        flat = _spread(flat, stride, reach)
    (low_x, low_y, low_z), (high_x, high_y, high_z) = sub(row(fence, 0), corner), sub(row(fence, 1), corner)
    for x in range(nx):
        for y in range(ny):
            line, inside = flat[(x * ny + y) * nz :][:nz], low_x <= x < high_x and low_y <= y < high_y
            line[: max(low_z, 0)] = line[max(high_z, 0) * inside :] = 0
    for stride in strides:
        here, ahead = flat, flat[stride:]
        flat = np.empty(len(ahead), np.uint8)
        for k in range(len(flat)):
            flat[k] = max(here[k], ahead[k])
    for x in range(stop[0] - first[0]):
        for y in range(stop[1] - first[1]):
            at = ((2 * x + reach) * ny + 2 * y + reach) * nz + reach
            for z in range(stop[2] - first[2]):
                room[1 + first[0] + x, 1 + first[1] + y, 1 + first[2] + z] = flat[at + 2 * z]
