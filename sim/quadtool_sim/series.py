"""Functions as polynomials, since the library's do not vectorise. They are good to a few parts in ten million."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from quadtool_bridge.autonomy.vectors import ONE, TWO, F, Real, bits_of, clip, real_of
from quadtool_bridge.jit import inline

_MANTISSA, _ROOT_OF_HALF = np.int32(23), F(math.sqrt(0.5)).view(np.int32)
_POWER_OF_TWO = 0.001327647, 0.009675541, 0.05550713, 0.24022120, 0.69314697, 1.00000007  # from −½ to ½


@intrinsic
def exponential(_: Any, x: Any) -> Any:
    """Of a number from −87 to 87. In LLVM's own terms, so that it takes a vector of `registers` too."""

    def build(_: Any, builder: Any, __: Any, given: Any) -> Any:
        real, word, name = given[0].type, ir.IntType(32), "llvm.rint.f32"
        if isinstance(real, ir.VectorType):
            word, name = ir.VectorType(word, real.count), f"llvm.rint.v{real.count}f32"
        power = builder.fmul(given[0], real(1 / math.log(2)))
        whole = builder.call(get_or_insert_function(builder.module, ir.FunctionType(real, [real]), name), [power])
        rest, series = builder.fsub(power, whole), real(_POWER_OF_TWO[0])
        for coefficient in _POWER_OF_TWO[1:]:
            series = builder.fadd(real(coefficient), builder.fmul(rest, series))
        twos = builder.shl(builder.add(builder.fptosi(whole, word), word(127)), word(int(_MANTISSA)))
        return builder.fmul(series, builder.bitcast(twos, real))

    kind = types.float32 if isinstance(x, types.Number) else x
    return kind(kind), build


@inline
def tanh(x: Real) -> Real:
    return ONE - TWO / (ONE + exponential(clip(TWO * x, F(-30), F(30))))


@inline
def logarithm(x: Real) -> Real:
    """Of a positive number."""
    twos = np.int32(np.int32(bits_of(x) - _ROOT_OF_HALF) >> _MANTISSA)
    rest = real_of(bits_of(x) - (twos << _MANTISSA))
    s = (rest - ONE) / (rest + ONE)
    return F(twos) * F(math.log(2)) + s * (TWO + s * s * (F(2 / 3) + s * s * (F(2 / 5) + s * s * F(2 / 7))))
