"""The controller's task: from any state, reach a target and stay there."""

import math
import os

import numpy as np

from quadtool_bridge.autonomy.controller import (
    ACTION_COUNT, FEATURE_COUNT, FEATURE_SCALE, ControlLaw, shrunk, write,
)
from quadtool_bridge.autonomy.lanes import LANES, TARGET, Array, blocks, columns, get, load, load4, put
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F, G, Real, dot, most, norm, scale, sub, to_body, to_world
from quadtool_bridge.jit import kernel
from quadtool_sim.airframe import Airframe
from quadtool_sim.vehicle.conditions import attitudes, horizontal_vectors, randomised, spatial_vectors
from quadtool_sim.vehicle.fleet import Fleet

from quadtool_sim.vehicle.body import _acceleration
from quadtool_bridge.autonomy.vectors import add, add_scaled, wrapped, heading_of
P = eval(os.environ.get("P", "{}"))
TICKS_PER_STEP = P.get("hold", 5)  # an action is held this long in training, so that its effect stands out from the noise
EPISODE_STEPS = P.get("ep", 450) // TICKS_PER_STEP
ALTITUDE = 100.0  # m; the ground plays no part
START_POOL = 16384
PRIVILEGED_COUNT = 16
W = np.array([P.get(k, v) for k, v in dict(fine=0.1, lin=0.2, smooth=0.3, effort=0.1, yaw=0.5, tilt=4.0, vel=0.0, scale=0.1, z=1.0, rate=0).items()], np.float32)


@kernel
def _score(fleet: Array, memories: Array, targets: Array, actions: Array, observations: Array, rewards: Array, roll_inertia: Real, w: Array) -> None:
    """Reward each vehicle, and append what only the critics may know to its observation."""
    for n in range(len(actions)):
        b, i = n // LANES, n % LANES
        truth, body, row, action = fleet[b].truth, fleet[b].body, observations[n], actions[n]
        attitude, velocity = load4(truth.attitude, i), load(truth.velocity, i)
        error = sub(load(targets[b].position, i), load(truth.position, i))
        distance = norm((error[0], error[1], error[2] * w[8]))
        nearness = math.log(ONE + distance / w[0])
        upright = to_world(attitude, (ZERO, ZERO, ONE))[2]
        cost = nearness + w[1] * distance + w[4] * abs(row[12]) + w[5] * most(F(0.5) - upright, ZERO)
        cost += w[6] * norm(velocity) / (ONE + distance * F(5)) + w[9] * norm(load(truth.rates, i)) / (ONE + distance * F(5))
        rewards[n] = -w[7] * cost

        at = FEATURE_COUNT
        write(row, at, to_body(attitude, scale(error, ONE / (distance + F(0.15)))))
        row[at + 3] = F(0.5) * nearness - ONE
        row[at + 4] = F(0.3) * norm(velocity)
        row[at + 5] = F(0.5) * dot(error, velocity) / (distance + F(0.15))
        row[at + 6] = F(2) * (ONE - upright)
        row[at + 7] = abs(row[12])
        row[at + 8] = F(0.2) * fleet[b].surroundings.delay[i] - ONE
        row[at + 9] = F(2) * (body.inertia[0, i] / roll_inertia - ONE)
        row[at + 10] = F(2) * math.log(F(2.5) * body.max_thrust[0, i] / (body.mass[i] * G))
        row[at + 11] = F(0.3) * distance
        row[at + 12] = F(0.5) * abs(wrapped(heading_of(attitude)))
        memory = memories[b]
        speeds = load4(body.rotor_speeds, i)
        write(row, at + 13, scale(to_body(attitude, sub(_acceleration(body, i, velocity, attitude, speeds, (ZERO, ZERO, ZERO, ZERO)), add_scaled(add(load(memory.disturbance, i), (ZERO, ZERO, G)), velocity, F(-0.12)))), F(0.5)))
        row[at + 15] += F(4) * (memory.thrust_gain[i] - F(2.064) / body.mass[i] * (ONE - body.battery_sag[i]))


class Goto:
    feature_scale = FEATURE_SCALE
    action_count = ACTION_COUNT

    def __init__(self, airframe: Airframe, count: int, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.fleet, self.law = Fleet(airframe, count, seed), ControlLaw(airframe.control_model, count)
        self._starts = _starts(airframe, rng)
        self._targets = blocks(TARGET, count)
        put(self._targets["position"], np.tile([0, 0, -ALTITUDE], (count, 1)))
        self.observations = np.zeros((count, FEATURE_COUNT + PRIVILEGED_COUNT), np.float32)
        self._restart(np.arange(count), rng)
        self.ages = np.arange(count) % EPISODE_STEPS  # staggered, so that every batch holds all phases of an episode
        self._observe(np.zeros((count, ACTION_COUNT), np.float32))

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        change = actions - self.observations[:, FEATURE_COUNT - ACTION_COUNT : FEATURE_COUNT]
        for tick in range(TICKS_PER_STEP):
            if tick:
                self.law.observe(self.fleet.estimate, self._targets)
            self.fleet.tick(self.law.command(actions))
        self.ages[:] = (self.ages + 1) % (EPISODE_STEPS + 1)
        self._restart(np.flatnonzero(self.ages == 0), rng)
        rewards = self._observe(actions) - W[7] * (W[2] * change**2 + W[3] * actions**2).sum(1)
        return rewards, np.zeros(len(actions), bool), self.ages == EPISODE_STEPS

    def _restart(self, which: Array, rng: np.random.Generator) -> None:
        put(columns(self.fleet.vehicles), self._starts[rng.integers(START_POOL, size=len(which))], which)
        self.law.reset(which)

    def _observe(self, actions: Array) -> Array:
        rewards = np.empty(len(actions), np.float32)
        self.observations[:, :FEATURE_COUNT] = self.law.observe(self.fleet.estimate, self._targets)
        _score(self.fleet.vehicles, self.law.memory, self._targets, actions, self.observations, rewards, F(self.fleet.airframe.inertia[0]), W)
        return rewards


def _starts(airframe: Airframe, rng: np.random.Generator) -> Array:
    """Vehicles to restart from, as rows. Half are upset; the rest are nearly at rest, as before a step."""
    count = START_POOL
    upset = np.where(rng.random(count) < 0.5, 1.0, 0.1)
    offset = spatial_vectors(rng, P.get("far", 8) * rng.random(count) ** 2) * [1, 1, 0.6]
    headings = rng.uniform(-np.pi, np.pi, count) * rng.random(count) ** 3
    pool = Fleet(airframe, count)
    pool.reset(
        np.arange(count),
        randomised(rng, count, airframe),
        position=offset - [0, 0, ALTITUDE],
        velocity=spatial_vectors(rng, upset * rng.uniform(0, 5, count)),
        attitude=attitudes(horizontal_vectors(rng, upset * rng.uniform(0, 1.3, count)), headings),
        rates=spatial_vectors(rng, upset * rng.uniform(0, 2, count)) * [1, 1, 0.3],
    )
    return get(columns(pool.vehicles), count)
