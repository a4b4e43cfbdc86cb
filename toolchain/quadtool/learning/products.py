"""Matrix products on flat arrays, for batches that lie in tiles: a tile has a row of `TILE` columns for each unit.

That is how a library would pack them, again for each product. Either product fills twelve registers with sums.
"""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import ONE, ZERO, Real
from quadtool_bridge.jit import VECTOR, inline
from quadtool_bridge.registers import Floats, deposit, fetch, filled, plus_product, total

TILE = 2 * VECTOR
U = np.uint64  # an index that Numba need not check for a minus sign

Matrix = tuple[int, int, int]  # where it begins, its rows and its columns


@inline
def _plus_scaled(sums: Floats, floats: Floats, factor: Real) -> Floats:
    return plus_product(sums, floats, filled(factor, TILE))


@inline
def bias_of(weights: Array, biases: int | None, row: int) -> Floats:
    return filled(weights.dtype.type(0) if biases is None else weights[U(biases + row)], TILE)


@inline
def multiply(weights: Array, matrix: Matrix, biases: int | None, tiles: Array, source: int, target: int) -> None:
    """Set the rows of a tile from `target` on to a matrix of the weights times those from `source` on, plus biases."""
    first, rows, depth = matrix
    for r0 in range(0, rows, 6):
        last = rows - 1  # which is repeated for any past the end
        r1, r2, r3, r4, r5 = (
            min(r0 + 1, last),
            min(r0 + 2, last),
            min(r0 + 3, last),
            min(r0 + 4, last),
            min(r0 + 5, last),
        )
        s0, s1, s2 = bias_of(weights, biases, r0), bias_of(weights, biases, r1), bias_of(weights, biases, r2)
        s3, s4, s5 = bias_of(weights, biases, r3), bias_of(weights, biases, r4), bias_of(weights, biases, r5)
        for k in range(depth):
            x, at = fetch(tiles, source + k * TILE, TILE), first + k
            s0 = _plus_scaled(s0, x, weights[U(at + r0 * depth)])
            s1 = _plus_scaled(s1, x, weights[U(at + r1 * depth)])
            s2 = _plus_scaled(s2, x, weights[U(at + r2 * depth)])
            s3 = _plus_scaled(s3, x, weights[U(at + r3 * depth)])
            s4 = _plus_scaled(s4, x, weights[U(at + r4 * depth)])
            s5 = _plus_scaled(s5, x, weights[U(at + r5 * depth)])
        for row, sums in (r0, s0), (r1, s1), (r2, s2), (r3, s3), (r4, s4), (r5, s5):
            deposit(tiles, target + row * TILE, sums)


@inline
def _three_rows(tiles: Array, at: int, rows: tuple[int, int, int]) -> Floats:
    return (
        fetch(tiles, at + rows[0] * TILE, VECTOR),
        fetch(tiles, at + rows[1] * TILE, VECTOR),
        fetch(tiles, at + rows[2] * TILE, VECTOR),
    )


@inline
def _plus_three(sums: Floats, x: Floats, y: Floats) -> Floats:
    return plus_product(sums[0], x[0], y), plus_product(sums[1], x[1], y), plus_product(sums[2], x[2], y)


@inline
def correlate(tiles: Array, span: tuple[int, int], left: int, right: int, out: Array, matrix: Matrix) -> None:
    """Fill a matrix with the products of each row from `left` on and each from `right` on, over a `span` of tiles:
    how many, and the step between them."""
    first, rows, depth = matrix
    zeros = filled(ZERO, VECTOR), filled(ZERO, VECTOR), filled(ZERO, VECTOR)
    for row in range(0, rows, 4):
        r = row, min(row + 1, rows - 1), min(row + 2, rows - 1), min(row + 3, rows - 1)
        for column in range(0, depth, 3):
            c = column, min(column + 1, depth - 1), min(column + 2, depth - 1)
            s0 = s1 = s2 = s3 = zeros
            for half in range(2 * span[0]):
                at = (half >> 1) * span[1] + (half & 1) * VECTOR
                x = _three_rows(tiles, right + at, c)
                s0 = _plus_three(s0, x, fetch(tiles, left + at + r[0] * TILE, VECTOR))
                s1 = _plus_three(s1, x, fetch(tiles, left + at + r[1] * TILE, VECTOR))
                s2 = _plus_three(s2, x, fetch(tiles, left + at + r[2] * TILE, VECTOR))
                s3 = _plus_three(s3, x, fetch(tiles, left + at + r[3] * TILE, VECTOR))
            _write_totals(out, first + r[0] * depth, c, s0)
            _write_totals(out, first + r[1] * depth, c, s1)
            _write_totals(out, first + r[2] * depth, c, s2)
            _write_totals(out, first + r[3] * depth, c, s3)


@inline
def _write_totals(out: Array, at: int, columns: tuple[int, int, int], sums: Floats) -> None:
    out[U(at + columns[0])], out[U(at + columns[1])], out[U(at + columns[2])] = (
        total(sums[0]),
        total(sums[1]),
        total(sums[2]),
    )


@inline
def row_total(tiles: Array, span: tuple[int, int], at: int) -> Real:
    sums = filled(ZERO, TILE)
    for tile in range(span[0]):
        sums = _plus_scaled(sums, fetch(tiles, at + tile * span[1], TILE), ONE)
    return total(sums)
