"""The controller's task as the HRL-SAC paper prints it: reach a nearby point, which ends the episode."""

import numpy as np

from quadtool_bridge.autonomy.controller import ACTION_COUNT
from quadtool_bridge.autonomy.lanes import TARGET, Array, blocks, columns, get, put
from quadtool_sim.airframe import Airframe
from quadtool_sim.paper.law import FEATURE_COUNT, PaperLaw
from quadtool_sim.tasks.goto import ALTITUDE, ARRIVED, EPISODE_SECONDS
from quadtool_sim.tasks.task import Scene
from quadtool_sim.variant import Variant
from quadtool_sim.vehicle.conditions import Conditions, attitudes, horizontal_vectors, spatial_vectors
from quadtool_sim.vehicle.fleet import Fleet

REACHED, TIPPED, STRAYED = 30.0, -50.0, -35.0
K1, K2, K3, K4 = 1.0, 0.5, 0.01, 0.1
# The paper gives none of these.
DISTANCES, BOUND = (0.2, 1.7), 3.0  # m from the start: of targets, and of the map's edge
START_POOL = 4096


def reward(offset: Array, velocity: Array, change: Array, k1: float) -> Array:
    """Without the events. `offset` leads to the target, and `change` is that of the action."""
    distance, speed = np.linalg.norm(offset, axis=1), np.linalg.norm(velocity, axis=1)
    alignment = (offset * velocity).sum(axis=1) / (distance * speed + 1e-9)
    return -k1 * distance + K2 * alignment - K3 * np.square(change).sum(axis=1) - K4


class PaperGoto:
    feature_scale = np.ones(FEATURE_COUNT, np.float32)
    action_count = ACTION_COUNT

    def __init__(self, airframe: Airframe, count: int, seed: int, variant: Variant) -> None:
        rng = np.random.default_rng(seed)
        self.fleet, self.law = Fleet(airframe, count, seed, variant.control_hz), PaperLaw(count)
        self.steps_per_second, self._k1 = float(variant.control_hz), K1 * variant.distance_weight
        pool = Fleet(airframe, START_POOL)
        tilts, headings = horizontal_vectors(rng, rng.uniform(0, 0.3, START_POOL)), rng.uniform(-0.5, 0.5, START_POOL)
        velocities = spatial_vectors(rng, rng.random(START_POOL))
        pool.reset(np.arange(START_POOL), Conditions(), (0, 0, -ALTITUDE), velocities, attitudes(tilts, headings))
        self._starts, self._targets = get(columns(pool.vehicles), START_POOL), blocks(TARGET, count)
        self.observations = np.zeros((count, FEATURE_COUNT), np.float32)
        self.ages, self.ended, self.succeeded = np.zeros(count, int), np.zeros(count, bool), np.zeros(count, bool)
        self.figures: dict[str, float] = {}
        self.reset(rng)

    @property
    def state(self) -> list[Array]:
        own = self._targets, self.observations, self.ages, self.ended
        return [self.fleet.vehicles, self.fleet.ticks, self.law.memory, *own]

    def reset(self, rng: np.random.Generator) -> None:
        self.ended[:] = True
        self._restart_and_observe(rng)

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        change, flying = actions - self.law.last_actions, ~self.ended
        self.fleet.tick(self.law.command(actions))
        self.ages += 1
        self._restart_and_observe(rng)
        angles, _, position, velocity, _, target, _ = np.hsplit(self.observations, range(3, 19, 3))
        distance = np.linalg.norm(target - position, axis=1)
        events = distance < ARRIVED, (abs(angles[:, :2]) > np.pi / 2).any(axis=1), (abs(position) > BOUND).any(axis=1)
        rewards = reward(target - position, velocity, change, self._k1) + np.select(events, [REACHED, TIPPED, STRAYED])
        terminated, truncated = np.any(events, axis=0), self.ages >= EPISODE_SECONDS * self.steps_per_second
        self.succeeded, self.ended[:] = events[0], terminated | truncated
        self.figures = {"distance": float(distance.mean()), "arrivals": events[0].mean()}
        return rewards * flying, terminated, truncated

    def scene(self, vehicle: int) -> Scene:
        return Scene(get(self._targets["position"], self.fleet.count)[vehicle])

    def _restart_and_observe(self, rng: np.random.Generator) -> None:
        if len(which := np.flatnonzero(self.ended)):
            put(columns(self.fleet.vehicles), self._starts[rng.integers(START_POOL, size=len(which))], which)
            offsets = spatial_vectors(rng, rng.uniform(*DISTANCES, len(which)))
            put(self._targets["position"], offsets - [0, 0, ALTITUDE], which)
            self.law.reset(which)
            self.ages[which], self.ended[:] = 0, False
        self.observations[:] = self.law.observe(self.fleet.truth, self._targets)
