"""Random numbers for kernels: a hash of a counter, so they vectorise and do not depend on how work is split."""

from typing import Any

import numpy as np

from quadtool_bridge.autonomy.vectors import F, Real, Vec
from quadtool_bridge.jit import inline

U: Any = np.uint32


@inline
def scrambled(counter: int) -> int:
    x = U(counter)
    x = U(U(x ^ U(x >> U(16))) * U(0x7FEB352D))
    x = U(U(x ^ U(x >> U(15))) * U(0x846CA68B))
    return U(x ^ U(x >> U(16)))


@inline
def gaussian(counter: int) -> Real:
    """Mean 0 and variance 1. The sum of four random bytes, so it never passes 3.45."""
    x = scrambled(counter)
    pairs = U(U(x & U(0x00FF00FF)) + U(U(x >> U(8)) & U(0x00FF00FF)))
    return (F(np.int32(U(pairs & U(0xFFFF)) + U(pairs >> U(16)))) - F(510)) * F(1 / 147.8)


@inline
def gaussian3(counter: int) -> Vec:
    return gaussian(counter), gaussian(counter + 1), gaussian(counter + 2)
