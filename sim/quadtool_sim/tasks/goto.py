"""The controller's task: from any state, reach a target and stay there."""

import math
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.controller import (
    ACTION_COUNT,
    CONSTANTS,
    FEATURE_COUNT,
    FEATURE_SCALE,
    FRESH_MEMORY,
    HEADING_FEATURE,
    NETWORK,
    YAW_RATE_FEATURE,
    ControlLaw,
    command_lanes,
    observe_lanes,
)
from quadtool_bridge.autonomy.lanes import (
    COMMAND,
    LANES,
    TARGET,
    Array,
    Block,
    block_type,
    blocks,
    columns,
    from_rows,
    get,
    lanes_in,
    load,
    load4,
    scratch,
    store,
    to_rows,
)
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
    down_of,
    heading_of,
    least,
    most,
    norm,
    scale,
    sub,
    to_body,
    wrapped,
)
from quadtool_bridge.jit import Bound, inline, lean_kernel
from quadtool_sim.airframe import Airframe
from quadtool_sim.cores import spread
from quadtool_sim.noise import scrambled
from quadtool_sim.series import logarithm
from quadtool_sim.tasks.task import Scene
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.body import acceleration_of
from quadtool_sim.vehicle.conditions import Conditions, attitudes, horizontal_vectors, randomised, spatial_vectors
from quadtool_sim.vehicle.fleet import THREAD_WORK, Clock, Fleet, fly_tick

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

_SCORES = block_type(cost=1, distance=1, log_distance=1, heading_error=1, upright=1, privileged=PRIVILEGED_COUNT)
_SETUP = np.dtype(
    [
        ("target", TARGET),
        ("law", CONSTANTS),
        ("curve", np.float32),
        ("nominal", np.float32, 2),  # mass, and roll inertia
        ("costs", np.float32, 4),  # the weight of the distance, then those above
        ("ticks", np.int64),  # in a step
        ("episode_steps", np.int64),
    ]
)


@inline
def _unseen_push(vehicles: Block, memory: Block, i: int, mass: Real, drag: Real) -> Vec:
    """The observer's error as an FRD acceleration, with its thrust error added along the thrust axis."""
    body, attitude, velocity = vehicles.body, load4(vehicles.truth.attitude, i), load(vehicles.truth.velocity, i)
    unpowered = acceleration_of(
        body, i, velocity, down_of(attitude), load4(body.rotor_speeds, i), (ZERO, ZERO, ZERO, ZERO)
    )
    expected = add_scaled(add(load(memory.disturbance, i), (ZERO, ZERO, G)), velocity, -drag)
    thrust_error = memory.thrust_gain[i] - mass / body.mass[i] * (ONE - body.battery_sag[i])
    return add(to_body(attitude, sub(unpowered, expected)), (ZERO, ZERO, F(8) * thrust_error))


@inline
def _charge_for_actions(setup: Block, memory: Block, actions: Array, lanes: int, cost: Array) -> None:
    change_cost, effort_cost = setup.costs[1], setup.costs[2]
    for i in range(lanes):
        total = ZERO
        for k in range(ACTION_COUNT):
            change = actions[k, i] - memory.recent_actions[k, i]
            total += change_cost * change * change + effort_cost * actions[k, i] * actions[k, i]
        cost[i] = total


@inline
def _charge_for_state(setup: Block, truth: Block, lanes: int, scores: Block) -> None:
    distance_weight, swing_cost = setup.costs[0], setup.costs[3]
    for i in range(lanes):
        scores.distance[i] = norm(sub(load(setup.target.position, i), load(truth.position, i)))
        scores.log_distance[i] = logarithm(ONE + scores.distance[i] / FINE_DISTANCE)
    for i in range(lanes):
        attitude = load4(truth.attitude, i)
        scores.heading_error[i] = abs(wrapped(heading_of(attitude)))
        scores.upright[i] = down_of(attitude)[2]
        cost = distance_weight * (LOG_DISTANCE_COST * scores.log_distance[i] + DISTANCE_COST * scores.distance[i])
        cost += HEADING_COST * least(scores.heading_error[i], ONE) + TILT_COST * most(F(0.5) - scores.upright[i], ZERO)
        scores.cost[i] += cost + swing_cost * norm((truth.rates[0, i], truth.rates[1, i], ZERO))


