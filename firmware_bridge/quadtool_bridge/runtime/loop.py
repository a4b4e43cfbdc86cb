"""One control tick: sample, decide, act, publish."""

import math
import time

from quadtool_bridge.autonomy.directive import Task
from quadtool_bridge.autonomy.helm import Helm
from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.link.autopilot import IGNORE_POSITION, IGNORE_YAW, Autopilot
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.status_text import INFO, NOTICE, WARNING, StatusText
from quadtool_bridge.runtime.clock import Timing
from quadtool_bridge.runtime.course import Course, Phase
from quadtool_bridge.runtime.dispatch import Dispatch
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.hover import Hover
from quadtool_bridge.runtime.mail import Mail, post_text, text_of
from quadtool_bridge.runtime.odometry import Odometry
from quadtool_bridge.runtime.orders import Orders
from quadtool_bridge.runtime.origin import Origin
from quadtool_bridge.runtime.supervisor import Situation, State, Supervisor
from quadtool_bridge.runtime.watch import LONGEST_STALL, PING_TICKS, STALE, Watch

STEADY_NEWS = "steady: control can be taken"
NEWS_INTERVALS = 2.0, 0.3  # s between reports of what keeps control from being taken; and of whether anything does


class ControlLoop:
    """The controller and the planner run in every state, so that the load is known before control is taken."""

    def __init__(self, autopilot: Autopilot, orders: Orders, helm: Helm, mail: Mail) -> None:
        self.autopilot, self._helm, self._mail, self._conduct = autopilot, helm, mail, orders.conduct
        self.tick, self.timing = Tick(), Timing()
        self.supervisor = Supervisor(self._announce, orders.conduct.shadow, orders.conduct.external)
        self.status_text = StatusText(autopilot)
        self.course = Course(orders, self.tick, mail.plans, self.say)
        self.watch, self._hover = Watch(autopilot, orders, mail), Hover(autopilot, orders.conduct.limits.tilt)
        self._origin = Origin(autopilot, orders, mail.origin)
        self._dispatch = Dispatch(orders, autopilot, self.course, self.tick, mail)
        self._odometry = Odometry(autopilot, mail) if orders.conduct.external else None
        self.tick.attitude[0], self.tick.hover_throttle[0] = 1, 0.5
        self.faults: list[Fault] = []
        self._other_faults: list[Fault] = []
        self.cause: str | None = None  # why control was last given up, unless the pilot took it
        self.cleared, self.stopping = False, False  # by preflight; by the user
        self._last_tick = self._now = math.inf
        self._news, self._news_time = "", -math.inf

    def step(self, missed: int) -> None:
        tick, supervisor = self.tick, self.supervisor
        began = time.monotonic()
        self.autopilot.poll_urgent()
        self._now = time.monotonic()
        self._sample()
        self.faults = self.watch.urgent_faults(self._now) + self._other_faults
        self._decide(Fault.TOLD_TO_STOP if self.stopping else None)
        self.course.advance(self._now, supervisor.state == State.BRAKING)
        tick.stopping[0] = supervisor.state == State.STOPPING or (tick.stopping[0] and self.course.phase == Phase.IDLE)
        self._helm.step(tick)
        self._act()
        tick.work[0] = work = 1e6 * (time.monotonic() - began)
        self.timing.add(work, missed)
        self._look_around(missed)

    def _look_around(self, missed: int) -> None:
        """All that can wait until the command is on its way. What it finds is answered in the next tick."""
        autopilot, tick, state = self.autopilot, self.tick, self.supervisor.state
        tick.missed[0], tick.supervisor[0], tick.logged[0] = missed, state, autopilot.armed or not self.cleared
        self._mail.ticks.post(tick.values, self._now)
        autopilot.catch_up()
        autopilot.beat()
        if self.timing.ticks % PING_TICKS == 0:
            autopilot.ping()
        self.status_text.send_due(self._now)
        self._dispatch.step(self._now)
        self._other_faults = self.watch.other_faults(
            self._now, tick, self.course.planned, self.supervisor.is_navigating
        )
        if self._odometry:
            self._odometry.forward(time.monotonic())
            self._other_faults[:0] = self._odometry.faults(self._now)
        # A descent that is held up has met ground that is higher than at the take-off.
        if self.course.is_landing and (self.course.phase == Phase.ARRIVED or self.watch.is_held_up):
            self._other_faults.insert(0, Fault.LANDING)
        if not self.supervisor.in_control:
            self._stand_by()

    def abandon(self) -> None:
        """For when no further tick can run."""
        if self.supervisor.in_control:
            self._decide(Fault.NO_STATE)
            self._act()

    @property
    def has_old_mission(self) -> bool:
        """Whether the mission was taken from PX4, which has since been given another."""
        return self._conduct.mission_mark is not None and self.autopilot.mission_mark not in (
            "",
            self._conduct.mission_mark,
        )

    def say(self, text: str, severity: int = NOTICE) -> None:
        post_text(self._mail.events, text)
        self.status_text.add(text, severity)

    def _sample(self) -> None:
        autopilot, tick = self.autopilot, self.tick
        estimate = autopilot.estimate
        if not estimate.state:
            return
        self._origin.follow()
        (x, y, z, *rest), (north, east, down) = estimate.state, self._origin.offset
        tick.state[:] = x + north, y + east, z + down, *rest
        tick.age[0], tick.shift[:], tick.home[:2] = self._now - estimate.time, estimate.shift, self._origin.take_off

    def _decide(self, fault: Fault | None) -> None:
        autopilot, now = self.autopilot, self._now
        if fault:
            self.faults.append(fault)
        if now - self._last_tick > LONGEST_STALL:
            self.faults.append(Fault.STALL)
        heard = now - autopilot.heard < STALE
        if not self.supervisor.in_control and (not heard or Fault.STALL in self.faults):
            autopilot.intended_mode = None  # it may have changed unseen
        speed = math.hypot(*self.tick.velocity.tolist())
        airborne = autopilot.armed and autopilot.landed_state != mavlink.MAV_LANDED_STATE_ON_GROUND
        modes = autopilot.mode, autopilot.intended_mode, now - autopilot.mode_time
        situation = Situation(now, self.faults, *modes, heard, airborne, speed, self._unsteady())
        self.supervisor.step(situation)

    def _unsteady(self) -> str | None:
        if self.supervisor.in_control:
            return None
        if not self.cleared:
            return "preflight has not passed"
        if self.has_old_mission:
            return "another mission was uploaded: it is taken once the vehicle is disarmed"
        if self._origin.doubt:
            return self._origin.doubt
        outside = self.watch.past_fence(self.tick.position.tolist()) > 0 and not self._conduct.from_start
        return self._hover.unsteady or ("the vehicle is too low, or outside the fence" if outside else None)

    def _act(self) -> None:
        autopilot, supervisor, command = self.autopilot, self.supervisor, self.tick.command.tolist()
        if supervisor.is_navigating and not math.isfinite(sum(command)):
            self._decide(Fault.BAD_COMMAND)
        if time.monotonic() - self._last_tick > LONGEST_STALL:  # it may have begun within this very tick
            self._decide(Fault.STALL)
        self._last_tick = time.monotonic()
        if supervisor.state in (State.READY, State.HANDING_OVER):
            autopilot.send_stop()
        elif supervisor.state == State.STOPPING:
            autopilot.send_target(self._setpoint(), IGNORE_POSITION | IGNORE_YAW)
        elif supervisor.state and self._conduct.learned:
            autopilot.send_rates(command[:3], command[3])
        elif supervisor.state:
            autopilot.send_target(self._setpoint())
        if supervisor.request:
            autopilot.request_mode(supervisor.request)

    def _setpoint(self) -> list[float]:
        target = self.tick.target
        return [*(target[:3] - self._origin.offset), *target[3:6], *self.tick.push, *target[8:]]

    def _stand_by(self) -> None:
        """Follow the pilot's hover, and say when control could be taken, or why not."""
        self._hover.follow(self._now, self.tick.state.tolist())
        hindrance = self.faults[0].cause if self.faults else self._unsteady()
        if self._conduct.shadow and not hindrance and self.course.phase == Phase.IDLE:
            self._engage()
        if self.autopilot.intended_mode == Mode.OFFBOARD and not self._conduct.shadow:
            hindrance = "switch out of Offboard first"
        news = f"not ready: {self.detailed(hindrance)}" if hindrance else STEADY_NEWS
        interval = NEWS_INTERVALS[STEADY_NEWS in (news, self._news)]
        listening = self.supervisor.state or self._conduct.shadow or hindrance
        if news != self._news and self._now - self._news_time > interval and self.cleared and listening:
            self._news, self._news_time = news, self._now
            self.say(news, WARNING if self.faults and self.autopilot.armed else INFO if hindrance else NOTICE)

    def _announce(self, state: State, cause: str) -> None:
        is_trouble = state != State.READY and any(fault != Fault.LANDING for fault in self.faults)
        self.say(f"{state.name.lower().replace('_', ' ')}: {self.detailed(cause)}", WARNING if is_trouble else NOTICE)
        flying, self._news = self.course.phase != Phase.IDLE, ""
        if state == State.FLYING and not flying:
            self._engage()
        elif not self.supervisor.is_navigating and flying:
            taken_over = state == State.SILENT and self.autopilot.mode == self.autopilot.intended_mode
            self.course.phase = Phase.IDLE
            as_meant = (taken_over and Fault.STALL not in self.faults) or cause == Fault.LANDING.cause
            self.cause = None if as_meant else self.detailed(cause)
            self.course.has_arrived |= cause == Fault.LANDING.cause and self.course.directive.task == Task.ERRAND

    def _engage(self) -> None:
        tick, hover = self.tick, self._hover
        tick.engagement[0], tick.hover_throttle[0], tick.lean[:] = tick.engagement[0] + 1, hover.throttle, hover.lean
        hover.forget("the vehicle has not hovered since control was last taken")
        self.course.begin(self._now)

    def detailed(self, cause: str) -> str:
        mail = self._mail
        boxes = {
            Fault.SENSOR_LATE.cause: [mail.sensor_faults],
            Fault.SENSOR_LOST.cause: [mail.sensor_faults],
            Fault.ODOMETRY_LOST.cause: [mail.odometry_faults, mail.odometry_doubts],
        }
        recent = [letter for box in boxes.get(cause, []) if (letter := box.peek()) and self._now - letter.time < 2]
        return f"{cause}: {text_of(recent[0])}" if recent else cause
