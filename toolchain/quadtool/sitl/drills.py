"""Injecting a fault in cruise, and judging what came of it."""

import math
import signal
import time
from typing import Any

import numpy as np

from quadtool.sitl.companion import Companion
from quadtool.sitl.safety_pilot import SafetyPilot
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.mavlink import Mode, mode_name
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.autopilot.globe import METRES_PER_UNIT
from quadtool_sim.autopilot.stage import Stage

CRUISE = 3.0  # s under way
OUTAGE = 1.5  # s of a stall, or of a cut line
RESET = 3.0  # m
FLAT_BATTERY = {"SIM_BAT_DRAIN": 1, "SIM_BAT_MIN_PCT": 10}  # s to empty, and the % at which it stays
WATCHED, MOST_LOST = 5.0, 1.0  # s after the fault, in which so many m of height may be lost
GENTLE, AT_HOME = 1.5, 1.0  # m/s; m
AT_REST, LONGEST_AFTERMATH = 0.15, 60.0  # m in the last second; s


def may_land(fault: str | None, external: bool) -> bool:
    """Without GPS, PX4's own failsafes land."""
    return fault in ("gps-loss", "low-battery") or (external and fault is not None)


class Drill:
    def __init__(self, name: str, pilot: SafetyPilot, companion: Companion, stage: Stage, scan_time: float) -> None:
        self._name, self._pilot, self._companion, self._stage = name, pilot, companion, stage
        self._autopilot, self._scan_time = pilot.autopilot, scan_time
        self._left_offboard = self._onset = math.inf  # on the monotonic clock
        self._fault_time, self._came_back, self._returned = 0.0, False, False

    def run(self) -> None:
        """Inject the fault, and wait until the vehicle is at rest."""
        pilot = self._pilot
        pilot.chores.append(self._watch_mode)
        self._mark()
        getattr(self, "_" + self._name.replace("-", "_"))()
        pilot.wait(lambda: self._clock() > self._fault_time + WATCHED, LONGEST_AFTERMATH)
        pilot.wait(self._is_at_rest, LONGEST_AFTERMATH)
        self._response = "landed" if self._has_landed() else mode_name(self._autopilot.mode)
        pilot.chores.remove(self._watch_mode)
        pilot.has_radio = True

    def verdict(self) -> tuple[dict[str, Any], str | None]:
        """The figures, and how the target was missed, if it was."""
        times, positions = self._stage.trajectory()
        depths = positions[(times >= self._fault_time) & (times <= self._fault_time + WATCHED), 2]
        lost, changes = float(depths.max() - depths[0]), [c for c in self._companion.changes if c[0] >= self._injected]
        answered = min([when for when, _ in changes[:1]] or [math.inf])
        if self._name in ("stall", "link-loss", "kill", "restart", "rc-loss"):
            answered = self._left_offboard
        if self._name == "low-battery":
            answered = self._companion.turned_home
        response = {"landed": "PX4 landed", "Position": "the pilot flies"}.get(
            self._response, f"PX4 is in {self._response}"
        )
        figures = {"fault": self._name, "fault_time": self._fault_time, "response": response, "height_lost": lost}
        figures["response_time"] = max(answered - self._onset, 0.0) if answered < math.inf else None
        sinking = np.diff(positions[::25, 2]) / np.diff(times[::25])
        astray = math.dist(positions[-1, :2], self._stage.world.start[:2])
        misses = (
            (self._came_back or any(state == State.FLYING for _, state in changes), "control was taken again unasked"),
            (self._response not in ("Hold", "Position", "landed"), f"the fault ended in {self._response}"),
            (self._returned, "PX4 chose Return, which flies blind"),
            (self._name == "low-battery" and astray > AT_HOME, f"it ended {astray:.1f} m from home"),
            (
                not may_land(self._name, bool(self._stage.odometry)) and lost >= MOST_LOST,
                f"{lost:.2f} m of height was lost",
            ),
            (self._has_landed() and sinking.max() > GENTLE, f"it came down at {sinking.max():.1f} m/s"),
        )
        return figures, next((miss for missed, miss in misses if missed), None)

    def _nan_output(self) -> None:
        self._companion.broken.value = True

    def _lidar_loss(self) -> None:
        self._stage.lidar_lost.value = True
        self._pilot.wait(lambda: False, 0.05)
        if last := self._companion.mail.sweeps.peek():
            self._onset = last.time + self._scan_time  # nothing shows until the next one is due

    def _estimator_reset(self) -> None:
        """Moving the origin makes PX4's own estimator reset its local position."""
        autopilot, kind = self._autopilot, "GPS_GLOBAL_ORIGIN"
        self._pilot.wait(lambda: kind in autopilot.newest, 5, lambda: autopilot.request_message(kind))
        origin, before = autopilot.newest[kind], autopilot.estimate.shift
        moved = (
            autopilot.address[0],
            origin.latitude + round(RESET / METRES_PER_UNIT),
            origin.longitude,
            origin.altitude,
        )
        if not self._pilot.wait(
            lambda: math.dist(autopilot.estimate.shift[:3], before[:3]) > 1,
            5,
            lambda: autopilot.transport.mav.set_gps_global_origin_send(*moved),
        ):
            raise FlightError("the estimator could not be made to reset")
        self._onset, self._fault_time = autopilot.estimate.arrivals[-1], self._clock()

    def _takeover(self) -> None:
        def push() -> None:
            self._pilot.roll = min(4 * (time.monotonic() - self._injected), 0.8)

        self._pilot.chores.append(push)
        self._pilot.wait(lambda: self._autopilot.mode != Mode.OFFBOARD, 2)
        self._onset = self._autopilot.arrivals["CURRENT_MODE"]
        self._pilot.chores.remove(push)
        self._pilot.roll = 0.0

    def _stall(self) -> None:
        self._companion.signal(signal.SIGSTOP)
        try:
            self._pilot.wait(lambda: False, OUTAGE)
        finally:
            self._companion.signal(signal.SIGCONT)

    def _link_loss(self) -> None:
        self._pilot.relay.cut = True
        self._pilot.wait(lambda: False, OUTAGE)
        self._pilot.relay.cut = False

    def _kill(self) -> None:
        self._companion.signal(signal.SIGKILL)

    def _restart(self) -> None:
        self._kill()
        self._pilot.wait(lambda: not self._companion.child.process.is_alive(), 5)
        self._companion.start()
        self._companion.child.wait_until_ready(self._pilot.attend)
        self._pilot.wait(lambda: False, 2)  # in which it would take control, if it were going to

    def _gps_loss(self) -> None:
        self._stage.gps_lost.value = True
        self._pilot.wait(self._has_landed, 30)  # PX4 holds for a while by dead reckoning

    def _odometry_loss(self) -> None:
        self._stage.odometry_lost.value = True
        self._pilot.wait(self._has_landed, 30)

    def _rc_loss(self) -> None:
        self._pilot.has_radio = False

    def _low_battery(self) -> None:
        for name, value in FLAT_BATTERY.items():
            self._autopilot.set_parameter(name, value)
        self._pilot.wait(lambda: self._autopilot.battery_low > 0, 20)
        self._onset, self._fault_time = self._autopilot.battery_low, self._clock()
        self._onset = min(self._onset, self._companion.turned_home)  # it may have foreseen the warning
        self._pilot.wait(self._has_landed, LONGEST_AFTERMATH)

    def _mark(self) -> None:
        self._injected = self._onset = time.monotonic()
        self._fault_time = self._clock()

    def _clock(self) -> float:
        return float(self._stage.trajectory(1)[0][0])

    def _watch_mode(self) -> None:
        self._returned |= self._autopilot.mode == Mode.RETURN
        if self._autopilot.mode != Mode.OFFBOARD:
            self._left_offboard = min(self._left_offboard, self._autopilot.arrivals["CURRENT_MODE"])
        self._came_back |= self._autopilot.mode == Mode.OFFBOARD and self._left_offboard < math.inf

    def _has_landed(self) -> bool:
        return bool(self._stage.trajectory(1)[1][0, 2] > -0.1)

    def _is_at_rest(self) -> bool:
        return bool(np.ptp(self._stage.trajectory(200)[1], axis=0).max() < AT_REST)
