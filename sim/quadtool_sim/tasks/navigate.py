"""The planner's task: follow a route to its goal, touching nothing, over a frozen controller and with no shield."""

from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.chart import Chart
from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array, get
from quadtool_bridge.autonomy.perception import FEATURE_COUNT, FEATURE_SCALE
from quadtool_bridge.autonomy.planner import ACTION_COUNT, Planner
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.cores import spread
from quadtool_sim.flights import ESTIMATE_LAG, Flights
from quadtool_sim.vehicle.conditions import randomised, standard
from quadtool_sim.world.generators import TRAINING, WALLED, suite
from quadtool_sim.world.world import World

MARGIN = 0.06  # m; training counts a miss this near as a collision
COMFORT = 0.5  # m of clearance below which closeness costs
PATIENCE = 50  # steps without progress that end a flight; on board, the route would have been mended
REVERSALS = 0.003  # of the route, in each step; on board, a dead end does that
USUAL = 0.6  # share of flights with the nominal vehicle in still air
SCANS_AT_ONCE = 4  # few enough to stay in the cache

# An action shows in the vehicle's motion only steps later, so most of the reward judges the commanded velocity at once:
# by its speed along the opening, and by the clearance that holding it would leave.
FORESIGHT = np.linspace(0.15, 1.0, 6, dtype=np.float32)  # s
VELOCITY_LAG = 0.4  # s
FORESEEN_COMFORT, COMFORT_TIME = 0.1, 0.06  # it is so many m, and so many s of the speed
OPENING_REWARD, PROGRESS_REWARD = 0.065, 0.035  # for a step at top speed
MOVING_REWARD, CRAWL = 0.02, 0.35  # for a step at this share of it or more, so that a tight place is no reason to stop
ARRIVAL_REWARD = 2.0  # about what flying on for ever would earn
COLLISION_COST, DANGER_COST, CLOSENESS_COST = 3.0, 0.4, 0.05
JITTER_COST, CLIMB_COST = 0.2, 0.4


def _training_route(world: World, radius: float, blind: bool) -> Array | None:
    """The route that mapping would arrive at. A blind one is that of the first moment, which leaves more to avoid."""
    shapes = world.shapes.copy()
    shapes["mapped"] |= not blind
    briefing = replace(world, shapes=shapes).briefing(radius)
    return Chart(briefing.known, briefing.errand, radius).route(world.start, world.goal)


