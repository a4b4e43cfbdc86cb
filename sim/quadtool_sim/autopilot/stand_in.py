"""A stand-in for PX4 that speaks the part of its MAVLink that the runtime uses. It proves nothing about PX4."""

import struct
from collections.abc import Callable
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.lanes import COMMAND, CONTROL_HZ, blocks, only_lane
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport
from quadtool_bridge.runtime.child import Lifeline
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.commander import OFFBOARD_TIMEOUT, Commander
from quadtool_sim.autopilot.globe import send_truth
from quadtool_sim.autopilot.stage import Pace, Stage
from quadtool_sim.vehicle.fleet import Fleet

SYSTEM, COMPONENT = 1, mavlink.MAV_COMP_ID_AUTOPILOT1
PARAMETERS = {"SYS_AUTOSTART": 0, "MAV_SYS_ID": SYSTEM, "COM_OF_LOSS_T": OFFBOARD_TIMEOUT, "THR_MDL_FAC": 0.0}
DEFAULT_RATES = {
    "HEARTBEAT": 1,
    "ODOMETRY": 30,
    "ATTITUDE_TARGET": 10,
    "SYS_STATUS": 5,
    "EXTENDED_SYS_STATE": 5,
    "CURRENT_MODE": 0.5,
}
TARGET_FIELDS = "x", "y", "z", "vx", "vy", "vz", "afx", "afy", "afz", "yaw"
TARGET_MASK_BITS = 1 << np.array([0, 1, 2, 3, 4, 5, 6, 7, 8, 10])


