"""The products of wide layers, in 16-bit integers, of which x86 multiplies twice as many at a time as floats.

Each row of a matrix and each column of a tile is rounded in a unit of its own. A word holds two numbers that lie
half the depth apart. A `Room` is where that is done, for one layer of one member.
"""

import math

import numpy as np

from quadtool.learning.products import TILE, Matrix, U, bias_of, multiply
from quadtool_bridge.autonomy.lanes import Array, aligned_zeros
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F, Real
from quadtool_bridge.jit import FEATURES, VECTOR, inline
from quadtool_bridge.registers import as_floats, deposit, fetch, filled, paired, plus_product, times
from quadtool_bridge.transposing import transpose

WIDE = 128  # inputs and outputs
NORM = F(32000)  # of a rounded row or column, so that no number passes 16 bits and no sum passes 32
Room = tuple[Array, Array]  # floats and words
ROW_UNITS, COLUMN_UNITS, GATHERED = range(3)  # the parts of its floats
MATRIX, COLUMNS = range(2)  # and of its words


def is_wide(inputs: int, outputs: int) -> bool:
    return bool(FEATURES.get("avx2")) and min(inputs, outputs) >= WIDE and inputs % 2 == outputs % 2 == 0


def rooms_for(layers: tuple[int, int], width: int, batch: int) -> Room:
    """For so many members and layers, none of them past that `width`."""
    depth = max(width, batch) + TILE
    floats = aligned_zeros((*layers, 3, 2 * depth * TILE), np.dtype(np.float32))
    return floats, aligned_zeros((*layers, 2, -(-width // TILE) * depth * TILE), np.dtype(np.int32))


@inline
def _unit(sum_of_squares: Real) -> Real:
    return (math.sqrt(sum_of_squares) + F(1e-15)) / NORM  # smaller squares may have come to nothing


@inline
def _round_row(values: Array, row: int, room: Room) -> None:
    half, squares = len(values) // 2, ZERO
    for k in range(len(values)):
        squares += values[k] * values[k]
    room[0][ROW_UNITS, row] = unit = _unit(squares)
    factor = filled(ONE / unit, VECTOR)
    for k in range(0, half, VECTOR):  # the next row overwrites what goes too far
        low, high = times(fetch(values, k, VECTOR), factor), times(fetch(values, half + k, VECTOR), factor)
        deposit(room[1][MATRIX], row * half + k, paired(low, high))


@inline
def round_matrix(weights: Array, matrix: Matrix, room: Room) -> None:
    first, rows, depth = matrix
    for row in range(rows):
        _round_row(weights[first + row * depth : first + (row + 1) * depth], row, room)


@inline
def _round_columns(tiles: Array, source: int, half: int, room: Room) -> None:
    units, low_squares, high_squares = room[0][COLUMN_UNITS], filled(ZERO, TILE), filled(ZERO, TILE)
    for at in range(source, source + half * TILE, TILE):
        low, high = fetch(tiles, at, TILE), fetch(tiles, at + half * TILE, TILE)
        low_squares, high_squares = plus_product(low_squares, low, low), plus_product(high_squares, high, high)
    deposit(units, 0, plus_product(low_squares, high_squares, filled(ONE, TILE)))
    for k in range(TILE):
        units[k] = _unit(units[k])
        units[TILE + k] = ONE / units[k]
    factors = fetch(units, TILE, TILE)
    for at in range(0, half * TILE, TILE):
        low, high = fetch(tiles, source + at, TILE), fetch(tiles, source + half * TILE + at, TILE)
        deposit(room[1][COLUMNS], at, paired(times(low, factors), times(high, factors)))


@inline
def multiply_rounded(
    room: Room, weights: Array, matrix: Matrix, biases: int | None, tiles: Array, source: int, target: int
) -> None:
    """As `multiply`, with the matrix that was last rounded in this room."""
    rows, half, words = matrix[1], matrix[2] // 2, room[1][COLUMNS]
    _round_columns(tiles, source, half, room)
    multiply(room[1][MATRIX], (0, rows, half), None, words, 0, half * TILE)
    column_units = fetch(room[0][COLUMN_UNITS], 0, TILE)
    for row in range(rows):
        units = times(column_units, filled(room[0][ROW_UNITS, U(row)], TILE))
        sums = as_floats(fetch(words, (half + row) * TILE, TILE))
        deposit(tiles, target + row * TILE, plus_product(bias_of(weights, biases, row), sums, units))


@inline
def correlate_rounded(
    room: Room, tiles: Array, span: tuple[int, int], left: int, right: int, out: Array, matrix: Matrix
) -> None:
    """As `correlate`. The rows from `left` on become a matrix, and those from `right` on the columns of tiles."""
    (first, rows, depth), gathered, batch = matrix, room[0][GATHERED], span[0] * TILE
    for row in range(rows):
        for tile in range(span[0]):
            deposit(gathered, tile * TILE, fetch(tiles, left + tile * span[1] + row * TILE, TILE))
        _round_row(gathered[:batch], row, room)
    for next_column in range(0, depth, TILE):
        column = min(next_column, depth - TILE)
        for tile in range(span[0]):
            source = tiles[right + tile * span[1] + column * TILE :]
            transpose(source, TILE, TILE, TILE, gathered[tile * TILE * TILE :], TILE)
        multiply_rounded(room, out, (0, rows, batch), None, gathered, 0, batch * TILE)
        for row in range(rows):
            deposit(out, first + row * depth + column, fetch(gathered, (batch + row) * TILE, TILE))
