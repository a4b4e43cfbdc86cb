"""Newton-Euler dynamics of a quadrotor, for the lanes of a block.

Rotors are in PX4's order: front-right, rear-left (both yaw the body to the right), front-left, rear-right.
"""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, block_type, load, load4, scratch, store, store4
from quadtool_bridge.autonomy.throttle import thrust_share
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    ZERO,
    F,
    G,
    Quat,
    Real,
    Vec,
    add,
    add_scaled,
    cross,
    dot,
    down_of,
    lag_share,
    least,
    level,
    most,
    norm,
    scale,
    sub,
    turned,
)
from quadtool_bridge.jit import inline

BODY = block_type(
    # Constants, in the units of the airframe file.
    mass=1,
    inertia=3,
    lever=1,
    max_thrust=4,
    torque_ratio=1,
    curve=1,
    lag_up=1,
    lag_down=1,
    rotor_momentum=1,
    rotor_drag=1,
    linear_drag=1,
    quadratic_drag=1,
    angular_drag=1,
    battery_sag=1,
    battery_fade=1,
    endurance=1,
    wind=3,  # m/s, NED
    # State.
    gust=3,  # m/s, NED
    throttles=4,  # 0..1, as the mixer last set them
    rotor_speeds=4,  # share of full speed
    load=1,  # share of full power
    discharged=1,  # 0 full, 1 empty
    impact=1,  # m/s; the hardest touch of the ground so far
)
_STEP = block_type(speeds=4, thrusts=4, turn=3, down=3, before=2)


@inline
def _spin_rotor(body: Block, i: int, rotor: int, voltage: Real, up: Real, down: Real) -> tuple[Real, Real]:
    """Advance one rotor; return its speed and thrust at the middle of the step."""
    before = body.rotor_speeds[rotor, i]
    gap = body.throttles[rotor, i] * voltage - before
    after = before + gap * (up if gap > ZERO else down)
    body.rotor_speeds[rotor, i] = after
    speed = HALF * (before + after)
    return speed, body.max_thrust[rotor, i] * thrust_share(speed, body.curve[i])


@inline
def spin_rotors(body: Block, i: int, dt: Real) -> tuple[Quat, Quat]:
    voltage = ONE - body.battery_sag[i] * body.load[i] - body.battery_fade[i] * body.discharged[i]
    up, down = lag_share(dt, body.lag_up[i]), lag_share(dt, body.lag_down[i])
    s0, t0 = _spin_rotor(body, i, 0, voltage, up, down)
    s1, t1 = _spin_rotor(body, i, 1, voltage, up, down)
    s2, t2 = _spin_rotor(body, i, 2, voltage, up, down)
    s3, t3 = _spin_rotor(body, i, 3, voltage, up, down)
    u0, u1, u2, u3 = load4(body.throttles, i)
    power = F(0.25) * (u0 * u0 * u0 + u1 * u1 * u1 + u2 * u2 * u2 + u3 * u3 * u3)
    body.load[i] = power
    body.discharged[i] = least(body.discharged[i] + power * dt / body.endurance[i], ONE)
    return (s0, s1, s2, s3), (t0, t1, t2, t3)


@inline
def angular_acceleration(body: Block, i: int, rates: Vec, speeds: Quat, thrusts: Quat) -> Vec:
    t0, t1, t2, t3 = thrusts
    lever = body.lever[i]
    torque = lever * (t1 + t2 - t0 - t3), lever * (t0 + t2 - t1 - t3), body.torque_ratio[i] * (t0 + t1 - t2 - t3)
    ix, iy, iz = load(body.inertia, i)
    rotor_momentum = body.rotor_momentum[i] * (speeds[2] + speeds[3] - speeds[0] - speeds[1])
    momentum = ix * rates[0], iy * rates[1], iz * rates[2] + rotor_momentum
    x, y, z = add_scaled(sub(torque, cross(rates, momentum)), rates, -body.angular_drag[i])
    return x / ix, y / iy, z / iz


@inline
def acceleration_of(body: Block, i: int, velocity: Vec, down: Vec, speeds: Quat, thrusts: Quat) -> Vec:
    air = sub(add(load(body.wind, i), load(body.gust, i)), velocity)
    drag = body.linear_drag[i] + body.quadratic_drag[i] * norm(air)
    across = body.rotor_drag[i] * F(0.25) * (speeds[0] + speeds[1] + speeds[2] + speeds[3])  # but not along `down`
    lift = thrusts[0] + thrusts[1] + thrusts[2] + thrusts[3] + across * dot(air, down)
    return add_scaled((ZERO, ZERO, G), add_scaled(scale(air, drag + across), down, -lift), ONE / body.mass[i])


@inline
def _halfway(a: Quat, b: Quat, turn: Vec) -> Quat:
    k = HALF + dot(turn, turn) * F(1 / 64)  # 1 / (2 cos(θ/4)), to third order
    return (a[0] + b[0]) * k, (a[1] + b[1]) * k, (a[2] + b[2]) * k, (a[3] + b[3]) * k


@inline
def _stop_on_the_ground(body: Block, state: Block, before: Array, lanes: int) -> None:
    for i in range(lanes):
        position, velocity, attitude = load(state.position, i), load(state.velocity, i), load4(state.attitude, i)
        grounded, rates = position[2] >= ZERO, load(state.rates, i)
        body.impact[i] = most(norm(velocity) if grounded else ZERO, body.impact[i])
        store(state.position, i, (before[0, i], before[1, i], ZERO) if grounded else position)
        store(state.velocity, i, ORIGIN if grounded else velocity)
        store(state.rates, i, ORIGIN if grounded else rates)
        store4(state.attitude, i, level(attitude) if grounded else attitude)


@inline
def advance(body: Block, state: Block, lanes: int, dt: Real) -> None:
    """One step of `dt` seconds. The ground, z = 0, stops the vehicle dead and stands it level.

    Each loop is short, so that the processor can work on several vectors of lanes while it waits for one.
    """
    step, grounded = scratch(_STEP), np.int32(0)
    for i in range(lanes):
        speeds, thrusts = spin_rotors(body, i, dt)
        store4(step.speeds, i, speeds)
        store4(step.thrusts, i, thrusts)
    for i in range(lanes):
        before = load(state.rates, i)
        twist = angular_acceleration(body, i, before, load4(step.speeds, i), load4(step.thrusts, i))
        store(state.rates, i, add_scaled(before, twist, dt))
        store(step.turn, i, scale(add_scaled(before, twist, HALF * dt), dt))
    for i in range(lanes):
        was = load4(state.attitude, i)
        now = turned(was, load(step.turn, i))
        store4(state.attitude, i, now)
        store(step.down, i, down_of(_halfway(was, now, load(step.turn, i))))
    for i in range(lanes):
        position, velocity = load(state.position, i), load(state.velocity, i)
        push = acceleration_of(body, i, velocity, load(step.down, i), load4(step.speeds, i), load4(step.thrusts, i))
        step.before[0, i], step.before[1, i], _ = position
        position = add_scaled(position, add_scaled(velocity, push, HALF * dt), dt)
        store(state.velocity, i, add_scaled(velocity, push, dt))
        store(state.position, i, position)
        grounded = np.int32(grounded | (position[2] >= ZERO))
    if grounded:
        _stop_on_the_ground(body, state, step.before, lanes)
