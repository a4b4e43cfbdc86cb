"""The planner around its network: observing, and the plan that an action stands for."""

import math

import numpy as np

from quadtool_bridge.autonomy.grid import (
    AGE,
    MEMORY_STEPS,
)
from quadtool_bridge.autonomy.lanes import Array, row, vector, write
from quadtool_bridge.autonomy.perception import FEATURE_COUNT, PROGRESS, last_attitude, observe
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, PLAN_WIDTH, Envelope, stopping_speed
from quadtool_bridge.autonomy.route import Route
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import (
    ONE,
    ORIGIN,
    ZERO,
    F,
    Real,
    add_scaled,
    clip,
    clip_norm,
    heading_of,
    least,
    level,
    most,
    scale,
    to_world,
    unit,
)
from quadtool_bridge.jit import kernel

ACTIONS = (
    ("forward", 1, "−1 is −0.25 × top speed, 1 is 1.05 ×", "level"),
    ("right", 1, "0.7 × top speed", "level"),
    ("down", 1, "0.35 × top speed", "level"),
)
ACTION_COUNT = 3
BLIND_SPEED = F(0.15)  # share of the top speed by which the speed to the side may exceed the speed forward


@kernel
def _plan(progresses: Array, actions: Array, speed: Real, acceleration: Real, plans: Array) -> None:
    for n in range(len(actions)):
        progress, plan = progresses[n], plans[n]
        forward, right, down = row(actions, n)
        write(progress.last_action, 0, (forward, right, down))
        attitude = last_attitude(progress)
        forward = F(0.4) + F(0.65) * forward
        sideways = BLIND_SPEED + most(forward, ZERO)  # it must not dash where the sensor has yet to look
        wanted = scale((forward, clip(F(0.7) * right, -sideways, sideways), F(0.35) * down), speed)
        limit = least(speed, F(0.4) + stopping_speed(progress.remaining, acceleration))
        velocity = to_world(level(attitude), scale(clip_norm(wanted, speed), limit / speed))
        # The sensor looks between the opening and where the vehicle is going.
        look = add_scaled(vector(progress.opening), velocity, F(0.7) / speed)
        if not progress.under_way:
            velocity, look = ORIGIN, unit(to_world(level(attitude), vector(progress.ahead)))
        write(plan, 0, velocity)
        turns = not progress.under_way or (progress.remaining > ONE and look[0] ** 2 + look[1] ** 2 > F(0.05))
        plan[HEADING] = math.atan2(look[1], look[0]) if turns else heading_of(attitude)
        plan[HOLDS] = progress.arrived or (progress.under_way and progress.approaching)
        write(plan, HOLDS + 1, row(progress.corners, progress.corner_count - 1))


class Planner:
    """The planners of `count` vehicles. Each step is one `observe` and one `plan`."""

    def __init__(self, envelope: Envelope, sensor: Sensor, count: int = 1) -> None:
        self._limits = F(envelope.speed), F(envelope.acceleration)
        # A little inside the true view, so that a point at its very edge is not forgotten unseen.
        view = F(math.cos(math.radians(sensor.width / 2 - 2))), F(math.sin(math.radians(sensor.height / 2 - 2)))
        self._settings = view, F(envelope.radius), F(envelope.speed)
        self.progress = np.zeros(count, PROGRESS)
        self.features = np.zeros((count, FEATURE_COUNT), np.float32)
        self.plans = np.zeros((count, PLAN_WIDTH), np.float32)

    def reset(self, vehicle: int, route: Route) -> None:
        self.progress[vehicle] = 0
        progress = self.progress[vehicle]
        progress["corners"][: len(route.corners)], progress["corner_count"] = route.corners, len(route.corners)
        progress["bounds"] = route.low, route.high
        progress["remembered"][AGE] = progress["trail"][AGE] = MEMORY_STEPS

    def observe(self, states: Array, scans: Array, first: int = 0) -> Array:
        """Take in scans, (vehicle, 3, point) in FRD, for the vehicles from `first` on."""
        observe(first, first + len(scans), scans, self.progress, states, *self._settings, self.features)
        return self.features

    def plan(self, actions: Array) -> Array:
        _plan(self.progress, actions, *self._limits, self.plans)
        return self.plans