@inline
def _reveal(setup: Block, vehicles: Block, memory: Block, lanes: int, scores: Block) -> None:
    """What only the critics may know."""
    truth, body, out = vehicles.truth, vehicles.body, scores.privileged
    mass, roll_inertia, drag = setup.nominal[0], setup.nominal[1], setup.law.drag
    for i in range(lanes):
        error, velocity = sub(load(setup.target.position, i), load(truth.position, i)), load(truth.velocity, i)
        direction = scale(error, ONE / (scores.distance[i] + F(0.15)))
        store(out, i, to_body(load4(truth.attitude, i), direction))
        out[3, i] = F(0.5) * scores.log_distance[i] - ONE
        out[4, i] = F(0.3) * norm(velocity)
        out[5, i] = F(0.5) * dot(direction, velocity)
        out[6, i] = F(2) * (ONE - scores.upright[i])
        out[7, i] = least(scores.heading_error[i], ONE)
        out[8, i] = F(0.2) * vehicles.surroundings.delay[i] - ONE
        out[9, i] = F(2) * (body.inertia[0, i] / roll_inertia - ONE)
        out[10, i] = F(2) * logarithm(F(2.5) * body.max_thrust[0, i] / (body.mass[i] * G))
        out[11, i] = F(0.3) * scores.distance[i]
        out[12, i] = F(0.5) * scores.heading_error[i]
        store(out[13:], i, scale(_unseen_push(vehicles, memory, i, mass, drag), F(0.5)))


@inline
def _age(fleet: Array, memories: Array, block: int, starts: Array, ages: Array, last_age: int, draw: int) -> None:
    """Restart the episodes of a block that had ended."""
    vehicles, memory = fleet[block:].view(np.float32), memories[block:].view(np.float32)
    for i in range(len(ages)):
        ages[i] += 1
        if ages[i] > last_age:
            ages[i], start = 0, starts[scrambled(draw + i) % START_POOL]
            for k in range(len(start)):
                vehicles[k * LANES + i] = start[k]
            for k in range(len(FRESH_MEMORY)):
                memory[k * LANES + i] = FRESH_MEMORY[k]


@lean_kernel
def _step(
    setups: Array,
    fleet: Array,
    memories: Array,
    starts: Array,
    ages: Array,
    observations: Array,
    rewards: Array,
    distances: Array,
    truncated: Array,
    succeeded: Array,
    first: int,
    stop: int,
    clock: Clock,
    actions: Array,
) -> None:
    """A block takes its whole step while it is in the cache."""
    setup, network, command, scores = setups[0], scratch(NETWORK), scratch(COMMAND), scratch(_SCORES)
    law, (tick, hz, stream) = setup.law, clock
    for b in range(first, stop):
        vehicles, memory, lanes, own = fleet[b], memories[b], lanes_in(b, len(ages)), slice(b * LANES, (b + 1) * LANES)
        from_rows(network.actions, actions, b)
        _charge_for_actions(setup, memory, network.actions, lanes, scores.cost)
        for now in range(tick, tick + setup.ticks):
            command_lanes(memory, network.actions, lanes, law, command)
            fly_tick(vehicles, command, lanes, (law.max_thrust, setup.curve), (now, hz, stream + b))
            if now + 1 == tick + setup.ticks:
                _age(fleet, memories, b, starts, ages[own], setup.episode_steps, scrambled(~stream - b) + LANES * now)
            observe_lanes(memory, vehicles.estimate, setup.target, lanes, law, network.features)
        to_rows(network.features, observations, b)
        _charge_for_state(setup, vehicles.truth, lanes, scores)
        if observations.shape[1] > FEATURE_COUNT:
            _reveal(setup, vehicles, memory, lanes, scores)
            to_rows(scores.privileged, observations[:, FEATURE_COUNT:], b)
        age, reward, distance, ends, arrived = ages[own], rewards[own], distances[own], truncated[own], succeeded[own]
        for i in range(len(age)):
            reward[i], distance[i] = -scores.cost[i] * F(age[i] > 0), scores.distance[i]
            ends[i] = age[i] == setup.episode_steps
            arrived[i] = ends[i] & (distance[i] < F(ARRIVED))


