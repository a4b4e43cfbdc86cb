"""The KPPO paper's five tasks: 12 states in, four rotor thrusts out, in steps of 0.02 s.

The states are position, roll, pitch, yaw, velocity and body rates, with position and velocity measured from the
target's. An action of 0 is a rotor's share of the weight, and 1 is twice that.
"""

import math
from typing import Literal, get_args

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import LANES, Array, Block, load, load4, put, row, vector, write
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, G, Real, Vec, add_scaled, dot, norm, sub, to_world
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.airframe import Drag, Rotors, load_airframe
from quadtool_sim.tasks.task import Scaled, Scene
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.conditions import attitudes, horizontal_vectors, spatial_vectors
from quadtool_sim.vehicle.euler import advance_as_printed, angles_of
from quadtool_sim.vehicle.fleet import Fleet, drive

ExerciseName = Literal["track", "hover", "height", "speed", "multi-target"]
EXERCISES: tuple[ExerciseName, ...] = get_args(ExerciseName)
TRACK, HOVER, HEIGHT, SPEED, MULTI_TARGET = range(5)

STATES = 12
DT, EPISODE_STEPS, HOLD_STEPS = F(0.02), 400, 50
TOLERANCE, ANGLE_TOLERANCE = F(0.1), F(0.1)  # m, or m/s for speed; rad, for hover
TARGETS = 3  # of multi-target, in turn
ALTITUDE, BOUND = 10.0, F(6.0)  # m: of the first target; from the target, beyond which an episode has failed
CIRCLING = 1 / 3  # rad/s at which the tracked target turns, at 1 m/s
TURN = F(math.cos(CIRCLING * DT / 2)), ZERO, ZERO, F(math.sin(CIRCLING * DT / 2))
TASK_REWARD, EXTRA_REWARD, PENALTY = F(300), F(1000), F(-1)  # the paper's

EPISODE = np.dtype(
    [
        ("targets", np.float32, (TARGETS, 3)),  # m, NED
        ("velocity", np.float32, 3),  # the target's
        ("done", np.int32),  # targets that have been held
        ("held", np.int32),  # steps in a row within the tolerance
        ("age", np.int32),  # steps; −1 once restarted, until observed
        ("ended", np.int32),
    ]
)


@inline
def _printed_cost(kind: int, episode: Block, position: Vec, offset: Vec, angles: Vec, drift: Vec, miss: Real) -> Real:
    """The paper gives no weights, so all are 1."""
    if kind == TRACK:
        return miss + abs(offset[2]) + norm(drift) + abs(drift[2])
    if kind == MULTI_TARGET:
        miss = ZERO
        for each in range(TARGETS):
            miss += norm(sub(position, row(episode.targets, each)))
    return miss + norm(angles) if kind == HOVER else miss


@inline
def _tuned_reward(angles: Vec, drift: Vec, rates: Vec, action: Array, miss: Real) -> Real:
    """Mostly positive, so that a crash never pays. The logarithm keeps the last centimetres worth closing."""
    effort = dot(vector(action), vector(action)) + action[3] * action[3]
    unrest = F(0.2) * abs(angles[2]) + F(0.02) * (norm(drift) + norm(rates) + effort)
    return F(0.1) * (F(1.2) - F(0.25) * math.log(ONE + miss / TOLERANCE) - unrest)


