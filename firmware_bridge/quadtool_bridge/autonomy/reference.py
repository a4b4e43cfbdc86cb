"""The temporary target. The planner sets its velocity ten times a second; here it glides there at 150 Hz."""

import math

import numpy as np
from pydantic import PositiveFloat

from quadtool_bridge.autonomy.lanes import LANES, TARGET, TICK, Array, blocks, load, store
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.vectors import (
    TINY,
    ZERO,
    F,
    Real,
    add,
    add_scaled,
    clip,
    clip_norm,
    least,
    most,
    norm,
    scale,
    sub,
    wrapped,
)
from quadtool_bridge.jit import inline, kernel
from quadtool_bridge.schema import Schema

# A plan is one row: a velocity (NED), a heading, whether to head for a point instead, and that point.
VELOCITY, HEADING, HOLDS, POINT = slice(0, 3), 3, 4, slice(5, 8)
PLAN_WIDTH = 8

VELOCITY_GAIN = F(4.0)  # 1/s
ACCELERATION_SHARE = F(0.1)  # of its gap, each tick
JERK = F(20.0)  # m/s³; tilting at 2 rad/s; any faster, and the rate loop takes thrust for it
TURN_RATE = F(4.0)  # rad/s
LEASH = F(0.25)  # m that the target may stray from the vehicle; short, since the planner cannot see the gap


class Envelope(Schema):
    """How the planner may fly a vehicle."""

    radius: PositiveFloat  # m
    speed: PositiveFloat  # m/s
    acceleration: PositiveFloat  # m/s²


@inline
def stopping_speed(room: Real, acceleration: Real) -> Real:
    """A speed from which the target stops within `room`, allowing for its own lag."""
    return least(math.sqrt(F(0.8) * acceleration * most(room, ZERO)), F(1.3) * room)


@inline
def _fenced(wanted: Real, at: Real, low: Real, high: Real, acceleration: Real) -> Real:
    return clip(wanted, -stopping_speed(at - low, acceleration), stopping_speed(high - at, acceleration))


@kernel
def _glide(targets: Array, states: Array, plans: Array, fences: Array, speed: Real, limit: Real) -> None:
    for n in range(len(plans)):
        target, i, plan, low, high = targets[n // LANES], n % LANES, plans[n], fences[n, 0], fences[n, 1]
        position, velocity = load(target.position, i), load(target.velocity, i)
        wanted = plan[0], plan[1], plan[2]
        if plan[HOLDS]:
            gap = sub((plan[5], plan[6], plan[7]), position)
            wanted = scale(gap, least(stopping_speed(norm(gap), limit), speed) / (norm(gap) + TINY))
        wanted = (
            _fenced(wanted[0], position[0], low[0], high[0], limit),
            _fenced(wanted[1], position[1], low[1], high[1], limit),
            _fenced(wanted[2], position[2], low[2], high[2], limit),
        )
        push = clip_norm(scale(sub(wanted, velocity), VELOCITY_GAIN), limit)
        acceleration = load(target.acceleration, i)
        acceleration = add(acceleration, clip_norm(scale(sub(push, acceleration), ACCELERATION_SHARE), JERK * TICK))
        velocity = add_scaled(velocity, acceleration, TICK)
        vehicle = load(states[n // LANES].position, i)
        store(target.position, i, add(vehicle, clip_norm(sub(add_scaled(position, velocity, TICK), vehicle), LEASH)))
        store(target.velocity, i, velocity)
        store(target.acceleration, i, acceleration)
        turn = clip(wrapped(plan[HEADING] - target.heading[i]), -TURN_RATE * TICK, TURN_RATE * TICK)
        target.heading[i] = wrapped(target.heading[i] + turn)


class Reference:
    """The targets of `count` vehicles. Write a row of `plans` to adopt a plan."""

    def __init__(self, envelope: Envelope, count: int = 1) -> None:
        self._envelope, self._limits = envelope, (F(envelope.speed), F(envelope.acceleration))
        self.targets = blocks(TARGET, count)
        self.plans = np.zeros((count, PLAN_WIDTH), np.float32)
        self.fences = np.zeros((count, 2, 3), np.float32)

    def reset(self, vehicle: int, errand: Errand, heading: float) -> None:
        """Stand at the errand's start."""
        self.fences[vehicle] = errand.fence(self._envelope.radius)
        self.plans[vehicle] = 0, 0, 0, heading, 1, *errand.start
        for name, value in ("position", errand.start), ("velocity", 0), ("acceleration", 0), ("heading", heading):
            self.targets[name][vehicle // LANES, ..., vehicle % LANES] = value

    def step(self, states: Array) -> Array:
        _glide(self.targets, states, self.plans, self.fences, *self._limits)
        return self.targets
