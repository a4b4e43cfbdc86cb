"""A stand-in for PX4 that speaks the part of its MAVLink that the runtime uses. It proves nothing about PX4."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, Array, blocks, only_lane
from quadtool_bridge.link.autopilot import decode_parameter, encode_parameter
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport
from quadtool_bridge.runtime.child import Lifeline
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.commander import DEFAULT_PARAMETERS, Commander
from quadtool_sim.autopilot.globe import HOME, send_truth, to_local
from quadtool_sim.autopilot.mission_store import MissionStore
from quadtool_sim.autopilot.stage import Pace, Stage
from quadtool_sim.vehicle.fleet import Fleet

SYSTEM, COMPONENT = 1, mavlink.MAV_COMP_ID_AUTOPILOT1
VERSION = 1 << 24 | 16 << 16 | 0xFF
LOW_BATTERY, CRITICAL_BATTERY = 15, 7  # %
POSE_SHARE = 0.3  # of its gap to an external pose that the estimate closes
DEFAULT_RATES = {
    "HEARTBEAT": 1,
    "MISSION_CURRENT": 1,
    "ODOMETRY": 30,
    "SYS_STATUS": 5,
    "EXTENDED_SYS_STATE": 5,
    "CURRENT_MODE": 0.5,
}
TARGET_FIELDS = "x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "yaw"
TARGET_MASK_BITS = 1 << np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10])


class StandIn:
    def __init__(self, link: Transport, fleet: Fleet) -> None:
        self._link, self._mav, self._fleet = link, link.mav, fleet
        self.commander, self._commands = Commander(fleet.airframe), blocks(COMMAND, 1)
        self.truth, self._estimate = only_lane(fleet.truth), only_lane(fleet.estimate)
        self._global_origin, self._resets, self._charge = HOME, 0, 100.0
        self._mode_news, self._missions, self._pose_resets = (0, 0, 0), MissionStore(self._mav), -1
        self._parked_at = self.truth[:3].astype(float)
        self._local_origin = np.concatenate([self.truth[:3], np.zeros(10)])
        self._state = self._sent_state = self._estimate - self._local_origin
        self._senders: dict[str, Callable[[int], None]] = {
            "HEARTBEAT": self._send_heartbeat,
            "MISSION_CURRENT": self._missions.send_current,
            "ODOMETRY": self._send_odometry,
            "ATTITUDE_TARGET": self._send_attitude_target,
            "SYS_STATUS": self._send_status,
            "EXTENDED_SYS_STATE": self._send_landed_state,
            "CURRENT_MODE": self._send_mode,
            "HIL_STATE_QUATERNION": lambda _: send_truth(self._mav, 0, self.truth.astype(float)),
            "ESTIMATOR_STATUS": self._send_estimator_status,
            "GPS_RAW_INT": self._send_fix,
            "BATTERY_STATUS": self._send_battery,
            "HOME_POSITION": self._send_home,
            "GPS_GLOBAL_ORIGIN": lambda _: self._mav.gps_global_origin_send(*self._global_origin),
            "AUTOPILOT_VERSION": lambda _: self._mav.autopilot_version_send(
                0, VERSION, 0, 0, 0, *[[0] * 8] * 3, 0, 0, 0
            ),
        }
        self._rates, self._due = dict(DEFAULT_RATES), dict.fromkeys(self._senders, 0.0)

    @property
    def now(self) -> float:
        return int(self._fleet.ticks) / CONTROL_HZ

    def tick(self, has_gps: bool) -> None:
        commander = self.commander
        for message in self._link.receive():
            if getattr(message, "target_system", 0) in (0, SYSTEM):
                self._obey(message.get_type(), message)
        commander.fixed = self.now if has_gps else commander.fixed
        drain = 100 / commander.parameters["SIM_BAT_DRAIN"] / CONTROL_HZ * commander.armed
        self._charge = max(self._charge - drain, commander.parameters["SIM_BAT_MIN_PCT"])
        rates, thrust = commander.step(self.now, self._state, touching=self.truth[2] >= 0)
        only_lane(self._commands)[:] = *rates, thrust
        self._fleet.tick(self._commands)
        self._state = self._estimate - self._local_origin
        for name, rate in self._rates.items():
            if rate > 0 and self.now >= self._due[name]:
                self._due[name] = max(self._due[name] + 1 / rate, self.now)
                self._senders[name](round(self.now * 1e6))

    def reset_estimate(self, offset: Array) -> None:
        self._local_origin[:3] -= offset
        self._state, self._resets = self._estimate - self._local_origin, self._resets + 1
        self.commander.follow_reset(offset)

    def _obey(self, kind: str, m: Any) -> None:
        if kind == "SET_ATTITUDE_TARGET" and m.type_mask == mavlink.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE:
            self.commander.take_setpoint(np.array([m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate, m.thrust]))
        elif kind == "SET_POSITION_TARGET_LOCAL_NED":
            values = [getattr(m, name) for name in TARGET_FIELDS]
            self.commander.take_setpoint(np.where(m.type_mask & TARGET_MASK_BITS, np.nan, values))
        elif kind == "COMMAND_LONG":
            self._mav.command_ack_send(m.command, self._run_command(m), 0, 0, m.get_srcSystem(), m.get_srcComponent())
        elif kind in ("PARAM_REQUEST_READ", "PARAM_SET") and m.param_id in DEFAULT_PARAMETERS:
            self._tell_parameter(kind, m)
        elif kind == "MANUAL_CONTROL":
            self.commander.take_sticks(np.array([m.x / 1000, m.y / 1000, 1 - m.z / 500]))
        elif kind == "VISION_POSITION_ESTIMATE" and self.commander.parameters["EKF2_EV_CTRL"]:
            self._fuse(m)
        elif kind.startswith("MISSION_") and hasattr(m, "mission_type"):
            self._missions.obey(kind, m)
        elif kind == "TIMESYNC" and not m.tc1:
            self._mav.timesync_send(round(self.now * 1e9), m.ts1)
        elif kind == "SET_GPS_GLOBAL_ORIGIN":
            origin = m.latitude, m.longitude, m.altitude
            self.reset_estimate(-to_local(origin, self._global_origin))
            self._global_origin = origin

    def _fuse(self, pose: Any) -> None:
        """It has no estimator, so it only moves the origin of its estimate."""
        gap = np.array([pose.x, pose.y, pose.z]) - (self.truth - self._local_origin)[:3]
        if pose.reset_counter != self._pose_resets:
            self.reset_estimate(gap)
        else:
            self._local_origin[:3] -= POSE_SHARE * gap
        self.commander.posed, self._pose_resets = self.now, pose.reset_counter

    def _tell_parameter(self, kind: str, m: Any) -> None:
        values, is_whole = self.commander.parameters, isinstance(DEFAULT_PARAMETERS[m.param_id], int)
        encoding = mavlink.MAV_PARAM_TYPE_INT32 if is_whole else mavlink.MAV_PARAM_TYPE_REAL32
        if kind == "PARAM_SET" and m.param_type == encoding:
            values[m.param_id] = decode_parameter(m.param_value, encoding)
        value = encode_parameter(values[m.param_id], encoding)
        self._mav.param_value_send(m.param_id.encode(), value, encoding, len(values), list(values).index(m.param_id))

    def _run_command(self, m: Any) -> int:
        if m.command == mavlink.MAV_CMD_DO_SET_MODE:
            self.commander.set_mode(int(m.param2) << 16 | int(m.param3) << 24)
        elif m.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            if not self.commander.set_armed(bool(m.param1)):
                return mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        elif m.command in (mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, mavlink.MAV_CMD_REQUEST_MESSAGE):
            name = getattr(mavlink.mavlink_map.get(int(m.param1)), "msgname", None)
            if name not in self._senders:
                return mavlink.MAV_RESULT_FAILED
            if m.command == mavlink.MAV_CMD_REQUEST_MESSAGE:
                self._senders[name](round(self.now * 1e6))
            else:
                self._rates[name], self._due[name] = 1e6 / m.param2 if m.param2 else DEFAULT_RATES.get(name, 0), 0.0
        else:
            return mavlink.MAV_RESULT_UNSUPPORTED
        return mavlink.MAV_RESULT_ACCEPTED

    def _send_heartbeat(self, _: int) -> None:
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self.commander.armed
        self._mav.heartbeat_send(
            mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, flags, self.commander.mode, mavlink.MAV_STATE_ACTIVE
        )

    def _send_mode(self, _: int) -> None:
        """However often it is asked for, only on a change and twice a second."""
        news = self.commander.mode, self.commander.intended_mode, int(2 * self.now)
        if news != self._mode_news:
            self._mode_news = news
            self._mav.current_mode_send(0, *news[:2])

    def _send_odometry(self, microseconds: int) -> None:
        if not np.array_equal(self._state, self._sent_state):  # no estimate is sent twice
            self._sent_state, s, frame = self._state, self._state.tolist(), mavlink.MAV_FRAME_LOCAL_NED
            state, unknown = (*s[:3], s[6:10], *s[3:6], *s[10:]), [np.nan] * 21
            self._mav.odometry_send(microseconds, frame, frame, *state, unknown, unknown, self._resets % 256)

    def _send_attitude_target(self, microseconds: int) -> None:
        rates = only_lane(self._commands)[:3].tolist()
        self._mav.attitude_target_send(microseconds // 1000, 0, (1, 0, 0, 0), *rates, self.commander.throttle)

    def _send_status(self, _: int) -> None:
        check, radio = mavlink.MAV_SYS_STATUS_PREARM_CHECK, mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER
        health = check * self.commander.armable | radio * self.commander.has_sticks
        self._mav.sys_status_send(check | radio, check | radio, health, 0, 65535, -1, -1, 0, 0, 0, 0, 0, 0)

    def _send_estimator_status(self, microseconds: int) -> None:
        flags = mavlink.ESTIMATOR_ATTITUDE | mavlink.ESTIMATOR_POS_HORIZ_ABS * self.commander.has_position
        self._mav.estimator_status_send(microseconds, flags, *[0] * 8)

    def _send_fix(self, microseconds: int) -> None:
        if self.now - self.commander.fixed < 0.1:
            self._mav.gps_raw_int_send(microseconds, mavlink.GPS_FIX_TYPE_3D_FIX, *HOME, 30, 40, 0, 0, 16)

    def _send_battery(self, _: int) -> None:
        state = mavlink.MAV_BATTERY_CHARGE_STATE_OK + (self._charge < LOW_BATTERY) + (self._charge < CRITICAL_BATTERY)
        self._mav.battery_status_send(0, 0, 0, 0, [65535] * 10, -1, -1, -1, round(self._charge), 0, state)

    def _send_home(self, _: int) -> None:
        if self.commander.fixed > -math.inf:
            self._mav.home_position_send(*HOME, *(self._parked_at - self._local_origin[:3]), (1, 0, 0, 0), 0, 0, 0)

    def _send_landed_state(self, _: int) -> None:
        state = mavlink.MAV_LANDED_STATE_ON_GROUND if self.commander.landed else mavlink.MAV_LANDED_STATE_IN_AIR
        self._mav.extended_sys_state_send(mavlink.MAV_VTOL_STATE_UNDEFINED, state)


def simulate_stand_in(lifeline: Lifeline, stage: Stage, airframe: Airframe, seed: int, port: int) -> None:
    link = Transport.open(f"udpout:127.0.0.1:{port}", SYSTEM, COMPONENT)
    stage.open()
    stand_in = StandIn(link, Fleet.parked(airframe, stage.world.start, seed))
    warm_up(airframe)
    pace = Pace(1 / CONTROL_HZ)
    while lifeline.holds():
        stand_in.tick(not stage.gps_lost.value)
        stage.show(stand_in.now, stand_in.truth)
        pace.wait()


def warm_up(airframe: Airframe) -> None:
    """Load every kernel now, and not in the middle of a flight."""
    fleet, commander = Fleet(airframe, 1), Commander(airframe)
    fleet.tick(blocks(COMMAND, 1))
    commander.armed, commander.intended_mode = True, Mode.OFFBOARD
    for size in 4, 10:
        commander.take_setpoint(np.zeros(size))
        commander.step(0.0, only_lane(fleet.truth).astype(float), touching=False)
