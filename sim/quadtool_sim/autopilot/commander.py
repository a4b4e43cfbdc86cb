"""The stand-in's modes and arming, following what PX4 v1.16 was seen to do."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import STATE, TARGET, Array, blocks, only_lane
from quadtool_bridge.autonomy.throttle import throttle_for, thrust_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.link.mavlink import Mode
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.position_control import PositionControl

DEFAULT_PARAMETERS: dict[str, float] = {  # PX4 SITL's, of those that matter here
    "MAV_SYS_ID": 1,
    "SYS_AUTOSTART": 0,
    "THR_MDL_FAC": 0.0,
    "COM_OF_LOSS_T": 1.0,
    "COM_OBL_RC_ACT": 0,
    "COM_RC_OVERRIDE": 1,
    "COM_RC_IN_MODE": 1,
    "COM_LOW_BAT_ACT": 3,
    "COM_FLTT_LOW_ACT": 3,
    "NAV_RCL_ACT": 2,
    "GF_ACTION": 2,
    "RC_MAP_KILL_SW": 0,
    "EKF2_EV_CTRL": 0,
    "EKF2_HGT_REF": 1,
    "EKF2_GPS_CTRL": 7,
    "EKF2_MAG_TYPE": 0,
    "SIM_BAT_MIN_PCT": 50.0,
    "SIM_BAT_DRAIN": 60.0,
}
FAILSAFE_DELAY = 0.1  # s at most; PX4 looks at the setpoints ten times a second
LOSS_ACTIONS = {4: Mode.LAND, 5: Mode.HOLD}  # by COM_OBL_RC_ACT; any other is Position
RADIO_LOSS_ACTIONS = {1: Mode.HOLD, 3: Mode.LAND}  # by NAV_RCL_ACT; any other is Return, which here only hovers
DEAD_RECKONING = 5.0  # s without GPS or odometry after which there is no position
STICK_DEAD_ZONE, STICK_CLIMB, STICK_SPEED = 0.1, 2.0, 5.0  # m/s at full deflection
STICK_STALE = 0.5  # s
LANDING_SPEED = 0.7  # m/s
LANDED_AFTER, DISARM_AFTER = 0.5, 2.0  # s on the ground
IDLE_THROTTLE = 0.09  # above this, body-rate flight counts as airborne


class Commander:
    def __init__(self, airframe: Airframe) -> None:
        self._curve = F(airframe.max_thrust), F(airframe.rotors.curve)
        self._control, self._blocks = PositionControl(), (blocks(STATE, 1), blocks(TARGET, 1))
        self.parameters = dict(DEFAULT_PARAMETERS)
        self.now, self.fixed, self.posed = 0.0, -math.inf, -math.inf  # the time; that of the last GPS fix, and pose
        self.mode: int = Mode.HOLD
        self.intended_mode: int = Mode.HOLD
        self._mode_before: int = Mode.HOLD
        self.armed, self.landed, self.throttle = False, True, 0.0
        self._setpoint = np.full(10, np.nan)  # 10 values for the position controller, or 4 for the rate loop
        self._held = np.full(3, np.nan)  # NaN on an axis on which it is yet to come to rest
        self._sticks = np.zeros(3)  # north, east and down
        self._setpoint_time = self._airborne_time = self._stick_time = -math.inf
        self._has_flown = False

    @property
    def streaming(self) -> bool:
        return self.now - self._setpoint_time < self.parameters["COM_OF_LOSS_T"] + FAILSAFE_DELAY

    @property
    def has_position(self) -> bool:
        return self.now - max(self.fixed, self.posed) < DEAD_RECKONING

    @property
    def has_global_position(self) -> bool:
        return self.now - self.fixed < DEAD_RECKONING

    @property
    def has_sticks(self) -> bool:
        return self.now - self._stick_time < STICK_STALE

    @property
    def armable(self) -> bool:
        return self._can_run(self.intended_mode) and self.intended_mode != Mode.LAND

    def take_setpoint(self, setpoint: Array) -> None:
        self._setpoint, self._setpoint_time = setpoint, self.now

    def take_sticks(self, sticks: Array) -> None:
        overrides = int(self.parameters["COM_RC_OVERRIDE"]) & (2 if self.mode == Mode.OFFBOARD else 1)
        if self.armed and self.has_sticks and overrides and abs(sticks - self._sticks)[:2].max() > 0.05:
            self.intended_mode = Mode.POSITION
        self._sticks, self._stick_time = sticks, self.now

    def set_mode(self, mode: int) -> None:
        if not self.armed or self._can_run(mode):
            self._mode_before, self.intended_mode = self.intended_mode, mode

    def follow_reset(self, offset: Array) -> None:
        self._held += offset

    def _can_run(self, mode: int) -> bool:
        if mode == Mode.OFFBOARD:
            return self.streaming and (self.has_position or len(self._setpoint) == 4)
        if mode == Mode.HOLD:
            return self.has_global_position
        return self.has_position and (mode != Mode.POSITION or self.has_sticks)

    def _mode_in_force(self) -> int:
        """It goes back to the intended one unasked, as soon as that can run again."""
        lost_radio = self._stick_time > -math.inf and not self.has_sticks and self.intended_mode != Mode.LAND
        if not self.armed or (self._can_run(self.intended_mode) and not lost_radio):
            return self.intended_mode
        if lost_radio:
            mode = RADIO_LOSS_ACTIONS.get(int(self.parameters["NAV_RCL_ACT"]), Mode.RETURN)
        elif self.intended_mode == Mode.OFFBOARD:
            mode = LOSS_ACTIONS.get(int(self.parameters["COM_OBL_RC_ACT"]), Mode.POSITION)
        else:
            mode = Mode.HOLD
        possible = self.has_position if mode == Mode.POSITION else self.has_global_position
        return mode if possible else Mode.LAND  # as PX4 also reports its blind descent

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
        if (mode := self._mode_in_force()) != self.mode:
            self.mode, self._held[:] = mode, np.nan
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
        target = self._setpoint if self.mode == Mode.OFFBOARD else self._own_target(state)
        if touching or len(target) == 4:
            self._control.reset(np.arange(1))
        if len(target) == 4:
            throttle = np.clip(np.nan_to_num(target[3]), 0, 1)
            return np.where(np.isfinite(target[:3]), target[:3], state[10:13]), thrust_for(F(throttle), *self._curve)
        climbing = target[2] < state[2] - 0.1 or target[5] < 0
        if touching and not climbing:
            return np.zeros(3), 0.0
        only_lane(self._blocks[0])[:], only_lane(self._blocks[1])[:] = state, target
        command = only_lane(self._control.track(*self._blocks))
        return command[:3].copy(), float(command[3])

    def _own_target(self, state: Array) -> Array:
        """On each axis, a velocity or else the place where it came to rest."""
        velocity = np.zeros(3)
        if self.mode == Mode.POSITION and self.has_sticks:
            deflection = np.sign(self._sticks) * np.maximum(abs(self._sticks) - STICK_DEAD_ZONE, 0)
            velocity = deflection * (STICK_SPEED, STICK_SPEED, STICK_CLIMB)
        elif self.mode not in (Mode.HOLD, Mode.RETURN):
            velocity[2] = LANDING_SPEED
        settles = np.isnan(self._held) & (abs(state[3:6]) < 0.2)
        self._held = np.where(velocity != 0, np.nan, np.where(settles, state[:3], self._held))
        return np.concatenate([self._held, velocity, np.full(4, np.nan)])
