"""Vectors and wxyz quaternions as tuples, which Numba keeps in registers.

Kernels wrap constants in `F`, because one bare float would turn the whole expression into float64.
"""

import math
from typing import Any, TypeAlias

import numpy as np

from quadtool_bridge.jit import inline

Real: TypeAlias = Any  # float32 inside kernels
Vec: TypeAlias = tuple[Real, Real, Real]
Quat: TypeAlias = tuple[Real, Real, Real, Real]

F: Any = np.float32
ZERO, HALF, ONE, TWO, TINY = F(0), F(0.5), F(1), F(2), F(1e-9)
ORIGIN = (ZERO, ZERO, ZERO)
GRAVITY = 9.80665
G = F(GRAVITY)


@inline
def add(a: Vec, b: Vec) -> Vec:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2]


@inline
def sub(a: Vec, b: Vec) -> Vec:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inline
def scale(a: Vec, k: Real) -> Vec:
    return a[0] * k, a[1] * k, a[2] * k


@inline
def add_scaled(a: Vec, b: Vec, k: Real) -> Vec:
    return a[0] + b[0] * k, a[1] + b[1] * k, a[2] + b[2] * k


@inline
def mix(a: Vec, b: Vec, share: Real) -> Vec:
    return add_scaled(a, sub(b, a), share)


@inline
def dot(a: Vec, b: Vec) -> Real:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inline
def cross(a: Vec, b: Vec) -> Vec:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inline
def norm(a: Vec) -> Real:
    return math.sqrt(dot(a, a))


@inline
def unit(a: Vec) -> Vec:
    return scale(a, ONE / (norm(a) + TINY))


@inline
def least(a: Real, b: Real) -> Real:
    return a if a < b else b


@inline
def most(a: Real, b: Real) -> Real:
    return a if a > b else b


@inline
def clip(x: Real, low: Real, high: Real) -> Real:
    return least(high, most(low, x))


@inline
def bits_of(x: Real) -> np.int32:
    """Positive floats order like their bits, and a minimum of integers vectorises."""
    return F(x).view(np.int32)


@inline
def real_of(bits: np.int32) -> Real:
    return np.int32(bits).view(np.float32)


@inline
def clip_norm(a: Vec, limit: Real) -> Vec:
    return scale(a, limit / most(norm(a), limit))


@inline
def lag_share(dt: Real, time_constant: Real) -> Real:
    """1 − exp(−dt/τ), the share of its gap that a first-order lag closes in a step, as a series that vectorises."""
    gained = dt * (dt * dt * F(1 / 6) + time_constant * (HALF * dt + time_constant))
    return gained / (gained + time_constant * time_constant * time_constant)


@inline
def to_world(q: Quat, a: Vec) -> Vec:
    axis = q[1], q[2], q[3]
    twice = scale(cross(axis, a), TWO)
    return add(add_scaled(a, twice, q[0]), cross(axis, twice))


@inline
def to_body(q: Quat, a: Vec) -> Vec:
    return to_world((-q[0], q[1], q[2], q[3]), a)


@inline
def down_of(q: Quat) -> Vec:
    """The body's z axis, in the world."""
    w, x, y, z = q
    return TWO * (x * z + w * y), TWO * (y * z - w * x), ONE - TWO * (x * x + y * y)


@inline
def normalised(q: Quat) -> Quat:
    k = ONE / math.sqrt(q[0] * q[0] + q[1] * q[1] + q[2] * q[2] + q[3] * q[3] + TINY)
    return q[0] * k, q[1] * k, q[2] * k, q[3] * k


@inline
def turned(q: Quat, angles: Vec) -> Quat:
    """`q` after a small rotation about its own axes."""
    half = scale(angles, HALF + dot(angles, angles) * F(1 / 24))  # tan(θ/2), to third order
    axis = q[1], q[2], q[3]
    x, y, z = add(add_scaled(axis, half, q[0]), cross(axis, half))
    return normalised((q[0] - dot(axis, half), x, y, z))


@inline
def level(q: Quat) -> Quat:
    """The heading of `q` alone: what is left once the tilt is undone along the shortest arc."""
    return normalised((q[0] + TINY, ZERO, ZERO, q[3]))


@inline
def heading_of(q: Quat) -> Real:
    return TWO * bearing(q[3], q[0])


def nose_heading(attitude: Any) -> float:
    """The same, for Python."""
    return 2 * math.atan2(attitude[3], attitude[0])


@inline
def wrapped(angle: Real) -> Real:
    return angle - F(2 * math.pi) * np.floor(angle * F(0.5 / math.pi) + HALF)


@inline
def compose(q: Quat, then: Quat) -> Quat:
    """`q` after a rotation about its own axes."""
    a, b = (q[1], q[2], q[3]), (then[1], then[2], then[3])
    x, y, z = add(add_scaled(scale(a, then[0]), b, q[0]), cross(a, b))
    return q[0] * then[0] - dot(a, b), x, y, z


@inline
def bearing(y: Real, x: Real) -> Real:
    """atan2 to 0.005°, as a polynomial, since the library's does not vectorise."""
    ratio = least(abs(x), abs(y)) / (most(abs(y), abs(x)) + TINY)  # in these orders, either NaN stays
    s = ratio * ratio
    angle = ratio * (F(0.9992150) + s * (F(-0.3211819) + s * (F(0.1462766) + s * F(-0.0389929))))
    angle = F(math.pi / 2) - angle if abs(y) > abs(x) else angle
    angle = F(math.pi) - angle if x < ZERO else angle
    return -angle if y < ZERO else angle
