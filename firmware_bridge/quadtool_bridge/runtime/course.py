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
        self.planned = self._began = self._unsettled = -math.inf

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
                if self.phase == Phase.UNDER_WAY and (ending := ENDINGS[int(self._step.ending[0])]):
                    self._enter(Phase.ENDED, f"hovering: {ending}")
        if braking:
            tick.plan[VELOCITY] = 0
        if self.phase == Phase.SETTLING:
            self._settle(now)
        elif self.phase == Phase.UNDER_WAY and tick.plan[HOLDS] and self._is_at_goal():
            self.has_arrived = True
            self._enter(Phase.ARRIVED, "arrived")
        tick.phase[0] = self.phase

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
        heading = 0.0 if conduct.from_start else heading_in(tuple(tick.state))
        self._hold(tick.position if self._orders.plans else self._errand.goal, heading)
        self._enter(Phase.UNDER_WAY, "hovering" if conduct.hovers else "stepping" if conduct.step else "navigating")

    def _is_at_goal(self) -> bool:
        if self._orders.conduct.hovers or self._orders.briefing.explores:
            return False
        tick, goal = self._tick, self._errand.goal
        return math.dist(tick.position, goal) < GOAL_RADIUS and math.dist(tick.plan[POINT], goal) < 0.01

    def _hold(self, point: Array, heading: float) -> None:
        plan, self._tick.step[0] = self._tick.plan, 0
        plan[VELOCITY], plan[HEADING], plan[HOLDS], plan[POINT] = 0, heading, 1, point

    def _enter(self, phase: Phase, news: str) -> None:
        self.phase = phase
        self._say(news)
