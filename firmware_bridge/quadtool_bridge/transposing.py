"""Transposing matrices of float32 in a kernel, four rows and four columns at a time. Places are not checked."""

from typing import Any

from numpy.typing import NDArray

from quadtool_bridge.jit import inline
from quadtool_bridge.registers import deposit, fetch, zipped


@inline
def transpose(source: NDArray[Any], down: int, rows: int, columns: int, target: NDArray[Any], across: int) -> None:
    """`down` and `across` are the floats from one row to the next, in the source and in the target."""
    for row in range(0, rows & -4, 4):
        for column in range(0, columns & -4, 4):
            at, to = row * down + column, column * across + row
            even = zipped(fetch(source, at, 4), fetch(source, at + 2 * down, 4))
            odd = zipped(fetch(source, at + down, 4), fetch(source, at + 3 * down, 4))
            (a, b), (c, d) = zipped(even[0], odd[0]), zipped(even[1], odd[1])
            deposit(target, to, a)
            deposit(target, to + across, b)
            deposit(target, to + 2 * across, c)
            deposit(target, to + 3 * across, d)
    for row in range(0 if columns & 3 else rows & -4, rows):
        for column in range(columns & -4 if row < rows & -4 else 0, columns):
            deposit(target, column * across + row, fetch(source, row * down + column, 1))
