"""One control tick after another: read the newest state, compute, send."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from quadtool_bridge.autonomy.controller import ControlLaw
from quadtool_bridge.autonomy.lanes import STATE, Array, blocks, only_lane
from quadtool_bridge.autonomy.throttle import max_thrust_for, throttle_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import Mode, mode_name
from quadtool_bridge.runtime.clock import Ticker

STALE = 0.1  # s; no command is computed from an older state
LONGEST_STALL = 0.5  # s; half of what PX4 waits, by default, before it leaves Offboard
CATCH_UP_TICKS = 4  # enough for a new state and a new mode to arrive


class TakenOverError(FlightError):
    """Someone else changed the mode. The vehicle is theirs, and we send nothing more."""


class Pilot:
    """Flies an autopilot toward targets in the world frame, which is PX4's local frame moved by `origin`."""

    def __init__(self, autopilot: Autopilot, bundle: Bundle, each_tick: Callable[[], None] = lambda: None) -> None:
        self.autopilot, self._each_tick = autopilot, each_tick
        self._policy, self._law = bundle.policy("controller"), ControlLaw(bundle.manifest.control_model)
        self._command = only_lane(self._law.commands)
        self.thrust_curve = bundle.manifest.thrust_curve
        self.origin = np.zeros(3)
        self.state = blocks(STATE, 1)
        self.values = only_lane(self.state)  # position, velocity, attitude, rates
        self._law.warm_up(self._policy)
        self.engage(0.5)
        self._throttle()  # loads the last kernel
        self.learned = False  # whether targets go to the learned controller, or to PX4's own
        self.ticker, self._stall = Ticker(), 0.0

    def engage(self, hover_throttle: float) -> None:
        """Hand over to the learned controller. Its observer tracks the thrust from this first reading on."""
        self._law.reset(np.arange(1))
        self._law.max_thrust = F(max_thrust_for(F(hover_throttle), F(self.thrust_curve)))
        self.learned = True

    def ticks(self, seconds: float) -> Iterator[float]:
        """Yield the time so far, once for each tick, with the newest messages read."""
        start = self.ticker.now
        while self.ticker.now - start < seconds:
            self._each_tick()
            before = self.ticker.now
            self._read()
            self._stall = self.ticker.now - before
            if self._stall > STALE:  # a full socket drops the newest messages, so what was just read may be old
                self.autopilot.state_time = -math.inf
                for _ in range(CATCH_UP_TICKS):
                    self._read()
            if self.autopilot.state:
                self.values[:] = self.autopilot.state
                self.values[:3] += self.origin
            yield self.ticker.now - start

    def steer(self, target: Array) -> None:
        """Send this tick's setpoint for a `TARGET` block."""
        autopilot = self.autopilot
        if self._stall > LONGEST_STALL and autopilot.intended_mode == Mode.OFFBOARD:
            raise FlightError(f"the control loop stalled for {self._stall:.1f} s: is this computer overloaded?")
        if autopilot.mode != Mode.OFFBOARD:
            raise TakenOverError(f"the autopilot left Offboard for {mode_name(autopilot.mode)}")
        if self.ticker.now - autopilot.state_time > STALE:
            raise FlightError(f"no usable state estimate for {STALE} s")
        if self.learned:
            self._law.step(self._policy, self.state, target)
            autopilot.send_rates(self._command[:3].tolist(), self._throttle())
        else:
            self.send_to_px4(only_lane(target).tolist())

    def send_to_px4(self, target: Sequence[float]) -> None:
        self.autopilot.send_target([*(target[:3] - self.origin), *target[3:]])

    def _read(self) -> None:
        self.ticker.wait()
        self.autopilot.poll()

    def _throttle(self) -> float:
        return throttle_for(self._command[3], self._law.max_thrust, F(self.thrust_curve))
