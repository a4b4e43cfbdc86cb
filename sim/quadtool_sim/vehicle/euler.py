"""Roll, pitch and yaw, in which both papers write their states, and the KPPO paper's integrator."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, load, load4, quaternion, store, store4, write
from quadtool_bridge.autonomy.vectors import HALF, ONE, TWO, ZERO, Quat, Real, Vec, add_scaled, clip, compose, down_of
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.vehicle.body import acceleration_of, angular_acceleration, spin_rotors


@inline
def angles_of(q: Quat) -> Vec:
    w, x, y, z = q
    return (
        math.atan2(TWO * (w * x + y * z), ONE - TWO * (x * x + y * y)),
        math.asin(clip(TWO * (w * y - x * z), -ONE, ONE)),
        math.atan2(TWO * (w * z + x * y), ONE - TWO * (y * y + z * z)),
    )


@inline
def attitude_of(angles: Vec) -> Quat:
    roll, pitch, yaw = HALF * angles[0], HALF * angles[1], HALF * angles[2]
    pitched = compose((math.cos(yaw), ZERO, ZERO, math.sin(yaw)), (math.cos(pitch), ZERO, math.sin(pitch), ZERO))
    return compose(pitched, (math.cos(roll), math.sin(roll), ZERO, ZERO))


@kernel
def angles_in(attitudes: Array) -> Array:
    angles = np.empty((len(attitudes), 3), np.float32)
    for n in range(len(angles)):
        write(angles[n], 0, angles_of(quaternion(attitudes[n])))
    return angles


@inline
def _moved(place: Vec, pace: Vec, change: Vec, dt: Real) -> Vec:
    return add_scaled(add_scaled(place, pace, dt), change, HALF * dt * dt)


@inline
def advance_as_printed(body: Block, state: Block, i: int, dt: Real) -> None:
    """One explicit step with the forces of `advance`. It takes body rates for the rates of the angles."""
    speeds, thrusts = spin_rotors(body, i, dt)
    rates, velocity, attitude = load(state.rates, i), load(state.velocity, i), load4(state.attitude, i)
    push = acceleration_of(body, i, velocity, down_of(attitude), speeds, thrusts)
    twist = angular_acceleration(body, i, rates, speeds, thrusts)
    store(state.position, i, _moved(load(state.position, i), velocity, push, dt))
    store(state.velocity, i, add_scaled(velocity, push, dt))
    store4(state.attitude, i, attitude_of(_moved(angles_of(attitude), rates, twist, dt)))
    store(state.rates, i, add_scaled(rates, twist, dt))
