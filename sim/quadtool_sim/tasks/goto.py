"""The controller's task: from any state, reach a target and stay there."""

import math
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.controller import (
    ACTION_COUNT,
    FEATURE_COUNT,
    FEATURE_SCALE,
    HEADING_FEATURE,
    YAW_RATE_FEATURE,
)
from quadtool_bridge.autonomy.lanes import LANES, TARGET, Array, Block, blocks, columns, get, load, load4, put, write
from quadtool_bridge.autonomy.vectors import (
    ONE,
    ZERO,
    F,
    G,
    Real,
    Vec,
    add,
    add_scaled,
    dot,
    heading_of,
    most,
    norm,
    scale,
    sub,
    to_body,
    to_world,
    wrapped,
)
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.airframe import Airframe
from quadtool_sim.tasks.task import Scene
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.body import acceleration_of
from quadtool_sim.vehicle.conditions import Conditions, attitudes, horizontal_vectors, randomised, spatial_vectors
from quadtool_sim.vehicle.fleet import Fleet

TRAINING_HZ = 30  # an action is held for several ticks in training, so that its effect stands out from the noise
EPISODE_SECONDS = 3
ARRIVED = 0.1  # m
ALTITUDE = 100.0  # m; the ground plays no part
FARTHEST_START = 8.0  # m
START_POOL = 16384
SLOWEST_SHARE = 0.25
PRIVILEGED_COUNT = 16

# Costs of a step. The logarithm of the distance keeps the last centimetres worth closing.
FINE_DISTANCE = F(0.1)  # m
LOG_DISTANCE_COST, DISTANCE_COST, HEADING_COST = F(0.1), F(0.02), F(0.05)
TILT_COST = F(0.4)  # beyond 60°
# Of the action's change, of the action, and of the tilt rate. A fast swing hardly shows in the position.
BRISK_COSTS, SLUGGISH_COSTS = np.array([0.03, 0.01, 0.0]), np.array([0.06, 0.1, 0.03])


@inline
def _unseen_push(vehicles: Block, memory: Block, i: int, mass: Real, drag: Real) -> Vec:
    """The observer's error as an FRD acceleration, with its thrust error added along the thrust axis."""
    body, attitude, velocity = vehicles.body, load4(vehicles.truth.attitude, i), load(vehicles.truth.velocity, i)
    unpowered = acceleration_of(body, i, velocity, attitude, load4(body.rotor_speeds, i), (ZERO, ZERO, ZERO, ZERO))
    expected = add_scaled(add(load(memory.disturbance, i), (ZERO, ZERO, G)), velocity, -drag)
    thrust_error = memory.thrust_gain[i] - mass / body.mass[i] * (ONE - body.battery_sag[i])
    return add(to_body(attitude, sub(unpowered, expected)), (ZERO, ZERO, F(8) * thrust_error))


@kernel
def _score(
    fleet: Array,
    memories: Array,
    targets: Array,
    nominal: tuple[Real, Real, Real],
    distance_weight: Real,
    observations: Array,
    rewards: Array,
) -> None:
    """Reward each vehicle for its state, and append what only the critics may know to its observation."""
    mass, roll_inertia, drag = nominal
    for n in range(len(rewards)):
        b, i = n // LANES, n % LANES
        truth, body, row = fleet[b].truth, fleet[b].body, observations[n]
        attitude, velocity = load4(truth.attitude, i), load(truth.velocity, i)
        error = sub(load(targets[b].position, i), load(truth.position, i))
        distance, heading_error = norm(error), abs(wrapped(heading_of(attitude)))
        log_distance = math.log(ONE + distance / FINE_DISTANCE)
        upright = to_world(attitude, (ZERO, ZERO, ONE))[2]
        cost = distance_weight * (LOG_DISTANCE_COST * log_distance + DISTANCE_COST * distance)
        rewards[n] = -cost - HEADING_COST * min(heading_error, ONE) - TILT_COST * most(F(0.5) - upright, ZERO)

        at = FEATURE_COUNT
        write(row, at, to_body(attitude, scale(error, ONE / (distance + F(0.15)))))
        row[at + 3] = F(0.5) * log_distance - ONE
        row[at + 4] = F(0.3) * norm(velocity)
        row[at + 5] = F(0.5) * dot(error, velocity) / (distance + F(0.15))
        row[at + 6] = F(2) * (ONE - upright)
        row[at + 7] = min(heading_error, ONE)
        row[at + 8] = F(0.2) * fleet[b].surroundings.delay[i] - ONE
        row[at + 9] = F(2) * (body.inertia[0, i] / roll_inertia - ONE)
        row[at + 10] = F(2) * math.log(F(2.5) * body.max_thrust[0, i] / (body.mass[i] * G))
        row[at + 11] = F(0.3) * distance
        row[at + 12] = F(0.5) * heading_error
        write(row, at + 13, scale(_unseen_push(fleet[b], memories[b], i, mass, drag), F(0.5)))


