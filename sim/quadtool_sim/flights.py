"""Many vehicles that fly plans through worlds, in virtual time. Training and `eval` both fly these."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, Array, get, put
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.position_control import DEFAULTS, Px4Tracking
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.conditions import Conditions, attitudes
from quadtool_sim.vehicle.drift import Drift
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.index import build_index, clearances
from quadtool_sim.world.lidar import Lidar
from quadtool_sim.world.world import World

PLAN_DELAY = 4  # ticks from a scan to the adoption of its plan
ESTIMATE_LAG = 0.02  # s by which the standard estimate is older than a scan


class Flights:
    """A planner gets `estimate` and scans. The worlds and the truth stay here."""

    def __init__(
        self,
        airframe: Airframe,
        sensor: Sensor,
        controller: Policy,
        worlds: Sequence[World],
        count: int,
        seed: int,
        variant: Variant = FLIGHT,
        by_px4: bool = False,
    ) -> None:
        """`by_px4` has a model of PX4's position controller track the targets, in place of the `controller`."""
        self._worlds, self._controller, self._radius = worlds, controller, F(airframe.radius)
        self._index = build_index(worlds)
        self._lidar = Lidar(sensor, self._index)
        self.fleet, self._plan_hz = Fleet(airframe, count, seed), variant.plan_hz
        self.law = Px4Tracking(airframe.control_model, count) if by_px4 else variant.law(airframe, count)
        self.envelope = DEFAULTS.within(airframe.envelope) if by_px4 else airframe.envelope
        self.reference = variant.reference(self.envelope, count)
        self.drift: Drift | None = None
        self.world = np.zeros(count, np.int64)  # which world each vehicle is in
        self.times = np.zeros(count, np.float32)  # s since each started

    @property
    def state(self) -> list[Array]:
        reference = self.reference
        flying = [self.fleet.vehicles, self.fleet.ticks, self.law.memory, self.world, self.times]
        return [*flying, reference.targets, reference.plans, reference.fences]

    def start(self, vehicles: Array, worlds: Array, conditions: Conditions, headings: Array) -> None:
        """Put some vehicles in a hover at the starts of some worlds."""
        self.world[vehicles], self.times[vehicles] = worlds, 0
        starts = np.array([self._worlds[k].start for k in worlds])
        self.fleet.reset(vehicles, conditions, starts, attitude=attitudes(np.zeros_like(starts), headings))
        self.law.reset(vehicles)
        for vehicle, k, heading in zip(vehicles, worlds, headings, strict=True):
            self.reference.reset(vehicle, self._worlds[k].errand, heading)

    @property
    def estimate(self) -> Array:
        """Contiguous however many blocks there are, or the kernels that read it would be compiled for each layout."""
        if not self.drift:
            return np.ascontiguousarray(self.fleet.estimate)
        drifted = self.fleet.estimate.copy()
        put(drifted["position"], get(drifted["position"], self.fleet.count) + self.drift.errors)
        return drifted

    def scanner(self, draw: int) -> Callable[[range], Array]:
        """Gives the scans of some vehicles, until they next fly."""
        return partial(self._lidar.scan, self.world, np.ascontiguousarray(self.fleet.truth), self.times, draw)

    def fly(self, plans: Array) -> tuple[Array, Array]:
        """Fly one planner step. Returns the true position and clearance after each tick, as (tick, vehicle, ...)."""
        count = self.fleet.count
        now, hz = int(self.fleet.ticks), self._plan_hz
        ticks = -(-(now * hz // CONTROL_HZ + 1) * CONTROL_HZ // hz) - now  # at 20 Hz, 8 and 7 in turn
        positions, times = (
            np.empty((ticks, count, 3), np.float32),
            np.arange(1, ticks + 1, dtype=np.float32) / CONTROL_HZ,
        )
        for tick in range(ticks):
            if tick == PLAN_DELAY:
                self.reference.plans[:] = plans
            estimate = self.estimate
            self.fleet.tick(self.law.step(self._controller, estimate, self.reference.step(estimate)))
            positions[tick] = get(self.fleet.truth["position"], count)
        if self.drift:
            self.drift.follow(positions[-1])
        room = self.room_at(positions, times)
        self.times += times[-1]
        return positions, room

    def room_at(self, positions: Array, seconds: Array) -> Array:
        """The true clearance at positions, (time, vehicle, 3), that are reached so many seconds from now."""
        worlds, times = np.repeat(self.world, len(seconds)), (self.times[:, None] + seconds).ravel()
        paths = np.ascontiguousarray(positions.swapaxes(0, 1)).reshape(-1, 3)
        return clearances(self._index, worlds, paths, times, self._radius).reshape(-1, len(seconds)).T
