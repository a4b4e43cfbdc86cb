"""The planner's task: follow a route to its goal, touching nothing, over a frozen controller."""

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array, get
from quadtool_bridge.autonomy.planner import ACTION_COUNT, FEATURE_COUNT, FEATURE_SCALE
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.flights import Flights
from quadtool_sim.vehicle.conditions import randomised
from quadtool_sim.world.generators import TRAINING, suite

MARGIN = 0.12  # m; training counts a miss this near as a collision
COMFORT = 0.6  # m of clearance below which closeness costs
REACTION, BRAKING = 0.35, 6.0  # s and m/s², from which the room needed to stop is judged

PROGRESS_REWARD = 0.1  # for a step at top speed
GUIDED_SHARE = 0.6  # of progress is measured along the opening: by the route alone, a trunk dead ahead is a saddle
ARRIVAL_REWARD = 2.5  # about what flying on for ever would earn
COLLISION_COST = 2.0
CLOSENESS_COST, RISK_COST, JITTER_COST, CLIMB_COST = 0.1, 0.15, 0.02, 0.03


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
        self.observations = np.zeros((count, FEATURE_COUNT + 2), np.float32)  # with risk and closeness, for the critics
        self.ended = np.ones(count, bool)
        self.figures: dict[str, float] = {}
        self._restart_and_sense(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        return [*self.flights.state, self.observations, self.ended]

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        flights, progress = self.flights, self.flights.planner.progress
        before, jitter = progress["remaining"].copy(), np.square(actions - progress["last_action"]).sum(axis=1)
        opening, flying = progress["opening"].copy(), ~self.ended
        room = np.where(flying, flights.fly(actions)[1].min(axis=0), np.inf)
        self._restart_and_sense(rng)

        velocity = get(flights.fleet.truth["velocity"], len(actions))
        along_route = (before - progress["remaining"]) * CONTROL_HZ / TICKS_PER_PLAN
        pace = (1 - GUIDED_SHARE) * along_route + GUIDED_SHARE * (velocity * opening).sum(axis=1)
        risk = _risk(np.linalg.norm(velocity, axis=1), progress["room"])
        closeness = np.maximum(1 - room / COMFORT, 0) ** 2
        self.observations[:, FEATURE_COUNT:] = 2 * np.column_stack([risk, closeness])

        collided, arrived = room < MARGIN, progress["arrived"] != 0
        rewards = PROGRESS_REWARD * np.clip(pace / self._speed, -1.5, 1.5)
        rewards += np.where(collided, -COLLISION_COST, ARRIVAL_REWARD * arrived)
        rewards -= (
            CLOSENESS_COST * closeness + RISK_COST * risk + JITTER_COST * jitter + CLIMB_COST * actions[:, 2] ** 2
        )
        self.figures = {"collisions": collided.mean(), "arrivals": arrived.mean(), "pace": (pace * flying).mean()}
        truncated = flights.times > self._time_limits[flights.world]
        self.ended[:] = collided | arrived | truncated
        return rewards * flying, collided | arrived, truncated

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        if count := self.ended.sum():
            worlds, headings = rng.integers(len(self._time_limits), size=count), np.pi * rng.uniform(-1, 1, count) ** 3
            self.flights.start(np.flatnonzero(self.ended), worlds, randomised(rng, count, self._airframe), headings)
        self.observations[:, :FEATURE_COUNT] = self.flights.sense(rng)
        self.ended[:] = False


def _risk(speed: Array, room: Array) -> Array:
    """The share of the room needed to stop that is missing. It fades out below 2 m/s, so that a gap can be entered."""
    return np.maximum(1 - room / (REACTION * speed + speed**2 / (2 * BRAKING) + 0.1), 0) * np.minimum(speed / 2, 1)
