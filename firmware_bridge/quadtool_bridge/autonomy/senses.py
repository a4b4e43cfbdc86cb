"""Taking in a scan: its depth image, the movers and the still surfaces."""

import numpy as np

from quadtool_bridge.autonomy.depth import develop
from quadtool_bridge.autonomy.foresight import foresee
from quadtool_bridge.autonomy.lanes import LANES, Array, load, load4, quaternion, vector, write, write4
from quadtool_bridge.autonomy.movers import follow
from quadtool_bridge.autonomy.sight import next_image
from quadtool_bridge.autonomy.surfaces import renew
from quadtool_bridge.autonomy.vectors import (
    ONE,
    F,
    Real,
    add,
    add_scaled,
    clip_norm,
    compose,
    scale,
    sub,
    to_world,
    turned,
)
from quadtool_bridge.jit import kernel

TRUST = F(0.8)  # in the foreseen velocity over the estimate: the vehicle makes up what it lags behind its target


@kernel
def take_in(rigs: Array, progress: Array, states: Array, lane: int, scan: Array, time: float, lag: Real) -> None:
    """For the first of `progress`. The state is `lag` seconds older than the scan, which matters in a turn."""
    rig, flight, state, i = rigs[0], progress[0], states[lane // LANES], lane % LANES
    glide, acceleration = foresee(rig, flight, vector(flight.command), ONE, np.empty((2, 3), np.float32))
    velocity = load(state.velocity, i)
    write(flight.glide[0], 0, add(velocity, clip_norm(scale(sub(glide, velocity), TRUST), F(0.6))))
    write(flight.glide[1], 0, acceleration)
    write(flight.last_command, 0, vector(flight.command))
    position = add_scaled(load(state.position, i), velocity, lag)
    attitude = turned(load4(state.attitude, i), scale(load(state.rates, i), lag))
    write(flight.position, 0, position)
    write(flight.velocity, 0, velocity)
    write4(flight.attitude, attitude)
    origin = add(position, to_world(attitude, vector(rig.mount_position)))
    image = next_image(flight.sight, time, origin, compose(attitude, quaternion(rig.mount_attitude)))
    develop(flight.sight.lens, scan, flight.floor, position, rig.radius, image, flight.hits)
    follow(flight.movers, flight.sight, flight.hits)
    renew(flight.surfaces, flight.sight.lens, image, flight.hits)
