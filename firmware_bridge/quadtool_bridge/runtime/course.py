"""How the errand stands, and so which plan is in force."""

import math
from collections.abc import Callable
from enum import IntEnum

from quadtool_bridge.autonomy.guide import ENDINGS
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, POINT, VELOCITY
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.link.estimate import heading_in
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_bridge.runtime.orders import Orders

SETTLED, SETTLED_TIME, LONGEST_SETTLING = 0.08, 0.5, 6.0  # m from the start, for so many s; s
STEP_PREPARATION = 4.0  # s of hover before a step


class Phase(IntEnum):
    IDLE = 0  # someone else is flying
    SETTLING = 1  # on the start
    UNDER_WAY = 2
    ARRIVED = 3
    ENDED = 4  # there is nowhere left to fly


class Course:
    """It writes the tick's phase, episode, step and plan."""

    def __init__(self, orders: Orders, tick: Tick, plans: Mailbox, say: Callable[[str], None]) -> None:
        self._orders, self._errand, self._tick, self._plans, self._say = (
            orders,
            orders.briefing.errand,
            tick,
            plans,
            say,
        )
        self.phase, self._step, self.has_arrived = Phase.IDLE, Step(), False
        self._legs, self.legs_done = self._errand.itinerary.legs, 0
        self.planned = self._began = self._unsettled = -math.inf

    @property
    def is_landing(self) -> bool:
        last_leg = self._errand.itinerary.lands and self.legs_done >= len(self._legs) - 1
        return last_leg and self.phase in (Phase.UNDER_WAY, Phase.ARRIVED) and not self._orders.conduct.shadow

    def begin(self, now: float) -> None:
        if self._orders.conduct.from_start:
            self.phase, self._began, self._unsettled = Phase.SETTLING, now, now
            self._hold(self._errand.start, 0.0)
        else:
            self._set_off(now)

    def advance(self, now: float, braking: bool) -> None:
        tick = self._tick
        if letter := self._plans.take():
            self._step.load(letter.values)
            if self._step.episode[0] == tick.episode[0] and math.isfinite(sum(self._step.plan.tolist())):
                self.planned = letter.time
                if self.phase != Phase.SETTLING:
                    tick.plan[:], tick.step[0] = self._step.plan, self._step.number[0]
                if self.phase == Phase.UNDER_WAY:
                    self._follow_planner()
        if braking:
            tick.plan[VELOCITY] = 0
        if self.phase == Phase.SETTLING:
            self._settle(now)
        elif self.phase == Phase.UNDER_WAY and self._is_at_goal():
            self.has_arrived = True
            self._enter(Phase.ARRIVED, "arrived")
        tick.phase[0] = self.phase

    def _follow_planner(self) -> None:
        before, self.legs_done = self.legs_done, int(self._step.legs_done[0])
        if before < self.legs_done < len(self._legs):
            leg = self._legs[self.legs_done]
            self._say(f"heading for {'the ground' if leg.lands else f'item {leg.item}'}")
        if ending := ENDINGS[int(self._step.ending[0])]:
            self._enter(Phase.ENDED, f"hovering: {ending}")

    def _settle(self, now: float) -> None:
        waited = now - self._began - STEP_PREPARATION * self._orders.conduct.step
        if waited < 0 or math.dist(self._tick.position, self._errand.start) > SETTLED:
            self._unsettled = now
        if now - self._unsettled > SETTLED_TIME or waited > LONGEST_SETTLING:
            self._set_off(now)

    def _set_off(self, now: float) -> None:
        """Hover until the first plan. With no planner, the target goes straight to the goal."""
        tick, conduct = self._tick, self._orders.conduct
        tick.episode[0], self.planned = tick.episode[0] + 1, now
        self.legs_done = self._errand.itinerary.resumed(self.legs_done)
        heading = 0.0 if conduct.from_start else heading_in(tuple(tick.state))
        self._hold(tick.position if self._orders.plans else self._errand.goal, heading)
        self._enter(Phase.UNDER_WAY, "hovering" if conduct.hovers else "stepping" if conduct.step else "navigating")

    def _is_at_goal(self) -> bool:
        if self._orders.conduct.hovers or self._orders.briefing.explores:
            return False
        if self._legs:
            return self.legs_done == len(self._legs)
        tick, goal = self._tick, self._errand.goal
        holds_there = tick.plan[HOLDS] and math.dist(tick.plan[POINT], goal) < 0.01
        return holds_there and math.dist(tick.position, goal) < GOAL_RADIUS

    def _hold(self, point: Array, heading: float) -> None:
        plan, self._tick.step[0] = self._tick.plan, 0
        plan[VELOCITY], plan[HEADING], plan[HOLDS], plan[POINT] = 0, heading, 1, point

    def _enter(self, phase: Phase, news: str) -> None:
        self.phase = phase
        self._say(news)
