"""Vehicles in blocks.

A block is a NumPy record whose every field ends in an axis of `LANES` vehicles. The offsets are then known when a
kernel is compiled, so a loop over the lanes becomes vector instructions. One vehicle is a block with one lane in use.
"""

import math
from typing import Any, TypeAlias

import numpy as np
from numba.extending import intrinsic
from numpy.typing import ArrayLike, NDArray

from quadtool_bridge.autonomy.vectors import Quat, Vec
from quadtool_bridge.jit import VECTOR, inline
from quadtool_bridge.transposing import transpose

Array: TypeAlias = NDArray[Any]
Block: TypeAlias = Any  # one record of an array of blocks

LANES = 64
CACHE_LINE = 16  # floats
CONTROL_HZ = 150
PLAN_HZ = 10
TICKS_PER_PLAN = CONTROL_HZ // PLAN_HZ
TICK = np.float32(1 / CONTROL_HZ)


def block_type(**widths: int) -> np.dtype:
    """A record of float32 fields, each with its given number of components."""
    return np.dtype([(name, np.float32, (n, LANES) if n > 1 else (LANES,)) for name, n in widths.items()])


STATE = block_type(
    position=3,  # m, NED
    velocity=3,  # m/s, NED
    attitude=4,  # wxyz, FRD to NED
    rates=3,  # rad/s, FRD
)
TARGET = block_type(
    position=3,  # m, NED
    velocity=3,  # m/s, NED
    acceleration=3,  # m/s², NED
    heading=1,  # rad, from north toward east
)
COMMAND = block_type(
    rates=3,  # rad/s, FRD
    thrust=1,  # m/s², collective thrust over the airframe's nominal mass
)


def aligned_zeros(shape: tuple[int, ...], dtype: np.dtype) -> Array:
    """They begin a cache line, so that no vector straddles two."""
    memory = np.zeros(math.prod(shape) * dtype.itemsize + 4 * CACHE_LINE, np.uint8)
    return np.ndarray(shape, dtype, memory.data, -memory.ctypes.data % (4 * CACHE_LINE))


def blocks(dtype: np.dtype, count: int) -> Array:
    """Zeroed blocks with room for `count` vehicles."""
    return aligned_zeros((-(-count // LANES),), dtype)


@intrinsic
def scratch(_: Any, dtype: Any) -> Any:
    """An uninitialised block on the stack of the kernel that asks for it, which must not return it."""

    def allocate(context: Any, builder: Any, *_: Any) -> Any:
        with builder.goto_entry_block():
            block = builder.alloca(context.get_data_type(dtype.dtype))
        block.align = 4 * CACHE_LINE
        return block

    return dtype.dtype(dtype), allocate


@inline
def lanes_in(block: int, count: int) -> int:
    """How many lanes of a block to work on, for `count` vehicles in all. Whole vectors need no loop for a remainder."""
    return min(max(count - block * LANES + VECTOR - 1, 0), LANES) & -VECTOR


@inline
def to_rows(field: Array, rows: Array, block: int) -> None:
    """Copy a field of a block to the start of its vehicles' rows."""
    own = rows[block * LANES : (block + 1) * LANES]
    transpose(field, LANES, len(field), len(own), own, own.strides[0] // 4)


@inline
def from_rows(field: Array, rows: Array, block: int) -> None:
    """Fill a block's field from its vehicles' rows. Lanes with no vehicle get zeros."""
    own = rows[block * LANES : (block + 1) * LANES]
    transpose(own, own.strides[0] // 4, len(own), len(field), field, LANES)
    for k in range(len(field)):
        for i in range(len(own), lanes_in(block, len(rows))):
            field[k, i] = 0


def columns(array: Array) -> Array:
    """A view of any blocks as (block, component, lane), with the fields one after another."""
    return array.view(np.float32).reshape(len(array), -1, LANES)


def only_lane(array: Array) -> Array:
    """A flat view of all the fields of the first vehicle."""
    return columns(array)[0, :, 0]


def get(field: Array, count: int) -> Array:
    """A field of some blocks, copied out as one row for each vehicle."""
    return np.array(field.swapaxes(1, -1), order="C").reshape(-1, *field.shape[1:-1])[:count]


def put(field: Array, rows: ArrayLike, vehicles: Array | None = None) -> None:
    """Write one row for each of `vehicles` (by default the first ones) into a field of some blocks."""
    vehicles = np.arange(len(np.asarray(rows))) if vehicles is None else vehicles
    field[vehicles // LANES, ..., vehicles % LANES] = rows


@inline
def vector(values: Array) -> Vec:
    return values[0], values[1], values[2]


@inline
def row(rows: Array, k: int) -> Vec:
    return rows[k, 0], rows[k, 1], rows[k, 2]


@inline
def write(values: Array, at: int, a: Vec) -> None:
    values[at], values[at + 1], values[at + 2] = a


@inline
def load(field: Array, lane: int) -> Vec:
    return field[0, lane], field[1, lane], field[2, lane]


@inline
def store(field: Array, lane: int, a: Vec) -> None:
    field[0, lane], field[1, lane], field[2, lane] = a


@inline
def load4(field: Array, lane: int) -> Quat:
    return field[0, lane], field[1, lane], field[2, lane], field[3, lane]


@inline
def store4(field: Array, lane: int, q: Quat) -> None:
    field[0, lane], field[1, lane], field[2, lane], field[3, lane] = q


@inline
def quaternion(values: Array) -> Quat:
    return values[0], values[1], values[2], values[3]


@inline
def write4(values: Array, q: Quat) -> None:
    values[0], values[1], values[2], values[3] = q


column, write_column = load, store  # of (3, n) points
