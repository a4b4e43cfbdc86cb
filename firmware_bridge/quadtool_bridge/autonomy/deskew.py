"""Placing each point of a sweep by the pose at its own time."""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, column, quaternion, vector, write_column
from quadtool_bridge.autonomy.vectors import (
    Quat,
    Real,
    Vec,
    add,
    add_scaled,
    compose,
    norm,
    scale,
    sub,
    to_body,
    to_world,
    turned,
)
from quadtool_bridge.jit import inline, kernel


@inline
def _sensor_pose(rig: Block, states: Array, k: int, later: Real) -> tuple[Vec, Quat]:
    state = states[k]
    position = add_scaled((state[0], state[1], state[2]), (state[3], state[4], state[5]), later)
    attitude = turned((state[6], state[7], state[8], state[9]), scale((state[10], state[11], state[12]), later))
    origin = add(position, to_world(attitude, vector(rig.mount_position)))
    return origin, compose(attitude, quaternion(rig.mount_attitude))


@inline
def _nearest(ages: Array, k: int, age: Real) -> int:
    """Walking from the last answer, since points come roughly in order."""
    while k > 0 and ages[k] < age:
        k -= 1
    while k + 1 < len(ages) and abs(ages[k + 1] - age) <= abs(ages[k] - age):
        k += 1
    return k


@inline
def on_airframe(rig: Block, point: Vec) -> bool:
    """For a point in the sensor's frame."""
    return norm(add(vector(rig.mount_position), to_world(quaternion(rig.mount_attitude), point))) < rig.radius


@kernel
def count_on_airframe(rigs: Array, points: Array) -> int:
    count = 0
    for n in range(points.shape[1]):
        count += on_airframe(rigs[0], column(points, n))
    return count


@kernel
def deskewed(rigs: Array, points: Array, ages: Array, reach: Real, states: Array, state_ages: Array) -> Array:
    """The points within reach, as the sensor would have seen them at age 0. The states come oldest first."""
    rig, result, count = rigs[0], np.empty_like(points), 0
    k = _nearest(state_ages, 0, np.float32(0))
    origin, attitude = _sensor_pose(rig, states, k, state_ages[k])
    for n in range(len(ages)):
        point = column(points, n)
        if ages[n] and not on_airframe(rig, point):
            k = _nearest(state_ages, k, ages[n])
            then, facing = _sensor_pose(rig, states, k, state_ages[k] - ages[n])
            point = to_body(attitude, add(sub(then, origin), to_world(facing, point)))
        write_column(result, count, point)
        count += norm(point) < reach
    return result[:, :count].copy()


def load_deskewing(rigs: Array) -> None:
    nothing, states = np.zeros((3, 0), np.float32), np.ones((1, 13), np.float32)
    deskewed(rigs, nothing, nothing[0], np.float32(1), states, states[0, :1])
