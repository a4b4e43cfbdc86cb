"""From a step's state and scan to its plan. It has no other input, so a log's steps can be run through it again."""

from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.autonomy.guide import ENDINGS
from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.autonomy.lanes import STATE, Array, blocks, only_lane
from quadtool_bridge.autonomy.navigator import Briefing, Navigator, learned
from quadtool_bridge.autonomy.records import Step
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.shield import CAUSES


class Episodes:
    """Each episode has a new navigator, which starts where the vehicle is and knows only the briefing, which
    leg is due, and the directive in force.

    In episode 0 someone else is flying, and its goal is where it starts. So is every goal if the vehicle only `hovers`.
    """

    def __init__(self, policy: Policy, envelope: Envelope, sensor: Sensor, briefing: Briefing, hovers: bool) -> None:
        self._steering, self._envelope, self._sensor = learned(policy), envelope, sensor
        self._briefing, self._hovers, self._state = briefing, hovers, blocks(STATE, 1)
        self.episode, self._shift, self._stays = 0.0, np.zeros(4, np.float32), True
        self.navigator: Navigator
        self._legs_done, self._directives = 0, 0.0
        rehearsal = Step()  # loads the kernels
        rehearsal.position[:], rehearsal.attitude[0], rehearsal.episode[0] = briefing.errand.start, 1, -1
        self.plan(rehearsal, np.zeros((3, 1), np.float32), 0.0)
        self.navigator.review()
        self.navigator.guide.chart.warm_up()

    def plan(self, step: Step, scan: Array, time: float) -> None:
        """Fill in the step's plan. Call `navigator.review` once that is on its way."""
        if step.episode[0] != self.episode:
            self._begin(step)
        navigator, shift = self.navigator, step.shift - self._shift
        if shift.any():
            navigator.shift(shift[:3], float(shift[3]), self._briefing.known, self._stays)
            self._shift = step.shift.copy()
        if step.directives[0] != self._directives and self.episode > 0:
            self._directives = float(step.directives[0])
            navigator.obey(Directive.of(step.directive), step.state)
        only_lane(self._state)[:] = step.state
        step.plan[:] = navigator.plan(self._state, scan, time, step.lag[0])
        change = navigator.interventions.pop() if navigator.interventions else None
        step.cause[0], step.wanted[:] = (CAUSES.index(change.cause), change.wanted) if change else (0, 0)
        step.ending[0], step.legs_done[0] = ENDINGS.index(navigator.guide.ending), navigator.mission.done
        tour = navigator.tour
        step.goal[:] = tour.legs[-1].goal if tour.descends else navigator.guide.goal
        step.descending[0], step.reached[0] = tour.descends, 0 < len(tour.legs) == tour.done

    def _begin(self, step: Step) -> None:
        self.episode, self._shift = float(step.episode[0]), step.shift.copy()
        self._directives = 0.0
        briefing, start, itinerary = self._briefing, step.position.astype(float), self._briefing.errand.itinerary
        if not self._stays:
            self._legs_done = itinerary.resumed(self.navigator.mission.done)
        self._stays, errand = self._hovers or not self.episode, replace(briefing.errand, start=start)
        if self._stays:
            errand = replace(errand, goal=start.copy(), itinerary=Itinerary(zones=itinerary.zones))
        known = replace(briefing.known, cells=briefing.known.cells.copy())
        briefing = Briefing(errand, known, briefing.explores and not self._stays)
        self.navigator = Navigator(self._envelope, self._sensor, briefing, self._steering, legs_done=self._legs_done)
