"""Noticing faults."""

import math
from collections import deque

import numpy as np

from quadtool_bridge.autonomy.records import Tick
from quadtool_bridge.autonomy.reference import JERK, LEASH
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.estimate import JUMP
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.runtime.clock import PERIOD
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.orders import Orders

STALE = 0.1  # s; no command is computed from an older state
LONGEST_STALL = 0.14  # s; PX4 may have left Offboard after a longer one
PING_TICKS, UNANSWERED = 6, 4  # they show a line that fails one way, or that backs up slowly
SCAN_GRACE, SENSOR_LOST = 0.06, 1.0  # s after a scan was due
PLAN_LATE, PLANNER_LOST = 0.18, 3.0  # s after the scan of the last plan
GPS_LOST = 1.0, 10.0  # s since the last fix; after the second, the estimator's own flags have spoken
TURN_JUMP = math.radians(20)
SETTLING = 2.0  # s for which a jump, or a report of a low battery, counts
TILT_MARGIN, SPEED_MARGIN, FENCE_MARGIN = 15.0, 1.5, 1.0  # degrees, m/s and m past a limit
SHAKING, BRISKNESS = 1.8, 2.0  # the RMS tilt rate may be so many rad/s, and so many times what the target needs
LAGGING, LAGGING_TIME, DRAGGED_TIME = 1.5, 0.3, 2.0  # m/s off the target's velocity for so long; s at the leash's end
SINKING = 1.0  # m/s faster than the target
HELD_UP_TIME = 0.5  # s for which the vehicle stays put while its target pulls it down
MOST_MISSED = 50  # deadlines in a second
POSITION_FLAGS = mavlink.ESTIMATOR_POS_HORIZ_REL | mavlink.ESTIMATOR_POS_HORIZ_ABS


class Watch:
    def __init__(self, autopilot: Autopilot, orders: Orders, mail: Mail) -> None:
        self._autopilot, self._mail, self._plans, self._step = autopilot, mail, orders.plans, orders.conduct.step
        self._on_gps = not orders.conduct.external
        self._scan_time = 1 / orders.bundle.manifest.sensor.rate + SCAN_GRACE
        self._least_upright = math.cos(math.radians(orders.conduct.limits.tilt + TILT_MARGIN))
        self._top_speed = math.inf if self._step else orders.envelope.speed + SPEED_MARGIN
        self._low, self._high = orders.briefing.errand.fence(orders.envelope.radius).tolist()
        self._edges, self._radius = orders.briefing.errand.itinerary.edges(), orders.envelope.radius
        self.past_fence(self._low)  # loads the kernel
        self._shift = autopilot.estimate.shift
        self._jumped = self._swept = self._in_step = self._slack = -math.inf
        self.is_held_up, self._descending = False, -math.inf
        self._tilt_rate, self._needed_rate, self._acceleration = 0.0, 0.0, [0.0, 0.0]
        self._misses: deque[float] = deque([-math.inf], MOST_MISSED)

    def urgent_faults(self, now: float) -> list[Fault]:
        """Those that make this very tick's state unfit to fly on."""
        faults = [Fault.JUMP] if self._has_jumped(now) else []
        return [Fault.NO_STATE, *faults] if now - self._autopilot.estimate.time > STALE else faults

    def other_faults(self, now: float, tick: Tick, planned: float, steering: bool) -> list[Fault]:
        """`steering` is whether the vehicle is to follow the target."""
        autopilot, state, target = self._autopilot, tick.state.tolist(), tick.target.tolist()
        if missed := int(tick.missed[0]):
            self._misses.extend([now] * min(missed, MOST_MISSED // 2))  # one long stall is a fault of its own
        if letter := self._mail.sweeps.take():
            self._swept = letter.time
        if not steering or state[5] > 0.3 * target[5] or target[2] - state[2] < 0.8 * LEASH:
            self._descending = now
        self.is_held_up = now - self._descending > HELD_UP_TIME
        status, scan_delay = autopilot.newest.get("ESTIMATOR_STATUS"), now - self._swept - self._scan_time
        signs = (
            (Fault.NO_ANSWER, len(autopilot.unanswered) >= UNANSWERED),
            (Fault.TILTED, 1 - 2 * (state[7] ** 2 + state[8] ** 2) < self._least_upright),
            (Fault.SHAKING, self._shakes(state, target) and not self._step),
            (Fault.TOO_FAST, math.hypot(*state[3:6]) > self._top_speed),
            (Fault.OFF_TARGET, self._off_target(now, state, target, steering and not self._step)),
            (Fault.OUTSIDE_FENCE, self.past_fence(state) > FENCE_MARGIN),
            (Fault.NO_POSITION, not (status and status.flags & POSITION_FLAGS)),
            (Fault.GPS_LOST, self._on_gps and GPS_LOST[0] < now - autopilot.fixed < GPS_LOST[1]),
            (
                Fault.LOW_BATTERY,
                now - (autopilot.battery_critical if self._plans else autopilot.battery_low) < SETTLING,
            ),
            (Fault.OVERLOADED, len(self._misses) == MOST_MISSED and now - self._misses[0] < 1),
            (Fault.SENSOR_LOST, self._plans and scan_delay > SENSOR_LOST),
            (Fault.PLANNER_LOST, self._plans and now - planned > PLANNER_LOST),
            (Fault.SENSOR_LATE, self._plans and scan_delay > 0),
            (Fault.PLAN_LATE, self._plans and now - planned > PLAN_LATE and tick.step[0]),
        )
        return [fault for fault, shows in signs if shows]

    def past_fence(self, position: list[float]) -> float:
        (x, y, z), low, high = position[:3], self._low, self._high
        in_zone = trespasses(self._edges, np.array([[x, y]]))[0] + self._radius if len(self._edges) else -math.inf
        return max(in_zone, low[0] - x, low[1] - y, low[2] - z, x - high[0], y - high[1], z - high[2])

    def _has_jumped(self, now: float) -> bool:
        before, self._shift = self._shift, self._autopilot.estimate.shift
        moved = before is not self._shift
        if moved and (math.dist(before[:3], self._shift[:3]) > JUMP or abs(before[3] - self._shift[3]) > TURN_JUMP):
            self._jumped = now
        return now - self._jumped < SETTLING

    def _shakes(self, state: list[float], target: list[float]) -> bool:
        """By mean squares over half a second."""
        needed, self._acceleration = math.dist(target[6:8], self._acceleration) / PERIOD / GRAVITY, target[6:8]
        self._needed_rate += 2 * PERIOD * (min(needed, float(JERK) / GRAVITY) ** 2 - self._needed_rate)
        self._tilt_rate += 2 * PERIOD * (state[10] ** 2 + state[11] ** 2 - self._tilt_rate)
        return self._tilt_rate**0.5 > SHAKING + BRISKNESS * self._needed_rate**0.5

    def _off_target(self, now: float, state: list[float], target: list[float], tracking: bool) -> bool:
        if not tracking or math.dist(state[3:6], target[3:6]) < LAGGING:
            self._in_step = now
        if not tracking or math.dist(state[:3], target[:3]) < 0.9 * LEASH or math.dist(state[3:6], target[3:6]) < 0.3:
            self._slack = now
        sinks = tracking and state[5] - target[5] > SINKING
        return sinks or now - self._in_step > LAGGING_TIME or now - self._slack > DRAGGED_TIME
