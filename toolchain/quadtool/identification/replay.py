"""Flying a log's setpoints again in the training simulator, with a candidate vehicle in each lane."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadtool.identification.flight import CHANNELS, STEP, STEPS_PER_SAMPLE
from quadtool_bridge.autonomy.lanes import LANES, Array, Block, blocks, columns, load4, only_lane, store, store4, vector
from quadtool_bridge.autonomy.throttle import thrust_share
from quadtool_bridge.autonomy.vectors import ZERO, F, G, Quat, Vec, down_of, sub, to_body
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.airframe import Airframe
from quadtool_sim.vehicle.body import acceleration_of, advance
from quadtool_sim.vehicle.fleet import DT, PHYSICS_HZ, VEHICLES, Fleet
from quadtool_sim.vehicle.rate_loop import set_throttles

ALOFT = F(0), F(0), F(-100)
BEFORE_STEP, AFTER_STEP = 0.5, 2.5  # s
WIDTH = len(CHANNELS)


class Candidate(NamedTuple):
    airframe: Airframe
    delay: float  # s from a setpoint's timestamp to the rate loop; may be a little negative
    wind: tuple[float, float]  # m/s north and east
    force_bias: tuple[float, float]  # m/s² forward and right


@inline
def _specific_force(body: Block, i: int, velocity: Vec, attitude: Quat) -> Vec:
    s0, s1, s2, s3 = speeds = load4(body.rotor_speeds, i)
    most, curve = body.max_thrust[0, i], body.curve[i]
    thrusts = (
        most * thrust_share(s0, curve),
        most * thrust_share(s1, curve),
        most * thrust_share(s2, curve),
        most * thrust_share(s3, curve),
    )
    return to_body(
        attitude, sub(acceleration_of(body, i, velocity, down_of(attitude), speeds, thrusts), (ZERO, ZERO, G))
    )


@kernel
def _replay(fleet: Array, steps: Array, delays: Array, attitude_gains: Array, per_sample: int) -> Array:
    vehicles, count, last = fleet[0], len(delays), len(steps) - 1
    body, loop, state = vehicles.body, vehicles.loop, vehicles.truth
    sums = np.zeros((len(steps) // per_sample, WIDTH, count), np.float32)
    behind, force = np.zeros((3, LANES), np.float32), np.zeros((3, LANES), np.float32)
    whole = np.floor(delays).astype(np.int64)
    part = (delays - whole).astype(np.float32)
    for now in range(len(steps)):
        step, total = steps[now], sums[now // per_sample]
        velocity, attitude = vector(step.velocity), (step.attitude[0], *vector(step.attitude[1:]))
        for i in range(count):
            newer, older = steps[min(max(now - whole[i], 0), last)], steps[min(max(now - whole[i] - 1, 0), last)]
            for k in range(4):
                loop.setpoint[k, i] = newer.setpoint[k] + part[i] * (older.setpoint[k] - newer.setpoint[k])
        for k in range(3):
            for i in range(count):
                loop.setpoint[k, i] += attitude_gains[k] * behind[k, i]
        for i in range(count):
            store(state.position, i, ALOFT)
            store(state.velocity, i, velocity)
            store4(state.attitude, i, attitude)
            body.discharged[i] = step.discharged
        set_throttles(loop, state, body.throttles, count, DT)
        advance(body, state, count, DT)
        for i in range(count):
            store(force, i, _specific_force(body, i, velocity, attitude))
        for k in range(3):
            for i in range(count):
                behind[k, i] += (step.rates[k] - state.rates[k, i]) * DT
                total[k, i] += state.rates[k, i]
                total[3 + k, i] += force[k, i]
    return sums


def replay(
    candidates: Sequence[Candidate],
    steps: Array,
    attitude_gains: Sequence[float] = (0, 0, 0),
    per_sample: int = STEPS_PER_SAMPLE,
) -> Array:
    """What each candidate's IMU would have read, by sample, channel and candidate.

    Velocity and attitude are the log's. With `attitude_gains`, the rate setpoints are those that PX4's attitude loop
    would have given the candidate. That takes out its answer to gusts, which a fit would mistake for a slow vehicle.
    """
    fleet = blocks(VEHICLES, 1)
    for lane, candidate in enumerate(candidates):
        columns(fleet)[0, :, lane] = only_lane(Fleet(candidate.airframe, 1).vehicles)
        fleet["body"]["wind"][0, :2, lane] = candidate.wind
    delays = np.array([candidate.delay * PHYSICS_HZ for candidate in candidates], float)
    readings = _replay(fleet, steps, delays, np.array(attitude_gains, np.float32), per_sample) / F(per_sample)
    readings[:, 3:5] += np.transpose([candidate.force_bias for candidate in candidates])
    return readings


def step_responses(candidates: Sequence[Candidate], hover_throttle: float, discharged: float) -> tuple[Array, Array]:
    """After a step of 1 rad/s in a hover: the seconds to 63 %, and the delay of a first-order lag that is as fast.

    Both are by axis and candidate.
    """
    before = round(BEFORE_STEP * PHYSICS_HZ)
    steps = np.zeros(before + round(AFTER_STEP * PHYSICS_HZ), STEP)
    steps["attitude"][:, 0], steps["discharged"] = 1, discharged
    crossings = np.zeros((2, 3, len(candidates)))
    for axis in range(3):
        steps["setpoint"] = 0, 0, 0, hover_throttle
        steps["setpoint"][before:, axis] = 1
        rates = np.maximum.accumulate(replay(candidates, steps, per_sample=1)[before - 1 :, axis])
        for lane, rate in enumerate(rates.T):
            shares = 1 - math.exp(-1 / 3), 1 - math.exp(-1)
            crossings[:, axis, lane] = np.interp(shares, rate, np.arange(len(rate)) / PHYSICS_HZ)
    third, rise = crossings
    return rise, np.maximum(rise - 1.5 * (rise - third), 0)
