"""Functions as polynomials, since the library's do not vectorise. They are good to a few parts in ten million."""

import math

import numpy as np

from quadtool_bridge.autonomy.vectors import ONE, TWO, F, Real, bits_of, clip, real_of
from quadtool_bridge.jit import inline

_MANTISSA, _ROOT_OF_HALF = np.int32(23), F(math.sqrt(0.5)).view(np.int32)


@inline
def exponential(x: Real) -> Real:
    """Of a number from −87 to 87."""
    power = x * F(1 / math.log(2))
    whole = np.rint(power)
    f = power - whole
    series = F(0.05550713) + f * (F(0.009675541) + f * F(0.001327647))
    series = F(1.00000007) + f * (F(0.69314697) + f * (F(0.24022120) + f * series))
    return series * real_of(np.int32(np.int32(whole) + 127) << _MANTISSA)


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