@kernel
def _fly(printed: bool, fleet: Array, actions: Array) -> None:
    for n in range(len(actions)):
        body, i = fleet[n // LANES].body, n % LANES
        for rotor in range(4):
            share = (ONE + actions[n, rotor]) * F(0.25) * body.mass[i] * G / body.max_thrust[rotor, i]
            body.throttles[rotor, i] = body.rotor_speeds[rotor, i] = share
        if printed:
            advance_as_printed(body, fleet[n // LANES].truth, i, DT)
    if not printed:
        drive(fleet, len(actions), DT)


@kernel
def _judge(
    kind: int, printed: bool, fleet: Array, episodes: Array, actions: Array, observations: Array, outcomes: Array
) -> None:
    """`outcomes` gets rows of rewards, of failures, of successes and of misses."""
    for n in range(len(episodes)):
        truth, i, episode = fleet[n // LANES].truth, n % LANES, episodes[n]
        episode.age += 1
        target = episode.targets[episode.done]
        if episode.age:
            write(target, 0, add_scaled(vector(target), vector(episode.velocity), DT))
            if kind == TRACK:
                write(episode.velocity, 0, to_world(TURN, vector(episode.velocity)))

        position, angles, rates = load(truth.position, i), angles_of(load4(truth.attitude, i)), load(truth.rates, i)
        offset, drift = sub(position, vector(target)), sub(load(truth.velocity, i), vector(episode.velocity))
        miss = norm(drift) if kind == SPEED else abs(offset[2]) if kind == HEIGHT else norm(offset)
        within = miss <= TOLERANCE and (kind != HOVER or norm(angles) <= ANGLE_TOLERANCE)
        failed = not (miss < BOUND and position[2] < ZERO and abs(angles[0]) < HALF * F(math.pi))
        episode.held = episode.held + 1 if within else 0
        completed = episode.held > HOLD_STEPS and not failed
        if printed:
            reward = TASK_REWARD * F(within) + EXTRA_REWARD * F(completed) + PENALTY * F(failed)
            reward -= _printed_cost(kind, episode, position, offset, angles, drift, miss)
        else:
            reward = -ONE if failed else _tuned_reward(angles, drift, rates, actions[n], miss)
        moves_on = completed and kind == MULTI_TARGET and episode.done + 1 < TARGETS
        if moves_on:
            episode.done, episode.held = episode.done + 1, 0
            offset = sub(position, row(episode.targets, episode.done))
            reward += ZERO if printed else F(5)  # well over what the way to the next one costs, or it would dawdle
        for at, part in enumerate((offset, angles, drift, rates)):
            write(observations[n], 3 * at, part)
        if not printed:
            observations[n, STATES] = F(episode.held / HOLD_STEPS) * F(kind == MULTI_TARGET)
            observations[n, STATES + 1] = F(kind == MULTI_TARGET and episode.done + 1 < TARGETS)
        outcomes[0, n], outcomes[1, n] = reward if episode.age else ZERO, failed
        outcomes[2, n], outcomes[3, n] = completed and not moves_on, miss
        episode.ended = failed or outcomes[2, n] > 0 or episode.age >= EPISODE_STEPS


class Exercise:
    feature_scale = np.repeat(np.array([1.0, 2.0, 0.5, 0.25], np.float32), 3)
    action_count = 4
    steps_per_second = 50.0

    def __init__(self, name: ExerciseName, count: int, seed: int, variant: Variant = FLIGHT) -> None:
        self._kind, self._printed = EXERCISES.index(name), variant.recipe == "paper"
        frame = load_airframe("kppo")
        bare = Rotors(**frame.rotors.model_dump() | {"curve": 0.0, "lag_up": 0.0, "lag_down": 0.0})
        self.fleet = Fleet(frame.model_copy(update={"rotors": bare, "drag": Drag()}), count)
        self.episodes = np.zeros(count, EPISODE)
        # The tuned recipe's critics also see how soon the target will be followed by another.
        self.observations = np.zeros((count, STATES + 2 * (not self._printed)), np.float32)
        self.figures: dict[str, float] = {}
        self.reset(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        return [self.fleet.vehicles, self.episodes, self.observations]

    def reset(self, rng: np.random.Generator) -> None:
        self.episodes["ended"] = True
        self.step(np.zeros((self.fleet.count, 4), np.float32), rng)

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """The tuned recipe truncates an episode that has succeeded: its rewards would have gone on."""
        _fly(self._printed, self.fleet.vehicles, actions)
        if len(which := np.flatnonzero(self.episodes["ended"])):
            self._restart(which, rng)
        rewards, failed, succeeded, misses = outcomes = np.empty((4, self.fleet.count), np.float32)
        _judge(self._kind, self._printed, self.fleet.vehicles, self.episodes, actions, self.observations, outcomes)
        self.succeeded, self.figures = succeeded > 0, {"miss": float(misses.sum()) / len(misses)}
        terminated = failed + succeeded * self._printed > 0
        return rewards, terminated, self.episodes["ended"] > terminated

    def scene(self, vehicle: int) -> Scene:
        return Scene(self.episodes["targets"][vehicle, self.episodes["done"][vehicle]])

    def _restart(self, which: Array, rng: np.random.Generator) -> None:
        count, episodes = len(which), np.zeros(len(which), EPISODE)
        legs = spatial_vectors(rng, rng.uniform(1, 1.5, count * TARGETS)).reshape(count, TARGETS, 3)
        legs[:, 0] = 0, 0, -ALTITUDE
        episodes["targets"], episodes["age"] = legs.cumsum(axis=1), -1
        if self._kind == TRACK:
            episodes["velocity"] = horizontal_vectors(rng, np.ones(count))
        elif self._kind == SPEED:
            episodes["velocity"] = spatial_vectors(rng, rng.uniform(0.5, 3, count)) * [1, 1, 0.25]
        self.episodes[which] = episodes
        tilts, headings = horizontal_vectors(rng, rng.uniform(0, 0.5, count)), rng.uniform(-0.8, 0.8, count)
        start = {
            "position": legs[:, 0] + rng.uniform(-1.5, 1.5, (count, 3)),
            "velocity": spatial_vectors(rng, rng.random(count)),
            "attitude": attitudes(tilts, headings),
            "rates": spatial_vectors(rng, rng.random(count)),
        }
        for name, values in start.items():
            put(self.fleet.truth[name], values, which)


def solved_share(
    policy: Policy, name: ExerciseName, seed: int, variant: Variant = FLIGHT, episodes: int = 1000
) -> float:
    """The share of fresh episodes in which a policy, given rows of scaled observations, holds every target for 1 s."""
    task, rng = Exercise(name, episodes, seed, variant), np.random.default_rng([seed, 0, 1])
    task.reset(rng)  # from a stream that training does not use
    flying, solved, scaled = np.ones(episodes, bool), 0, Scaled(task)
    while flying.any():
        actions = np.clip(policy(scaled.now()[:, :STATES]), -1, 1, dtype=np.float32)
        _, terminated, truncated = task.step(actions, rng)
        solved += int((task.succeeded & flying).sum())
        flying &= ~(terminated | truncated)
    return solved / episodes
