"""One vehicle's navigation: scans and estimates in, plans out. It is given nothing else of the world."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.directive import Directive, Task
from quadtool_bridge.autonomy.explorer import Explorer
from quadtool_bridge.autonomy.guide import NO_WAY_DOWN, Guide, corners_ahead
from quadtool_bridge.autonomy.itinerary import Leg
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, VELOCITY, Envelope
from quadtool_bridge.autonomy.resets import shift_senses
from quadtool_bridge.autonomy.route import NO_COLUMN, Errand
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.shield import CAUSES, screen
from quadtool_bridge.autonomy.tour import Tour
from quadtool_bridge.autonomy.vectors import nose_heading
from quadtool_bridge.errors import InputError

Steering: TypeAlias = Callable[[Planner], Array]  # from a planner that has observed, to a row with a velocity

AT_REST = 0.3  # m/s
NUDGE = 1.0  # m by which a goal may move and keep its route


@dataclass(frozen=True)
class Briefing:
    """All that a vehicle knows before it flies."""

    errand: Errand
    known: OccupancyMap
    explores: bool = False  # in place of flying to the goal

    @classmethod
    def of(
        cls,
        errand: Errand,
        radius: float,
        earlier: OccupancyMap | None = None,
        explores: bool = False,
        roams: bool = False,
    ) -> "Briefing":
        """With a map of the errand's surroundings, which knows what an earlier one does.

        One that `roams` may be sent anywhere in the bounds.
        """
        low, high = (errand.low, errand.high) if explores or roams else errand.surroundings()
        if earlier and ((earlier.high <= errand.low) | (earlier.low >= errand.high)).any():
            raise InputError("the map is of another place: it lies wholly outside the bounds")
        if earlier and explores:  # nothing that was mapped is lost
            low, high = np.minimum(low, earlier.low), np.maximum(high, earlier.high)
        known = OccupancyMap.empty(low, high, radius)
        if earlier:
            known.absorb(earlier)
        return cls(errand, known, explores)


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
        self,
        envelope: Envelope,
        sensor: Sensor,
        briefing: Briefing,
        steering: Steering,
        shielded: bool = True,
        legs_done: int = 0,
        planner: Planner | None = None,
    ) -> None:
        self._steering, self._shielded, self._top_speed = steering, shielded, envelope.speed
        self._radius = envelope.radius
        self.planner, self._errand = planner or Planner(envelope, sensor), briefing.errand
        rig, errand, edges = self.planner.rig[0], self._errand, self._errand.itinerary.edges()
        rig["changes_level"], rig["edge_count"], rig["edges"][: len(edges)] = True, len(edges), edges
        self.guide = (Explorer if briefing.explores else Guide)(briefing.known, errand, envelope.radius)
        self._flight, self._time = self.planner.progress[0], np.zeros(1)
        self.tour = self.mission = Tour(errand.itinerary.legs, legs_done)
        self.directive, self._halts, self._heading = Directive(), False, math.nan
        self.planner.reset(0, errand, np.array([errand.start, errand.goal]))
        self._set_off(errand.start)
        self.steps = 0
        self.interventions: list[Intervention] = []

    def plan(self, state: Array, scan: Array, time: float, lag: float) -> Array:
        """For a `STATE` block that is `lag` seconds older than the scan, which is (3, n) in the sensor's frame."""
        self._time[0], self.steps = time, self.steps + 1
        self.planner.observe(state, scan[None], self._time, lag)
        if self.tour.descends:
            self.tour.aim_down(self._flight)
        plan = self.planner.plan(self._steering(self.planner))[0]
        if self.guide.lost or self.guide.ending or self._halts:
            plan[VELOCITY] = plan[HOLDS] = self._flight["command"] = 0
        if not math.isnan(self._heading) and (self._halts or self._flight["arrived"]):
            plan[HEADING] = self._heading
        wanted = plan[VELOCITY].tolist()
        if self._shielded and (cause := screen(self.planner.rig, self.planner.progress, plan)):
            position, passed = self._flight["position"].tolist(), plan[VELOCITY].tolist()
            self.interventions.append(Intervention(time, CAUSES[cause], position, wanted, passed))
        return plan

    def review(self) -> None:
        """Map the last scan and mend the route. This is the slow part."""
        time = float(self._time[0])
        if self._halts:
            self.guide.review(self.planner.progress, travels=False)
            if self.directive.task == Task.LAND and math.hypot(*self._flight["velocity"]) < AT_REST:
                position = self._flight["position"]
                self._halts, self.tour = False, self._tour_for(self.directive._replace(goal=position.tolist()))
                self._set_off(position.astype(float))
        elif not self.tour.descends and (corners := self.guide.review(self.planner.progress)) is not None:
            self.planner.follow(0, corners)
        elif self.tour.descends and self.tour.is_blocked(self._flight, time):
            self.guide.ending = NO_WAY_DOWN
        elif self.tour.advance(self._flight, time):
            self._set_off(self._flight["position"].astype(float))

    def obey(self, directive: Directive, state: Array) -> None:
        """For a row that begins with the position, the velocity and the attitude."""
        goes_on = self.directive.task == directive.task == Task.GOTO and not (self.guide.lost or self.guide.ending)
        nudged = goes_on and math.dist(directive.goal, self.guide.goal) < NUDGE
        self.directive, self._halts = directive, directive.task in (Task.HOLD, Task.LAND)
        self._heading = nose_heading(state[6:10]) if self._halts else directive.heading
        self.guide.redirect()
        self.tour = Tour((), 0) if self._halts else self._tour_for(directive)
        if not self._halts:
            self._set_off(state[:3].astype(float), nudged)

    def _tour_for(self, directive: Directive) -> Tour:
        itinerary = self._errand.itinerary
        if directive.task != Task.ERRAND:
            return Tour(directive.legs(self._radius), 0)
        self.mission = Tour(itinerary.legs, itinerary.resumed(self.mission.done))
        return self.mission if itinerary.legs else Tour((Leg(item=0, goal=self._errand.goal.tolist()),), 0)

    def _set_off(self, start: Array, nudged: bool = False) -> None:
        """On the leg that is due, or else for the goal. If that was only `nudged`, the route stays, lest it dither."""
        errand = self._errand
        if self.tour.legs:
            leg = self.tour.legs[self.tour.done]
            errand = replace(errand, start=start, goal=np.array(leg.goal))
            self.planner.rig["speed"] = leg.speed_within(self._top_speed)
            takes_off = self.directive.task == Task.ERRAND  # any other climb may be under a roof
            self._flight["sight"]["column"] = errand.column(leg.lands) if leg.lands or takes_off else NO_COLUMN
        if self.tour.descends and not self._is_clear_down(start, errand.goal):
            self.guide.ending = NO_WAY_DOWN
        ends = start, errand.goal
        if nudged:
            self.guide.goal = errand.goal
            self.planner.follow(0, np.vstack([start, corners_ahead(self._flight)[:-1], errand.goal]))
        else:
            self.planner.follow(0, np.array(ends) if self.tour.descends else self.guide.first_route(*ends))

    def _is_clear_down(self, start: Array, end: Array) -> bool:
        """By the map, since the sensor does not look there. A surface lies anywhere in its voxel."""
        known = self.guide.map
        places = np.linspace(start, end, math.ceil(math.dist(start, end) / known.voxel) + 1)
        return not any(known.touches(place, max(self._radius - known.voxel / 2, 0.01)) for place in places)

    def shift(self, offset: Array, turn: float, prior: OccupancyMap, with_goal: bool) -> None:
        """Follow a reset of the estimate. A goal goes along only if it stands for staying put."""
        shift_senses(self._flight, offset, turn)
        self.guide.shift(offset, prior)
        if with_goal and self.directive.task == Task.ERRAND:
            self.guide.goal = self._flight["corners"][self._flight["corner_count"] - 1] = self.guide.goal + offset
