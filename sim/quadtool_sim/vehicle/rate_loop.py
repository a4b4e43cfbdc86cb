"""A model of PX4's rate controller and its mixer with airmode off, for one lane of a block."""

import math

from quadtool_bridge.autonomy.lanes import Block, block_type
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
def _clipped(u: Quat, ceiling: Real) -> Quat:
    return clip(u[0], ZERO, ceiling), clip(u[1], ZERO, ceiling), clip(u[2], ZERO, ceiling), clip(u[3], ZERO, ceiling)


@inline
def _excess(u: Quat, signs: Quat, ceiling: Real) -> Quat:
    v = _clipped(u, ceiling)
    return (v[0] - u[0]) * signs[0], (v[1] - u[1]) * signs[1], (v[2] - u[2]) * signs[2], (v[3] - u[3]) * signs[3]


@inline
def _relief(u: Quat, signs: Quat, ceiling: Real) -> Real:
    """The shift along `signs` that best brings the throttles back into range."""
    a, b, c, d = _excess(u, signs, ceiling)
    return least(least(least(a, b), least(c, d)), ZERO) + most(most(most(a, b), most(c, d)), ZERO)


@inline
def _desaturated(u: Quat, signs: Quat, ceiling: Real) -> Quat:
    u = _shifted(u, signs, _relief(u, signs, ceiling))
    return _shifted(u, signs, HALF * _relief(u, signs, ceiling))


@inline
def _with_less_thrust(u: Quat) -> Quat:
    return _desaturated(u, COLLECTIVE, ONE) if _relief(u, COLLECTIVE, ONE) <= ZERO else u


@inline
def _mixed(roll: Real, pitch: Real, yaw: Real, throttle: Real) -> Quat:
    """Thrust gives way to roll and pitch, but is never raised for them. Yaw comes last."""
    u = _shifted(_shifted((throttle, throttle, throttle, throttle), ROLL, roll * TILT_MIX), PITCH, pitch * TILT_MIX)
    u = _desaturated(_desaturated(_with_less_thrust(u), ROLL, ONE), PITCH, ONE)
    return _with_less_thrust(_desaturated(_shifted(u, YAW, yaw), YAW, YAW_CEILING))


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
def throttles(loop: Block, state: Block, i: int, dt: Real) -> Quat:
    """Run the loop once, and return the four motor commands."""
    roll, pitch = _torque(loop, state, i, 0, dt), _torque(loop, state, i, 1, dt)
    loop.yaw_torque[i] += (_torque(loop, state, i, 2, dt) - loop.yaw_torque[i]) * dt / (dt + loop.yaw_lag[i])
    u0, u1, u2, u3 = u = _clipped(_mixed(roll, pitch, loop.yaw_torque[i], loop.setpoint[3, i]), ONE)
    loop.unallocated[0, i] = roll - (u1 + u2 - u0 - u3) * (F(0.25) / TILT_MIX)
    loop.unallocated[1, i] = pitch - (u0 + u2 - u1 - u3) * (F(0.25) / TILT_MIX)
    loop.unallocated[2, i] = loop.yaw_torque[i] - (u0 + u1 - u2 - u3) * F(0.25)
    return u
