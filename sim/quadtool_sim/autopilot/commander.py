"""The stand-in's modes and arming, following what PX4 v1.16 was seen to do."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.throttle import throttle_for, thrust_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.link.mavlink import Mode
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.position_control import PositionControl

OFFBOARD_TIMEOUT = 1.0  # s for which the last setpoint is still flown
LANDING_SPEED = 0.7  # m/s
LANDED_AFTER, DISARM_AFTER = 0.5, 2.0  # s on the ground
IDLE_THROTTLE = 0.09  # above this, body-rate flight counts as airborne


class Commander:
    def __init__(self, airframe: Airframe) -> None:
        self._curve = F(airframe.max_thrust), F(airframe.rotors.curve)
        self._control = PositionControl()
        self.now = 0.0
        self.intended_mode: int = Mode.HOLD
        self._mode_before: int = Mode.HOLD
        self.armed, self.landed, self.throttle = False, True, 0.0
        self._setpoint = np.full(10, np.nan)  # 10 values for the position controller, or 4 for the rate loop
        self._held = np.full(10, np.nan)
        self._setpoint_time = self._airborne_time = -math.inf
        self._has_flown = False

    @property
    def streaming(self) -> bool:
        return self.now - self._setpoint_time < OFFBOARD_TIMEOUT

    @property
    def mode(self) -> int:
        """Without setpoints it sinks, and it goes back to Offboard unasked when they resume."""
        lost = self.armed and self.intended_mode == Mode.OFFBOARD and not self.streaming
        return Mode.POSITION if lost else self.intended_mode

    @property
    def armable(self) -> bool:
        return self.intended_mode == Mode.HOLD or (self.intended_mode == Mode.OFFBOARD and self.streaming)

    def take_setpoint(self, setpoint: Array) -> None:
        self._setpoint, self._setpoint_time = setpoint, self.now

    def set_mode(self, mode: int, state: Array) -> None:
        if not (mode == Mode.OFFBOARD and self.armed and not self.streaming):
            self._mode_before, self.intended_mode, self._held[:3] = self.intended_mode, mode, state[:3]

    def set_armed(self, armed: bool) -> bool:
        if armed == self.armed:
            return True
        if not (self.armable if armed else self.landed):
            return False
        self.armed, self._has_flown = armed, False
        if not armed and self.intended_mode == Mode.LAND:
            self.intended_mode = self._mode_before
        return True

    def step(self, now: float, state: Array, touching: bool) -> tuple[Array, float]:
        """Body rates and thrust over mass for this tick."""
        self.now = now
        rates, thrust = self._command(state, touching) if self.armed else (np.zeros(3), 0.0)
        self.throttle = float(throttle_for(F(thrust), *self._curve))
        by_rates = self.mode == Mode.OFFBOARD and len(self._setpoint) == 4
        if not touching or (by_rates and self.throttle > IDLE_THROTTLE):
            self._airborne_time, self._has_flown = now, True
        self.landed = now - self._airborne_time > LANDED_AFTER
        if self._has_flown and now - self._airborne_time > LANDED_AFTER + DISARM_AFTER:
            self.set_armed(False)
        return rates, thrust

    def _command(self, state: Array, touching: bool) -> tuple[Array, float]:
        target = self._setpoint if self.mode == Mode.OFFBOARD else self._held.copy()
        if len(target) == 4:
            throttle = np.clip(np.nan_to_num(target[3]), 0, 1)
            return np.where(np.isfinite(target[:3]), target[:3], state[10:13]), thrust_for(F(throttle), *self._curve)
        if self.mode not in (Mode.OFFBOARD, Mode.HOLD):
            target[:6] = *(target[:2] if self.mode == Mode.LAND else (np.nan, np.nan)), np.nan, 0, 0, LANDING_SPEED
        climbing = target[2] < state[2] - 0.1 or target[5] < 0
        if touching and not climbing:
            return np.zeros(3), 0.0
        return self._control.step(state, target, not touching)
