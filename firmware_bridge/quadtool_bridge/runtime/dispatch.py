"""Deciding what the vehicle is to do next: a client asks, and the battery insists."""

from quadtool_bridge.autonomy.directive import Directive, Task
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.runtime.battery import Battery
from quadtool_bridge.runtime.course import Course, Phase
from quadtool_bridge.runtime.mail import Mail, post_text
from quadtool_bridge.runtime.orders import Orders

SHORT_OF_CHARGE = "the battery has little more charge than the way back needs"
CLIENT_LOST = "the client is lost"
LATEST = 0.3  # s; the client of an older request has been told that it failed


class Dispatch:
    def __init__(self, orders: Orders, autopilot: Autopilot, course: Course, tick: Tick, mail: Mail) -> None:
        self._orders, self._autopilot, self._course, self._tick, self._mail = orders, autopilot, course, tick, mail
        self._battery, self._seconds_home = Battery(autopilot), 0.0
        self._interrupted = Directive()  # by a hold
        self.must_return, self._can_return = False, orders.plans and not orders.conduct.shadow

    def step(self, now: float) -> None:
        self._tick.charge[0] = self._autopilot.charge
        self._watch_battery(now)
        for stamp, request in self._mail.requests.drain():
            if not len(request):
                self._drop_client(now)
            elif now - stamp < LATEST:
                post_text(self._mail.refusals, self._answer(Directive.of(request), now), stamp)

    def _watch_battery(self, now: float) -> None:
        course = self._course
        if letter := self._mail.way_home.take():
            self._seconds_home = float(letter.values[0])
        is_short = self._battery.is_short(now, self._seconds_home)
        self.must_return = self._can_return and self._autopilot.armed and (is_short or self.must_return)
        task = course.directive.task
        coming_down = course.is_landing or task == Task.HOME or (task == Task.LAND and course.phase != Phase.ENDED)
        if self.must_return and course.phase >= Phase.UNDER_WAY and not coming_down:
            course.direct(course.homeward(), now, SHORT_OF_CHARGE)

    def _drop_client(self, now: float) -> None:
        if not self.must_return:
            self._hold(now, CLIENT_LOST)

    def _answer(self, request: Directive, now: float) -> str:
        """Obey, or give the reason not to. `ERRAND` stands for resuming."""
        course, holds = self._course, self._course.directive.task == Task.HOLD
        if self._orders.conduct.shadow:
            return "this is a shadow flight, in which the runtime does not fly the vehicle"
        if course.phase < Phase.UNDER_WAY and request.task != Task.HOLD:
            return "the runtime is not flying the vehicle: the pilot must switch to Offboard first"
        if self.must_return and request.task not in (Task.HOME, Task.LAND):
            return f"{SHORT_OF_CHARGE}, so the vehicle only comes home or lands"
        if request.task == Task.HOLD:
            self._hold(now)
        elif request.task == Task.HOME:
            course.direct(course.homeward(), now)
        elif request.task != Task.ERRAND:
            course.direct(request, now)
        elif (resumed := self._interrupted if holds else request).task == Task.ERRAND and self._orders.conduct.hovers:
            return "there is nothing to resume: no hold has interrupted a command, and there is no goal or mission"
        else:
            course.direct(resumed, now)
        if request.task != Task.HOLD:
            self._interrupted = Directive()
        return ""

    def _hold(self, now: float, cause: str | None = None) -> None:
        if self._course.directive.task != Task.HOLD:
            self._interrupted = self._course.directive
            self._course.direct(Directive(Task.HOLD), now, cause)
