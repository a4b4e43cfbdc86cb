"""The planner's task: follow a route to its goal, touching nothing, over a frozen controller."""

import os

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array, get
from quadtool_bridge.autonomy.planner import ACTION_COUNT, FEATURE_COUNT, FEATURE_SCALE
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.flights import Flights
from quadtool_sim.vehicle.conditions import randomised
from quadtool_sim.world.generators import TRAINING, suite

P = eval(os.environ.get("P", "{}"))
MARGIN = P.get("margin", 0.05)  # m; training counts a miss this near as a collision
COMFORT = P.get("comfort", 0.6)  # m of clearance below which closeness costs
PROGRESS_REWARD = 0.1  # for a step at top speed
ARRIVAL_REWARD = P.get("arrive", 2.5)  # about what flying on for ever would earn
COLLISION_COST = P.get("crash", 3.0)
CLOSENESS_COST = P.get("close", 0.2)
JITTER_COST = P.get("jitter", 0.02)


class Navigate:
    feature_scale = FEATURE_SCALE * np.where(np.arange(FEATURE_COUNT) >= FEATURE_COUNT - 96, P.get("grid", 1), 1).astype(np.float32)
    action_count = ACTION_COUNT

    def __init__(
        self, airframe: Airframe, sensor: Sensor, controller: Policy, count: int, seed: int, worlds: int = 1024
    ) -> None:
        pool = suite(TRAINING, worlds, airframe.radius, seed)
        self._airframe, self._time_limits = airframe, np.array([world.time_limit for world in pool])
        self._stride = airframe.envelope.speed * TICKS_PER_PLAN / CONTROL_HZ
        self.flights = Flights(airframe, sensor, controller, pool, count, seed)
        self.observations = np.zeros((count, FEATURE_COUNT + 2), np.float32)  # and the true closeness, for the critics
        self.ended = np.ones(count, bool)
        self.figures: dict[str, float] = {}
        self._restart_and_sense(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        return [*self.flights.state, self.observations, self.ended]

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        flights, progress = self.flights, self.flights.planner.progress
        before, jitter = progress["remaining"].copy(), np.square(actions - progress["last_action"]).sum(axis=1)
        opening = progress["ahead"].copy()
        room = np.where(self.ended, np.inf, flights.fly(actions)[1].min(axis=0))
        ahead = flights.room_ahead(flights.planner.plans[:, :3], np.linspace(0.15, P.get("T", 1.0), 8, dtype=np.float32), P.get("lag", 0.35))
        ahead = np.maximum(1 - np.minimum.accumulate(ahead) / P.get("am", 0.4), 0).mean(axis=0)
        flying = ~self.ended
        self._restart_and_sense(rng)

        closeness = np.maximum(1 - room / COMFORT, 0) ** P.get("pow", 2)
        self.observations[:, -1] = 2 * closeness
        collided, arrived = room < MARGIN, progress["arrived"] != 0
        pace = np.clip((before - progress["remaining"]) / self._stride, -1.5, 1.5)
        pace += P.get("guide", 0) * ((get(flights.fleet.truth["velocity"], len(pace)) * opening).sum(1) / 4 - pace)
        rewards = PROGRESS_REWARD * (pace - P.get("concave", 0) * np.maximum(pace, 0) ** 2)
        speed = np.linalg.norm(self.observations[:, 4:7], axis=1) * 4
        near = self.observations[:, 12]
        free = (1 - near) / (0.1 + 0.3 * near)
        risk = np.maximum(1 - free / (P.get("react", 0.35) * speed + speed**2 / 12 + 0.1), 0) * np.minimum(speed / 2, 1)
        self.observations[:, -2] = 2 * risk
        rewards -= P.get("risk", 0) * risk + P.get("vert", 0) * actions[:, 2] ** 2
        rewards += np.where(collided, -COLLISION_COST, ARRIVAL_REWARD * arrived)
        rewards -= CLOSENESS_COST * closeness + JITTER_COST * jitter
        rewards -= P.get("ahead", 0) * ahead
        truncated = flights.times > self._time_limits[flights.world]
        self.ended[:] = collided | arrived | truncated
        return rewards * flying, collided | arrived, truncated

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        if count := self.ended.sum():
            worlds, headings = rng.integers(len(self._time_limits), size=count), np.pi * rng.uniform(-1, 1, count) ** 3
            self.flights.start(np.flatnonzero(self.ended), worlds, randomised(rng, count, self._airframe), headings)
        self.observations[:, :FEATURE_COUNT] = self.flights.sense(rng)
        self.ended[:] = False