class Navigate:
    feature_scale = FEATURE_SCALE
    action_count = ACTION_COUNT

    def __init__(
        self, airframe: Airframe, sensor: Sensor, controller: Policy, count: int, seed: int, worlds: int = 640
    ) -> None:
        pool = suite("training", TRAINING, worlds, airframe.radius, seed)
        routes: list[Array | None] = [None] * worlds

        def search(first: int, stop: int) -> None:
            for k in range(first, stop):
                blind = k % 3 == 0 and not pool[k].name.startswith(WALLED)
                routes[k] = _training_route(pool[k], airframe.radius, blind)

        spread(search, worlds, 1)
        self._worlds = [world for world, route in zip(pool, routes, strict=True) if route is not None]
        self._routes = [route for route in routes if route is not None]
        self._airframe, self._speed = airframe, airframe.envelope.speed
        self.flights = Flights(airframe, sensor, controller, self._worlds, count, seed)
        self.planner = Planner(airframe.envelope, sensor, count)
        self.observations = np.zeros((count, FEATURE_COUNT + 1), np.float32)  # and the true closeness, for the critics
        self.ended, self._nearest, self._waited = np.ones(count, bool), np.zeros(count), np.zeros(count, int)
        self.figures: dict[str, float] = {}
        self._restart_and_sense(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        own = self.planner.progress.view(np.uint8), self.observations, self.ended, self._nearest, self._waited
        return [*self.flights.state, *own]

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        flights, planner, progress = self.flights, self.planner, self.planner.progress
        last, aim, flying = progress["command"].copy(), progress["aim"].copy(), ~self.ended
        aim /= np.linalg.norm(aim, axis=1, keepdims=True) + 1e-6
        commanded = planner.plan(planner.velocities(actions))[:, VELOCITY]
        along_opening = (commanded * progress["opening"]).sum(axis=1) / self._speed
        danger = self._danger(commanded)
        positions, room = flights.fly(planner.plans)
        room = np.where(flying, room.min(axis=0), np.inf)
        self._restart_and_sense(rng)

        pace = ((positions[-1] - positions[0]) * aim).sum(axis=1) * CONTROL_HZ / (TICKS_PER_PLAN - 1)
        closeness = np.maximum(1 - room / COMFORT, 0) ** 2
        self.observations[:, -1] = 2 * closeness
        collided, arrived = room < MARGIN, progress["arrived"] != 0
        off_slope = commanded[:, 2] - aim[:, 2] * np.linalg.norm(commanded, axis=1)
        rewards = OPENING_REWARD * along_opening + PROGRESS_REWARD * pace / self._speed
        rewards += MOVING_REWARD * np.clip(along_opening / CRAWL, 0, 1)
        rewards += np.where(collided, -COLLISION_COST, ARRIVAL_REWARD * arrived)
        rewards -= DANGER_COST * danger + CLOSENESS_COST * closeness
        rewards -= (JITTER_COST * np.square(commanded - last).sum(axis=1) + CLIMB_COST * off_slope**2) / self._speed**2
        self.figures = {"collisions": collided.mean(), "arrivals": arrived.mean(), "pace": (pace * flying).mean()}
        gained = progress["remaining"] < self._nearest - 0.5
        self._nearest[gained], self._waited[:] = progress["remaining"][gained], np.where(gained, 0, self._waited + 1)
        truncated = self._waited > PATIENCE
        self.ended[:] = collided | arrived | truncated
        return rewards * flying, collided | arrived, truncated

    def _danger(self, commanded: Array) -> Array:
        """From 0 to 2, and higher the sooner that holding these velocities would come too close."""
        position, velocity = (get(self.flights.fleet.truth[name], len(commanded)) for name in ("position", "velocity"))
        t = FORESIGHT[:, None, None]
        foreseen = position + commanded * t - (velocity - commanded) * VELOCITY_LAG * np.expm1(-t / VELOCITY_LAG)
        least_room = np.minimum.accumulate(self.flights.room_at(foreseen, FORESIGHT))
        comfort = FORESEEN_COMFORT + COMFORT_TIME * np.linalg.norm(commanded, axis=1)
        return np.clip(1 - least_room / comfort, 0, 2).mean(axis=0)

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        for vehicle in np.flatnonzero(rng.random(len(self.ended)) < REVERSALS).tolist():
            flight = self.planner.progress[vehicle]
            if flight["remaining"] > 5 and self.flights.times[vehicle] > 4:
                self.planner.follow(vehicle, np.vstack([flight["position"], flight["corners"][flight["leg"] :: -1]]))
                self._nearest[vehicle] = np.inf
        if len(vehicles := np.flatnonzero(self.ended)):
            worlds = rng.integers(len(self._worlds), size=len(vehicles))
            headings = np.pi * rng.uniform(-1, 1, len(vehicles)) ** 3
            usual = rng.random() < USUAL
            conditions = standard(rng, len(vehicles)) if usual else randomised(rng, len(vehicles), self._airframe)
            self.flights.start(vehicles, worlds, conditions, headings)
            for vehicle, k in zip(vehicles.tolist(), worlds, strict=True):
                self.planner.reset(vehicle, self._worlds[k].errand, self._routes[k])
            self._nearest[vehicles] = np.inf
        spread(self._sense, len(self.ended), SCANS_AT_ONCE, int(rng.integers(2**31)))
        self.observations[:, :FEATURE_COUNT] = self.planner.features
        self.ended[:] = False

    def _sense(self, first: int, stop: int, draw: int) -> None:
        for at in range(first, stop, SCANS_AT_ONCE):
            scans = self.flights.scan(draw, range(at, min(at + SCANS_AT_ONCE, stop)))
            self.planner.observe(self.flights.fleet.estimate, scans, self.flights.times.astype(float), ESTIMATE_LAG, at)