class Goto:
    action_count = ACTION_COUNT

    def __init__(
        self,
        airframe: Airframe,
        count: int,
        seed: int,
        variant: Variant = FLIGHT,
        ticks: int = 0,
        privileged: bool = True,
    ) -> None:
        """An action is held for so many `ticks`; by default, as in training."""
        rng, hz = np.random.default_rng(seed), variant.control_hz
        self._ticks = ticks or round(hz / TRAINING_HZ)
        self.steps_per_second = hz / self._ticks
        self._episode_steps = math.ceil(EPISODE_SECONDS * self.steps_per_second)
        self.fleet, self.law = Fleet(airframe, count, seed, hz), ControlLaw(airframe.control_model, count, hz)
        self.feature_scale = FEATURE_SCALE.copy()
        # A laden or sluggish vehicle takes seconds to turn, and a network that sees the turn drifts meanwhile.
        self.feature_scale[[HEADING_FEATURE, *[YAW_RATE_FEATURE] * bool(airframe.sluggishness)]] = 0
        self.observations = np.zeros((count, FEATURE_COUNT + PRIVILEGED_COUNT * privileged), np.float32)
        self.ages, self._distances = np.zeros(count, int), np.zeros(count, np.float32)
        rewards, (terminated, truncated, self.succeeded) = np.zeros(count, np.float32), np.zeros((3, count), bool)
        self._results = rewards, terminated, truncated
        self._blocks, self._grain = len(self.fleet.vehicles), -(-THREAD_WORK // self._ticks)
        self._idle = np.zeros((count, ACTION_COUNT), np.float32)
        given = self._setup(variant), self.fleet.vehicles, self.law.memory, _starts(airframe, rng), self.ages
        filled = self.observations, rewards, self._distances, truncated, self.succeeded
        self._step = Bound(_step, given + filled, (0, 0, (0, 0, 0), self._idle))
        self.reset(rng)
        self.ages += np.arange(count) % self._episode_steps  # so that every batch holds all phases of an episode

    @property
    def state(self) -> list[Array]:
        return [self.fleet.vehicles, self.fleet.ticks, self.law.memory, self.observations, self.ages]

    @property
    def figures(self) -> dict[str, float]:
        return {"distance": float(self._distances.mean())}

    def reset(self, rng: np.random.Generator) -> None:
        self.ages[:] = self._episode_steps
        self.step(self._idle, rng)
        self.fleet.ticks[()] = 0

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, ...]:
        clock, actions = self.fleet.take_ticks(self._ticks), np.ascontiguousarray(actions, np.float32)
        spread(self._step.call, self._blocks, self._grain, clock, actions)
        return self._results

    def scene(self, vehicle: int) -> Scene:
        return Scene(np.array([0, 0, -ALTITUDE]))

    def _setup(self, variant: Variant) -> Array:
        frame, setup = self.fleet.airframe, blocks(_SETUP, 1)
        setup["target"]["position"][:, 2] = -ALTITUDE
        setup["law"], setup["curve"], setup["nominal"] = (
            self.law.constants,
            frame.rotors.curve,
            (frame.mass, frame.inertia[0]),
        )
        setup["costs"] = variant.distance_weight, *(BRISK_COSTS + frame.sluggishness * (SLUGGISH_COSTS - BRISK_COSTS))
        setup["ticks"], setup["episode_steps"] = self._ticks, self._episode_steps
        return setup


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
