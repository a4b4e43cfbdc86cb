"""The planner around its network: observing, and the plan that an action stands for."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import PLAN_HZ, Array, quaternion, row, vector, write
from quadtool_bridge.autonomy.limits import speed_limit, within_sight
from quadtool_bridge.autonomy.perception import FEATURE_COUNT, observe
from quadtool_bridge.autonomy.progress import blank_progress, rig_for
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, PLAN_WIDTH, Envelope, stopping_speed
from quadtool_bridge.autonomy.route import MAX_CORNERS, Errand
from quadtool_bridge.autonomy.scene import from_axis, movers_of
from quadtool_bridge.autonomy.senses import take_in
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add,
    add_scaled,
    clip_norm,
    heading_of,
    least,
    most,
    norm,
    scale,
    to_body,
    to_world,
    unit,
)
from quadtool_bridge.jit import kernel

ACTIONS = (
    ("forward", 1, "toward the aim: −1 is 0.1 × top speed, 1 is 1.1 ×", "course"),
    ("right", 1, "0.7 × top speed", "course"),
    ("down", 1, "0.3 × top speed", "course"),
)
ACTION_COUNT = 3
SEES_BELOW = 0.25  # the slope of descent from which switchbacks are a way down
CREEP = F(0.3)  # share of the top speed
LEAST_CREEP = F(0.45)  # m/s; any slower is no headway, so it would creep on until it counted as stuck
WATCH = F(0.8)  # how strongly the sensor is drawn to a mover close by, so that it is not lost from view


@kernel
def velocities_of(rigs: Array, progresses: Array, actions: Array) -> Array:
    rig, velocities = rigs[0], np.empty((len(actions), 3), np.float32)
    for n in range(len(actions)):
        progress, (forward, right, down) = progresses[n], row(actions, n)
        toward = to_body(quaternion(progress.course), unit(vector(progress.aim)))
        # It always makes headway: a planner that may stand still learns to, at every narrow gap. The shield stops it.
        share = clip_norm(add_scaled((F(0), F(0.7) * right, F(0.3) * down), toward, F(0.6) + HALF * forward), ONE)
        limit = speed_limit(rig, progress)
        write(velocities[n], 0, to_world(quaternion(progress.course), scale(share, limit)))
    return velocities


@kernel
def _nearest_mover(progress: Array) -> Vec:
    """Its direction, longer the closer it is."""
    movers, nearest, gap = movers_of(progress), ORIGIN, F(2.5)
    for k in range(len(movers)):
        offset = from_axis(movers, k, ORIGIN, ZERO)
        if norm(offset) < gap:
            nearest, gap = offset, norm(offset)
    return scale(unit(nearest), least(F(2.5) - gap, ONE) * -ONE)


@kernel
def _plan(rigs: Array, progresses: Array, velocities: Array, plans: Array) -> None:
    rig = rigs[0]
    for n in range(len(velocities)):
        progress, plan, velocity = progresses[n], plans[n], row(velocities, n)
        aim, opening = vector(progress.aim), vector(progress.opening)
        if progress.approaching:
            velocity = scale(
                aim, least(stopping_speed(norm(aim), rig.acceleration), speed_limit(rig, progress)) / (norm(aim) + TINY)
            )
            opening = unit(aim)
        elif progress.creeping:
            velocity, opening = scale(unit(aim), most(CREEP * rig.speed, LEAST_CREEP)), unit(aim)
        velocity = within_sight(rig, progress, velocity)
        write(plan, 0, velocity)
        write(progress.command, 0, velocity)
        # The sensor looks mostly along the route, which is steady, and partly where the vehicle is going or could go.
        look = add_scaled(
            add_scaled(add(unit(aim), unit(vector(progress.beacon))), opening, F(0.7)), velocity, ONE / rig.speed
        )
        look = add_scaled(look, _nearest_mover(progresses[n:]), WATCH)
        turns = look[0] ** 2 + look[1] ** 2 > F(0.1) and not progress.arrived
        plan[HEADING] = math.atan2(look[1], look[0]) if turns else heading_of(quaternion(progress.attitude))
        plan[HOLDS] = progress.arrived
        write(plan, HOLDS + 1, row(progress.corners, progress.corner_count - 1))


@kernel
def _observe(
    rigs: Array, progress: Array, states: Array, first: int, scans: Array, times: Array, lag: Real, features: Array
) -> None:
    for n in range(first, first + len(scans)):
        take_in(rigs, progress[n:], states, n, scans[n - first], times[n], lag)
        observe(rigs, progress[n:], features[n])


class Planner:
    """The planners of `count` vehicles. Each step is one `observe` and one `plan`."""

    def __init__(self, envelope: Envelope, sensor: Sensor, count: int = 1, hz: int = PLAN_HZ) -> None:
        self._radius, self._sensor = envelope.radius, sensor
        self.rig, self.progress = rig_for(envelope, sensor, hz), blank_progress(sensor, count)
        self.features = np.zeros((count, FEATURE_COUNT), np.float32)
        self.plans = np.zeros((count, PLAN_WIDTH), np.float32)

    def forget(self) -> None:
        """Become as new. `reset` leaves behind whatever has no bearing on how well it flies."""
        self.progress[:] = blank_progress(self._sensor, len(self.progress))

    def reset(self, vehicle: int, errand: Errand, corners: Array) -> None:
        progress = self.progress[vehicle]
        progress["fence"], progress["floor"] = errand.fence(self._radius), errand.high[2]
        progress["sight"]["column"] = errand.column(lands=self.rig[0]["descent"] <= SEES_BELOW)
        progress["command"] = progress["last_command"] = progress["glide"] = progress["opening"] = 0
        progress["waited"] = progress["creeping"] = progress["sight"]["taken"] = progress["surfaces"]["count"] = 0
        progress["movers"]["count"] = progress["movers"]["activity"] = 0
        self.follow(vehicle, corners)

    def follow(self, vehicle: int, corners: Array) -> None:
        """Of a route with too many corners the last are skipped; a later search brings them back."""
        progress, kept = self.progress[vehicle], np.vstack([corners[:-1][: MAX_CORNERS - 1], corners[-1]])
        progress["corners"][: len(kept)], progress["corner_count"] = kept, len(kept)
        progress["leg"] = progress["arrived"] = 0
        progress["nearest"] = np.linalg.norm(np.diff(kept, axis=0), axis=1).sum()

    def observe(self, states: Array, scans: Array, times: Array, lag: float, first: int = 0) -> Array:
        """Take in scans, (vehicle, 3, point), for the vehicles from `first` on. The states are `lag` seconds older."""
        _observe(self.rig, self.progress, states, first, scans, times, F(lag), self.features)
        return self.features

    def velocities(self, actions: Array) -> Array:
        return velocities_of(self.rig, self.progress, actions)

    def plan(self, velocities: Array) -> Array:
        _plan(self.rig, self.progress, velocities, self.plans)
        return self.plans
