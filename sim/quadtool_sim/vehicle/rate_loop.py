"""A model of PX4's rate controller and its mixer with airmode off, for the lanes of a block."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, block_type, load4, store, store4
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, Quat, Real, clip, least, most
from quadtool_bridge.jit import inline

RATE_LOOP = block_type(
    p=3,
    i=3,
    d=3,
    yaw_lag=1,  # s
    setpoint=4,  # body rates in rad/s, then throttle
    rates=3,  # rad/s, low-passed
    acceleration=3,  # rad/s², low-passed
    integral=3,
    yaw_torque=1,  # low-passed
    unallocated=3,  # the torque that saturation kept the mixer from giving
)

GYRO_LAG = F(math.sqrt(2) / (2 * math.pi * 40))  # the delay of IMU_GYRO_CUTOFF's second-order filter
DERIVATIVE_LAG = F(1 / (2 * math.pi * 30))  # IMU_DGYRO_CUTOFF
INTEGRAL_LIMIT = F(0.3)
INTEGRAL_FADE = F(math.radians(400))  # rad/s of error at which integration stops
YAW_CEILING = F(1.15)  # yaw may take 15 % of the thrust
TILT_MIX = F(math.sqrt(0.5))

COLLECTIVE = ONE, ONE, ONE, ONE
ROLL = -ONE, ONE, ONE, -ONE
PITCH = ONE, -ONE, ONE, -ONE
YAW = ONE, ONE, -ONE, -ONE


@inline
def _shifted(u: Quat, signs: Quat, amount: Real) -> Quat:
    return u[0] + signs[0] * amount, u[1] + signs[1] * amount, u[2] + signs[2] * amount, u[3] + signs[3] * amount


@inline
def _relief(low: Real, high: Real) -> Real:
    """The shift that best meets a least and a greatest, which may conflict."""
    return most(low, ZERO) + least(high, ZERO)


@inline
def _saturates(u: Quat) -> np.int32:
    return np.int32(
        (least(least(u[0], u[1]), least(u[2], u[3])) < ZERO) | (most(most(u[0], u[1]), most(u[2], u[3])) > ONE)
    )


@inline
def _desaturate(throttles: Array, lanes: int, signs: Quat, ceiling: Real, only_down: bool) -> None:
    """Shift the throttles along `signs`, to bring them back between 0 and `ceiling`. PX4 does so in two goes."""
    half = HALF * ceiling
    for i in range(lanes):
        u = load4(throttles, i)
        a, b, c, d = (
            (u[0] - half) * signs[0],
            (u[1] - half) * signs[1],
            (u[2] - half) * signs[2],
            (u[3] - half) * signs[3],
        )
        low, high = -half - least(least(a, b), least(c, d)), half - most(most(a, b), most(c, d))
        first = _relief(low, high)
        shift = first + HALF * _relief(low - first, high - first)
        store4(throttles, i, _shifted(u, signs, ZERO if only_down & (first > ZERO) else shift))


@inline
def _torque(loop: Block, state: Block, i: int, axis: int, dt: Real) -> Real:
    change = (state.rates[axis, i] - loop.rates[axis, i]) * (dt / (dt + GYRO_LAG))
    loop.rates[axis, i] += change
    loop.acceleration[axis, i] += (change / dt - loop.acceleration[axis, i]) * (dt / (dt + DERIVATIVE_LAG))
    error = loop.setpoint[axis, i] - loop.rates[axis, i]
    integral = loop.integral[axis, i]
    fade = most(ONE - (error / INTEGRAL_FADE) * (error / INTEGRAL_FADE), ZERO)
    frozen = (error * loop.unallocated[axis, i] > F(1e-4)) | (state.position[2, i] >= ZERO)
    growth = loop.i[axis, i] * fade * error * dt
    loop.integral[axis, i] = clip(integral + (ZERO if frozen else growth), -INTEGRAL_LIMIT, INTEGRAL_LIMIT)
    return loop.p[axis, i] * error + integral - loop.d[axis, i] * loop.acceleration[axis, i]


@inline
def set_throttles(loop: Block, state: Block, throttles: Array, lanes: int, dt: Real) -> None:
    """Run the loop once. Thrust gives way to roll and pitch, but is never raised for them. Yaw comes last."""
    saturated = np.int32(0)
    for i in range(lanes):
        roll, pitch = _torque(loop, state, i, 0, dt), _torque(loop, state, i, 1, dt)
        loop.yaw_torque[i] += (_torque(loop, state, i, 2, dt) - loop.yaw_torque[i]) * dt / (dt + loop.yaw_lag[i])
        store(loop.unallocated, i, (roll, pitch, loop.yaw_torque[i]))
        lift = loop.setpoint[3, i]
        u = _shifted(_shifted((lift, lift, lift, lift), ROLL, roll * TILT_MIX), PITCH, pitch * TILT_MIX)
        store4(throttles, i, u)
        saturated = np.int32(saturated | _saturates(u))
    if saturated:
        _desaturate(throttles, lanes, COLLECTIVE, ONE, True)
        _desaturate(throttles, lanes, ROLL, ONE, False)
        _desaturate(throttles, lanes, PITCH, ONE, False)
    for i in range(lanes):
        u = _shifted(load4(throttles, i), YAW, loop.yaw_torque[i])
        store4(throttles, i, u)
        saturated = np.int32(saturated | _saturates(u))
    if saturated:
        _desaturate(throttles, lanes, YAW, YAW_CEILING, False)
        _desaturate(throttles, lanes, COLLECTIVE, ONE, True)
    for i in range(lanes):
        u0, u1, u2, u3 = load4(throttles, i)
        u0, u1, u2, u3 = clip(u0, ZERO, ONE), clip(u1, ZERO, ONE), clip(u2, ZERO, ONE), clip(u3, ZERO, ONE)
        store4(throttles, i, (u0, u1, u2, u3))
        loop.unallocated[0, i] -= (u1 + u2 - u0 - u3) * (F(0.25) / TILT_MIX)
        loop.unallocated[1, i] -= (u0 + u2 - u1 - u3) * (F(0.25) / TILT_MIX)
        loop.unallocated[2, i] -= (u0 + u1 - u2 - u3) * F(0.25)