class StandIn:
    def __init__(self, link: Transport, fleet: Fleet) -> None:
        self._link, self._mav, self._fleet = link, link.mav, fleet
        self._commander, self._commands = Commander(fleet.airframe), blocks(COMMAND, 1)
        self.truth, self._estimate = only_lane(fleet.truth), only_lane(fleet.estimate)
        self._local_origin = np.concatenate([self.truth[:3], np.zeros(10)])
        self._state = self._sent_state = self._estimate - self._local_origin
        self._senders: dict[str, Callable[[int], None]] = {
            "HEARTBEAT": self._send_heartbeat,
            "ODOMETRY": self._send_odometry,
            "ATTITUDE_TARGET": self._send_attitude_target,
            "SYS_STATUS": self._send_status,
            "EXTENDED_SYS_STATE": self._send_landed_state,
            "CURRENT_MODE": lambda _: self._mav.current_mode_send(
                0, self._commander.mode, self._commander.intended_mode
            ),
            "HIL_STATE_QUATERNION": lambda _: send_truth(self._mav, 0, self.truth.astype(float)),
        }
        self._rates, self._due = dict(DEFAULT_RATES), dict.fromkeys(self._senders, 0.0)

    @property
    def now(self) -> float:
        return int(self._fleet.ticks) / CONTROL_HZ

    def tick(self) -> None:
        for message in self._link.receive():
            if getattr(message, "target_system", None) in (0, SYSTEM):
                self._obey(message.get_type(), message)
        rates, thrust = self._commander.step(self.now, self._state, touching=self.truth[2] >= 0)
        only_lane(self._commands)[:] = *rates, thrust
        self._fleet.tick(self._commands)
        self._state = self._estimate - self._local_origin
        for name, rate in self._rates.items():
            if rate > 0 and self.now >= self._due[name]:
                self._due[name] = max(self._due[name] + 1 / rate, self.now)
                self._senders[name](round(self.now * 1e6))

    def _obey(self, kind: str, m: Any) -> None:
        if kind == "SET_ATTITUDE_TARGET" and m.type_mask == mavlink.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE:
            self._commander.take_setpoint(np.array([m.body_roll_rate, m.body_pitch_rate, m.body_yaw_rate, m.thrust]))
        elif kind == "SET_POSITION_TARGET_LOCAL_NED":
            values = [getattr(m, name) for name in TARGET_FIELDS]
            self._commander.take_setpoint(np.where(m.type_mask & TARGET_MASK_BITS, np.nan, values))
        elif kind == "COMMAND_LONG":
            self._mav.command_ack_send(m.command, self._run_command(m))
        elif kind == "PARAM_REQUEST_READ" and m.param_id in PARAMETERS:
            value, encoding = PARAMETERS[m.param_id], mavlink.MAV_PARAM_TYPE_REAL32
            if isinstance(value, int):
                value, encoding = struct.unpack("<f", struct.pack("<i", value))[0], mavlink.MAV_PARAM_TYPE_INT32
            self._mav.param_value_send(
                m.param_id.encode(), value, encoding, len(PARAMETERS), list(PARAMETERS).index(m.param_id)
            )

    def _run_command(self, m: Any) -> int:
        if m.command == mavlink.MAV_CMD_DO_SET_MODE:
            self._commander.set_mode(int(m.param2) << 16 | int(m.param3) << 24, self._state)
        elif m.command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            if not self._commander.set_armed(bool(m.param1)):
                return mavlink.MAV_RESULT_TEMPORARILY_REJECTED
        elif m.command == mavlink.MAV_CMD_SET_MESSAGE_INTERVAL:
            name = getattr(mavlink.mavlink_map.get(int(m.param1)), "msgname", None)
            if name not in self._senders:
                return mavlink.MAV_RESULT_FAILED
            self._rates[name], self._due[name] = 1e6 / m.param2 if m.param2 else DEFAULT_RATES.get(name, 0), 0.0
        else:
            return mavlink.MAV_RESULT_UNSUPPORTED
        return mavlink.MAV_RESULT_ACCEPTED

    def _send_heartbeat(self, _: int) -> None:
        flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | mavlink.MAV_MODE_FLAG_SAFETY_ARMED * self._commander.armed
        self._mav.heartbeat_send(
            mavlink.MAV_TYPE_QUADROTOR, mavlink.MAV_AUTOPILOT_PX4, flags, self._commander.mode, mavlink.MAV_STATE_ACTIVE
        )

    def _send_odometry(self, microseconds: int) -> None:
        if not np.array_equal(self._state, self._sent_state):  # no estimate is sent twice
            self._sent_state, s, frame, unknown = (
                self._state,
                self._state.tolist(),
                mavlink.MAV_FRAME_LOCAL_NED,
                [np.nan] * 21,
            )
            self._mav.odometry_send(microseconds, frame, frame, *s[:3], s[6:10], *s[3:6], *s[10:], unknown, unknown)

    def _send_attitude_target(self, microseconds: int) -> None:
        rates = only_lane(self._commands)[:3].tolist()
        self._mav.attitude_target_send(microseconds // 1000, 0, (1, 0, 0, 0), *rates, self._commander.throttle)

    def _send_status(self, _: int) -> None:
        check = mavlink.MAV_SYS_STATUS_PREARM_CHECK
        self._mav.sys_status_send(check, check, check * self._commander.armable, 0, 65535, -1, -1, 0, 0, 0, 0, 0, 0)

    def _send_landed_state(self, _: int) -> None:
        state = mavlink.MAV_LANDED_STATE_ON_GROUND if self._commander.landed else mavlink.MAV_LANDED_STATE_IN_AIR
        self._mav.extended_sys_state_send(mavlink.MAV_VTOL_STATE_UNDEFINED, state)


def simulate_stand_in(lifeline: Lifeline, stage: Stage, airframe: Airframe, seed: int, port: int) -> None:
    link = Transport.open(f"udpout:127.0.0.1:{port}", SYSTEM, COMPONENT)
    stage.open()
    stand_in = StandIn(link, Fleet.parked(airframe, stage.world.start, seed))
    warm_up(airframe)
    pace = Pace(1 / CONTROL_HZ)
    while lifeline.holds():
        stand_in.tick()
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
