"""One vehicle's navigation: scans and estimates in, plans out. It is given nothing else of the world."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.explorer import Explorer
from quadtool_bridge.autonomy.guide import Guide
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import HOLDS, VELOCITY, Envelope
from quadtool_bridge.autonomy.resets import shift_senses
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.shield import CAUSES, screen

Steering: TypeAlias = Callable[[Planner], Array]  # from a planner that has observed, to a row with a velocity


@dataclass(frozen=True)
class Briefing:
    """All that a vehicle knows before it flies."""

    errand: Errand
    known: OccupancyMap
    explores: bool = False  # in place of flying to the goal


class Intervention(NamedTuple):
    time: float  # s
    cause: str
    position: list[float]  # m, NED
    wanted: list[float]  # m/s, NED
    passed: list[float]


def learned(policy: Policy) -> Steering:
    return lambda planner: planner.velocities(policy(planner.features))


class Navigator:
    """Call `plan` for each scan, ten times a second, and `review` once that plan is on its way."""

    def __init__(
        self, envelope: Envelope, sensor: Sensor, briefing: Briefing, steering: Steering, shielded: bool = True
    ) -> None:
        self._steering, self._shielded = steering, shielded
        self.planner, errand = Planner(envelope, sensor), briefing.errand
        self.planner.rig["changes_level"] = True
        self.guide = (Explorer if briefing.explores else Guide)(briefing.known, errand, envelope.radius)
        self.planner.reset(0, errand, self.guide.first_route(errand.start))
        self._flight, self._time = self.planner.progress[0], np.zeros(1)
        self.steps = 0
        self.interventions: list[Intervention] = []

    def plan(self, state: Array, scan: Array, time: float, lag: float) -> Array:
        """For a `STATE` block that is `lag` seconds older than the scan, which is (3, n) in the sensor's frame."""
        self._time[0], self.steps = time, self.steps + 1
        self.planner.observe(state, scan[None], self._time, lag)
        plan = self.planner.plan(self._steering(self.planner))[0]
        if self.guide.lost or self.guide.ending:
            plan[VELOCITY] = plan[HOLDS] = self._flight["command"] = 0
        wanted = plan[VELOCITY].tolist()
        if self._shielded and (cause := screen(self.planner.rig, self.planner.progress, plan)):
            position, passed = self._flight["position"].tolist(), plan[VELOCITY].tolist()
            self.interventions.append(Intervention(time, CAUSES[cause], position, wanted, passed))
        return plan

    def review(self) -> None:
        """Map the last scan and mend the route. This is the slow part."""
        if (corners := self.guide.review(self.planner.progress)) is not None:
            self.planner.follow(0, corners)

    def shift(self, offset: Array, turn: float, prior: OccupancyMap, with_goal: bool) -> None:
        """Follow a reset of the estimate. A goal goes along only if it stands for staying put."""
        shift_senses(self._flight, offset, turn)
        self.guide.shift(offset, prior)
        if with_goal:
            self.guide.goal = self._flight["corners"][self._flight["corner_count"] - 1] = self.guide.goal + offset
