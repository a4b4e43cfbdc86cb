"""How the errand stands, and so which plan is in force."""

import math
from collections.abc import Callable
from enum import IntEnum

from quadtool_bridge.autonomy.directive import Directive, Task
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
STREAMING = 1.0  # s; goals that follow one another sooner are not announced


class Phase(IntEnum):
    IDLE = 0  # someone else is flying
    SETTLING = 1  # on the start
    UNDER_WAY = 2
    ARRIVED = 3
    ENDED = 4  # there is nowhere left to fly
    HOLDING = 5  # as it was told to


class Course:
    """It writes the tick's phase, episode, directive, step and plan."""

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
        self.directive, self._directed, self._streams = Directive(), -math.inf, False
        self._descends = self._reached = False

    @property
    def is_landing(self) -> bool:
        return self._descends and self.phase in (Phase.UNDER_WAY, Phase.ARRIVED) and not self._orders.conduct.shadow

    def homeward(self) -> Directive:
        return Directive.home(self._tick.home, self._tick.position)

    def direct(self, directive: Directive, now: float, cause: str | None = None) -> None:
        """The planner takes it up with its next scan."""
        tick = self._tick
        self._streams = directive.task == self.directive.task == Task.GOTO and now - self._directed < STREAMING
        self.directive, self._directed = directive, now
        tick.directive[:], tick.directives[0] = directive.row(), tick.directives[0] + 1
        if self.phase >= Phase.UNDER_WAY:
            self._take_up(cause)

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
                if self.phase == Phase.UNDER_WAY and self._step.directives[0] == tick.directives[0]:
                    self._follow_planner()
        if braking:
            tick.plan[VELOCITY] = 0
        if self.phase == Phase.SETTLING:
            self._settle(now)
        elif self.phase == Phase.UNDER_WAY and self._is_at_goal():
            self._arrive(now)
        tick.phase[0] = self.phase

    def _follow_planner(self) -> None:
        step, before, descended = self._step, self.legs_done, self._descends
        self.legs_done, self._descends, self._reached = (
            int(step.legs_done[0]),
            bool(step.descending),
            bool(step.reached),
        )
        if self._descends and not descended:
            self._say("heading for the ground")
        elif before < self.legs_done < len(self._legs):
            self._say_leg()
        if ending := ENDINGS[int(self._step.ending[0])]:
            self.phase = Phase.ENDED
            self._say(f"hovering: {ending}")

    def _say_leg(self) -> None:
        self._say(f"heading for item {self._legs[self.legs_done].item}")

    def _arrive(self, now: float) -> None:
        on_errand = self.directive.task == Task.ERRAND
        self.phase, self.has_arrived = Phase.ARRIVED, self.has_arrived or on_errand
        if not self._streams:
            self._say("arrived")
        if on_errand and self._orders.conduct.returns and not self._descends:
            self.direct(self.homeward(), now)

    def _take_up(self, cause: str | None = None) -> None:
        conduct, (task, (north, east, down), *_) = self._orders.conduct, self.directive
        self.phase = Phase.HOLDING if task == Task.HOLD else Phase.UNDER_WAY
        self.legs_done = self._errand.itinerary.resumed(self.legs_done)
        self._descends = self._reached = False
        news = {
            Task.ERRAND: "hovering" if conduct.hovers else "stepping" if conduct.step else "navigating",
            Task.GOTO: f"heading for {round(north, 1) + 0} m north, {round(east, 1) + 0} m east and {-down:.1f} m up",
            Task.HOLD: "holding",
            Task.HOME: "returning home",
            Task.LAND: "stopping to land",
        }[task]
        if not self._streams:
            self._say(f"{news}: {cause}" if cause else news)
        if task == Task.ERRAND and self._legs:
            self._say_leg()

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
        if tick.episode[0] == 1:
            tick.home[2] = tick.position[2]
        heading = 0.0 if conduct.from_start else heading_in(tuple(tick.state))
        self._hold(tick.position if self._orders.plans else self._errand.goal, heading)
        if self.directive.task == Task.LAND:  # the pilot may have flown it somewhere else
            self.direct(Directive(Task.HOLD), now)
        self._streams = False
        self._take_up()

    def _is_at_goal(self) -> bool:
        if self._legs or self._tick.directives[0]:
            return self._reached
        if self._orders.conduct.hovers or self._orders.briefing.explores:
            return False
        tick, goal = self._tick, self._errand.goal
        holds_there = tick.plan[HOLDS] and math.dist(tick.plan[POINT], goal) < 0.01
        return holds_there and math.dist(tick.position, goal) < GOAL_RADIUS

    def _hold(self, point: Array, heading: float) -> None:
        plan, self._tick.step[0] = self._tick.plan, 0
        plan[VELOCITY], plan[HEADING], plan[HOLDS], plan[POINT] = 0, heading, 1, point
