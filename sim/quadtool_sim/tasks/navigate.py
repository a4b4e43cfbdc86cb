"""The planner's task: follow a route to its goal, touching nothing, over a frozen controller."""

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array, get
from quadtool_bridge.autonomy.perception import FEATURE_COUNT, FEATURE_SCALE
from quadtool_bridge.autonomy.planner import ACTION_COUNT
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.flights import Flights
from quadtool_sim.vehicle.conditions import randomised
from quadtool_sim.world.generators import TRAINING, suite

MARGIN = 0.12  # m; training counts a miss this near as a collision
COMFORT = 0.6  # m of clearance below which closeness costs

# An action shows in the vehicle's motion only steps later, so most of the reward judges the commanded velocity at once:
# by its speed along the opening, and by the clearance that holding it would leave.
FORESIGHT = np.linspace(0.15, 1.0, 6, dtype=np.float32)  # s
VELOCITY_LAG = 0.4  # s
FORESEEN_COMFORT = 0.25  # m
OPENING_REWARD, PROGRESS_REWARD = 0.095, 0.025  # for a step at top speed
ARRIVAL_REWARD = 1.3  # about what flying on for ever would earn
COLLISION_COST, DANGER_COST, CLOSENESS_COST = 2.0, 0.35, 0.05
JITTER_COST, CLIMB_COST, HEIGHT_COST = 0.05, 0.03, 0.01


class Navigate:
    feature_scale = FEATURE_SCALE
    action_count = ACTION_COUNT

    def __init__(
        self, airframe: Airframe, sensor: Sensor, controller: Policy, count: int, seed: int, worlds: int = 1024
    ) -> None:
        pool = suite(TRAINING, worlds, airframe.radius, seed)
        self._airframe, self._time_limits = airframe, np.array([world.time_limit for world in pool])
        self._speed = airframe.envelope.speed
        self.flights = Flights(airframe, sensor, controller, pool, count, seed)
        self.observations = np.zeros((count, FEATURE_COUNT + 1), np.float32)  # and the true closeness, for the critics
        self.ended = np.ones(count, bool)
        self.figures: dict[str, float] = {}
        self._restart_and_sense(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        return [*self.flights.state, self.observations, self.ended]

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        flights, progress = self.flights, self.flights.planner.progress
        before, jitter = progress["remaining"].copy(), np.square(actions - progress["last_action"]).sum(axis=1)
        off_height, flying = np.minimum(np.abs(progress["ahead"][:, 2]), 3), ~self.ended
        commanded = flights.planner.plan(actions)[:, VELOCITY]
        along_opening, danger = (commanded * progress["opening"]).sum(axis=1), self._danger(commanded)
        room = np.where(flying, flights.fly(flights.planner.plans)[1].min(axis=0), np.inf)
        self._restart_and_sense(rng)

        pace = np.clip((before - progress["remaining"]) * CONTROL_HZ / TICKS_PER_PLAN, -self._speed, self._speed)
        closeness = np.maximum(1 - room / COMFORT, 0) ** 2
        self.observations[:, -1] = 2 * closeness
        collided, arrived = room < MARGIN, progress["arrived"] != 0
        rewards = (OPENING_REWARD * along_opening + PROGRESS_REWARD * pace) / self._speed
        rewards += np.where(collided, -COLLISION_COST, ARRIVAL_REWARD * arrived)
        rewards -= DANGER_COST * danger + CLOSENESS_COST * closeness
        rewards -= JITTER_COST * jitter + CLIMB_COST * actions[:, 2] ** 2 + HEIGHT_COST * off_height
        self.figures = {"collisions": collided.mean(), "arrivals": arrived.mean(), "pace": (pace * flying).mean()}
        truncated = flights.times > self._time_limits[flights.world]
        self.ended[:] = collided | arrived | truncated
        return rewards * flying, collided | arrived, truncated

    def _danger(self, commanded: Array) -> Array:
        """From 0 to about 1, and higher the sooner that holding these velocities would come too close."""
        position, velocity = (get(self.flights.fleet.truth[name], len(commanded)) for name in ("position", "velocity"))
        t = FORESIGHT[:, None, None]
        foreseen = position + commanded * t - (velocity - commanded) * VELOCITY_LAG * np.expm1(-t / VELOCITY_LAG)
        least_room = np.minimum.accumulate(self.flights.room_at(foreseen, FORESIGHT))
        return np.maximum(1 - least_room / FORESEEN_COMFORT, 0).mean(axis=0)

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        if count := self.ended.sum():
            worlds, headings = rng.integers(len(self._time_limits), size=count), np.pi * rng.uniform(-1, 1, count) ** 3
            self.flights.start(np.flatnonzero(self.ended), worlds, randomised(rng, count, self._airframe), headings)
        self.observations[:, :FEATURE_COUNT] = self.flights.sense(rng)
        self.ended[:] = False
