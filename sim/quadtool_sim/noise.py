"""Random numbers for kernels: a hash of a counter, so they vectorise and do not depend on how work is split."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from quadtool_bridge.autonomy.lanes import LANES
from quadtool_bridge.autonomy.vectors import F, Real, Vec
from quadtool_bridge.jit import inline

_WORD = ir.IntType(32)


def _scramble(builder: Any, counter: Any) -> Any:
    x = builder.trunc(counter, _WORD)
    for shift, factor in (16, 0x7FEB352D), (15, 0x846CA68B), (16, 1):
        x = builder.mul(builder.xor(x, builder.lshr(x, _WORD(shift))), _WORD(factor))
    return x


@intrinsic
def scrambled(_: Any, counter: Any) -> Any:
    """In LLVM's own terms, since Numba would widen it to 64 bits, and halve the lanes in a vector."""
    return types.uint32(types.int64), lambda _, builder, __, given: _scramble(builder, given[0])


@intrinsic
def _sum_of_random_bytes(_: Any, counter: Any) -> Any:
    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        x, alternate = _scramble(builder, given[0]), _WORD(0x00FF00FF)
        pairs = builder.add(builder.and_(x, alternate), builder.and_(builder.lshr(x, _WORD(8)), alternate))
        return builder.lshr(builder.mul(pairs, _WORD(0x10001)), _WORD(16))

    return types.int32(types.int64), build


@inline
def gaussian(counter: int) -> Real:
    """Mean 0 and variance 1. The sum of four random bytes, so it never passes 3.45."""
    return (F(_sum_of_random_bytes(counter)) - F(510)) * F(1 / 147.8)


@inline
def gaussian3(counter: int) -> Vec:
    """For a lane, whose neighbours have the counters beside its own."""
    return gaussian(counter), gaussian(counter + LANES), gaussian(counter + 2 * LANES)
