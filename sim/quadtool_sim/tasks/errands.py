"""What the planner's tasks share: a pool of worlds with routes, flights through them, sensing and restarts."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from quadtool_bridge.autonomy.chart import Chart
from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import PLAN_HZ, Array, get
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.cores import spread
from quadtool_sim.flights import ESTIMATE_LAG, Flights
from quadtool_sim.tasks.task import Scene
from quadtool_sim.variant import Variant
from quadtool_sim.vehicle.conditions import randomised, standard
from quadtool_sim.world.generators import TRAINING, WALLED, suite
from quadtool_sim.world.world import World

PATIENCE = 5  # s without progress that end a flight; on board, the route would have been mended
USUAL = 0.6  # share of flights with the nominal vehicle in still air
SCANS_AT_ONCE = 4  # few enough to stay in the cache

Pool = tuple[list[World], list[Array]]  # worlds, and a route through each


def _training_route(world: World, radius: float, blind: bool) -> Array | None:
    """The route that mapping would arrive at. A blind one is that of the first moment, which leaves more to avoid."""
    shapes = world.shapes.copy()
    shapes["mapped"] |= not blind
    briefing = replace(world, shapes=shapes).briefing(radius)
    return Chart(briefing.known, briefing.errand, radius).route(world.start, world.goal)


@lru_cache(maxsize=1)  # the trials of a sweep come seed by seed
def training_pool(name: str, count: int, radius: float, seed: int, all_blind: bool) -> Pool:
    worlds = suite(name, TRAINING, count, radius, seed)
    routes: list[Array | None] = [None] * count

    def search(first: int, stop: int) -> None:
        for k in range(first, stop):
            blind = all_blind or (k % 3 == 0 and not worlds[k].name.startswith(WALLED))
            routes[k] = _training_route(worlds[k], radius, blind)

    spread(search, count, 1)
    passable = [world for world, route in zip(worlds, routes, strict=True) if route is not None]
    return passable, [route for route in routes if route is not None]


class Errands:
    """Most of a `Task`. An observation begins with the planner's features."""

    def __init__(
        self,
        airframe: Airframe,
        sensor: Sensor,
        controller: Policy,
        count: int,
        seed: int,
        variant: Variant,
        pool: Pool,
        width: int,
    ) -> None:
        self._worlds, self._routes = pool
        self._airframe, self._variant = airframe, variant
        self.steps_per_second, self._step_share = float(variant.plan_hz), PLAN_HZ / variant.plan_hz
        self.flights = Flights(airframe, sensor, controller, self._worlds, count, seed, variant)
        self.fleet, self.planner = self.flights.fleet, variant.planner(airframe.envelope, sensor, count)
        self.observations = np.zeros((count, width), np.float32)
        self.ended, self._nearest, self._waited = np.ones(count, bool), np.zeros(count), np.zeros(count, int)
        self.succeeded = np.zeros(count, bool)
        self.figures: dict[str, float] = {}
        self._restart_and_sense(np.random.default_rng(seed))

    @property
    def state(self) -> list[Array]:
        own = self.planner.progress.view(np.uint8), self.observations, self.ended, self._nearest, self._waited
        return [*self.flights.state, *own]

    def reset(self, rng: np.random.Generator) -> None:
        self.planner.forget()
        self.ended[:], self._waited[:], self.observations[:] = True, 0, 0
        self._restart_and_sense(rng)

    def scene(self, vehicle: int) -> Scene:
        flight, flights = self.planner.progress[vehicle], self.flights
        world, time = self._worlds[flights.world[vehicle]], float(flights.times[vehicle])
        return Scene(flight["position"] + flight["ahead"], world, time)

    def _out_of_bounds(self) -> Array:
        low, high = np.array([(self._worlds[k].low, self._worlds[k].high) for k in self.flights.world]).swapaxes(0, 1)
        position = get(self.fleet.truth["position"], self.fleet.count)
        return ((position < low) | (position > high)).any(axis=1)

    def _endings(self, collided: Array) -> tuple[Array, Array]:
        """Terminated and truncated."""
        progress = self.planner.progress
        arrived, gained = progress["arrived"] != 0, progress["remaining"] < self._nearest - 0.5
        self._nearest[gained], self._waited[:] = progress["remaining"][gained], np.where(gained, 0, self._waited + 1)
        truncated = self._waited > PATIENCE * self.steps_per_second
        self.succeeded, self.ended[:] = arrived & ~collided, collided | arrived | truncated
        self.figures = {"collisions": collided.mean(), "arrivals": arrived.mean()}
        return collided | arrived, truncated

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        if len(vehicles := np.flatnonzero(self.ended)):
            worlds = rng.integers(len(self._worlds), size=len(vehicles))
            headings = np.pi * rng.uniform(-1, 1, len(vehicles)) ** 3
            usual = rng.random() < USUAL
            conditions = standard(rng, len(vehicles)) if usual else randomised(rng, len(vehicles), self._airframe)
            if self._variant.recipe == "paper":  # which steers no heading, and randomises nothing
                conditions, headings = standard(rng, len(vehicles)), 0 * headings
            self.flights.start(vehicles, worlds, conditions, headings)
            for vehicle, k in zip(vehicles.tolist(), worlds, strict=True):
                self.planner.reset(vehicle, self._worlds[k].errand, self._routes[k])
            self._nearest[vehicles] = np.inf
        spread(self._sense, len(self.ended), SCANS_AT_ONCE, int(rng.integers(2**31)))
        self.observations[:, : self.planner.features.shape[1]] = self.planner.features
        self.ended[:] = False

    def _sense(self, first: int, stop: int, draw: int) -> None:
        scan, estimate, times = self.flights.scanner(draw), self.flights.estimate, self.flights.times.astype(float)
        for at in range(first, stop, SCANS_AT_ONCE):
            self.planner.observe(estimate, scan(range(at, min(at + SCANS_AT_ONCE, stop))), times, ESTIMATE_LAG, at)