class Goto:
    action_count = ACTION_COUNT

    def __init__(self, airframe: Airframe, count: int, seed: int, variant: Variant = FLIGHT, ticks: int = 0) -> None:
        """An action is held for so many `ticks`; by default, as in training."""
        rng, self._ticks = np.random.default_rng(seed), ticks or round(variant.control_hz / TRAINING_HZ)
        self.steps_per_second, self._distance_weight = variant.control_hz / self._ticks, F(variant.distance_weight)
        self._episode_steps = math.ceil(EPISODE_SECONDS * self.steps_per_second)
        self.fleet, self.law = Fleet(airframe, count, seed, variant.control_hz), variant.law(airframe, count)
        self._nominal = F(airframe.mass), F(airframe.inertia[0]), F(airframe.control_model.drag)
        self._costs = (BRISK_COSTS + airframe.sluggishness * (SLUGGISH_COSTS - BRISK_COSTS)).tolist()
        self.feature_scale = FEATURE_SCALE.copy()
        # A laden or sluggish vehicle takes seconds to turn, and a network that sees the turn drifts meanwhile.
        self.feature_scale[[HEADING_FEATURE, *[YAW_RATE_FEATURE] * bool(airframe.sluggishness)]] = 0
        self._starts = _starts(airframe, rng)
        self._targets = blocks(TARGET, count)
        put(self._targets["position"], np.tile([0, 0, -ALTITUDE], (count, 1)))
        self.observations = np.zeros((count, FEATURE_COUNT + PRIVILEGED_COUNT), np.float32)
        self.ages, self.succeeded = np.zeros(count, int), np.zeros(count, bool)
        self.figures: dict[str, float] = {}
        self.reset(rng)
        self.ages += np.arange(count) % self._episode_steps  # so that every batch holds all phases of an episode

    @property
    def state(self) -> list[Array]:
        return [self.fleet.vehicles, self.fleet.ticks, self.law.memory, self.observations, self.ages]

    def reset(self, rng: np.random.Generator) -> None:
        self.ages[:] = 0
        self._restart(np.arange(self.fleet.count), rng)
        self._observe()

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        change = actions - self.observations[:, FEATURE_COUNT - ACTION_COUNT : FEATURE_COUNT]
        for tick in range(self._ticks):
            if tick:
                self.law.observe(self.fleet.estimate, self._targets)
            self.fleet.tick(self.law.command(actions))
        self.ages[:] = (self.ages + 1) % (self._episode_steps + 1)
        self._restart(np.flatnonzero(self.ages == 0), rng)
        change_cost, effort_cost, swing_cost = self._costs
        rewards = self._observe() - (change_cost * change**2 + effort_cost * actions**2).sum(1)
        rewards -= swing_cost * np.hypot(*get(self.fleet.truth["rates"], self.fleet.count).T[:2])
        error = get(self._targets["position"] - self.fleet.truth["position"], self.fleet.count)
        distances = np.linalg.norm(error, axis=1)
        self.succeeded, self.figures = distances < ARRIVED, {"distance": float(distances.mean())}
        return rewards * (self.ages > 0), np.zeros(len(actions), bool), self.ages == self._episode_steps

    def scene(self, vehicle: int) -> Scene:
        return Scene(np.array([0, 0, -ALTITUDE]))

    def _restart(self, which: Array, rng: np.random.Generator) -> None:
        put(columns(self.fleet.vehicles), self._starts[rng.integers(START_POOL, size=len(which))], which)
        self.law.reset(which)

    def _observe(self) -> Array:
        rewards = np.empty(self.fleet.count, np.float32)
        self.observations[:, :FEATURE_COUNT] = self.law.observe(self.fleet.estimate, self._targets)
        _score(
            self.fleet.vehicles,
            self.law.memory,
            self._targets,
            self._nominal,
            self._distance_weight,
            self.observations,
            rewards,
        )
        return rewards


def _with_slowest(drawn: Conditions, airframe: Airframe, which: Array) -> Conditions:
    """Give some vehicles the most delay, lag and inertia at once. That corner is rare, and the first to oscillate.

    On a sluggish airframe half of them get the least inertia instead, with which the rate loop itself rings. A quarter
    also get the least mass: slower rotors answer the throttle less, which slows the rate loop further.
    """
    ranges, number, sluggish = airframe.randomisation, np.arange(len(which)), bool(airframe.sluggishness)
    rings, light = sluggish & (number % 2 == 0), sluggish & (number % 4 == 1)
    return replace(
        drawn,
        mass=np.where(which & light, ranges.mass[0], drawn.mass),
        delay=np.where(which, ranges.delay[1], np.asarray(drawn.delay)),
        motor_lag=np.where(which, ranges.motor_lag[1], drawn.motor_lag),
        drag=np.where(which & airframe.may_lack_damping, ranges.drag[0], drawn.drag),
        inertia=np.where(which[:, None], np.where(rings, *ranges.inertia)[:, None], drawn.inertia),
    )


def _starts(airframe: Airframe, rng: np.random.Generator) -> Array:
    """Vehicles to restart from, as rows. Half are upset; the rest are nearly at rest, as before a step."""
    count = START_POOL
    upset = np.where(rng.random(count) < 0.5, 1.0, 0.1)
    offset = spatial_vectors(rng, FARTHEST_START * rng.random(count) ** 2) * [1, 1, 0.6]
    headings = rng.uniform(-np.pi, np.pi, count) * rng.random(count) ** 3
    pool = Fleet(airframe, count)
    pool.reset(
        np.arange(count),
        _with_slowest(randomised(rng, count, airframe), airframe, rng.random(count) < SLOWEST_SHARE),
        position=offset - [0, 0, ALTITUDE],
        velocity=spatial_vectors(rng, upset * rng.uniform(0, 5, count)),
        attitude=attitudes(horizontal_vectors(rng, upset * rng.uniform(0, 1.3, count)), headings),
        rates=spatial_vectors(rng, upset * rng.uniform(0, 2, count)) * [1, 1, 0.3],
    )
    return get(columns(pool.vehicles), count)
