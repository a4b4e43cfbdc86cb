"""PX4, as the companion sees it. Nothing here waits."""

import math
import struct
import time
from collections.abc import Sequence
from typing import Any

from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport

OWN_SYSTEM, OWN_COMPONENT = 245, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
IGNORE_ATTITUDE = mavlink.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE
IGNORE_YAW_RATE = mavlink.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
IGNORE_POSITION, IGNORE_ACCELERATION = 0b111, 0b111 << 6

# Hz. PX4 sends ODOMETRY once for each step of its estimator at most, and asking for more avoids dropping any.
STREAMS = {"ODOMETRY": 250, "CURRENT_MODE": 50, "ATTITUDE_TARGET": 20, "SYS_STATUS": 5, "EXTENDED_SYS_STATE": 5}
UNUSED_STREAMS = "ATTITUDE", "ATTITUDE_QUATERNION", "HIGHRES_IMU", "GLOBAL_POSITION_INT", "LOCAL_POSITION_NED"


class Autopilot:
    def __init__(self, transport: Transport) -> None:
        self._transport, self._mav = transport, transport.mav
        self._address: tuple[int, int] | None = None
        self._heartbeat_due = 0.0
        self.state_stamp = -1  # µs on the autopilot's clock
        self.newest: dict[str, Any] = {}  # by message type
        self.parameters: dict[str, float] = {}  # those that it has told us
        self.state: tuple[float, ...] = ()  # position, velocity, attitude and rates, in its local frame
        self.state_time = -math.inf  # on the monotonic clock
        self.mode = self.intended_mode = 0  # they differ in a failsafe
        self.armed = False

    @classmethod
    def listen(cls, url: str) -> "Autopilot":
        return cls(Transport.open(url, OWN_SYSTEM, OWN_COMPONENT))

    @property
    def found(self) -> bool:
        return self._address is not None

    @property
    def port(self) -> int:
        return self._transport.socket.getsockname()[1]

    def close(self) -> None:
        self._transport.close()

    def poll(self) -> None:
        """Read all that has arrived, keeping the newest of each."""
        now = time.monotonic()
        if now >= self._heartbeat_due:
            self._heartbeat_due = now + 1
            self._mav.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
            )
        for message in self._transport.receive():
            kind, source = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
            if not self.found and kind == "HEARTBEAT" and message.autopilot == mavlink.MAV_AUTOPILOT_PX4:
                self._address = source
                self._transport.keep_sender()
            if source == self._address:  # PX4 forwards other systems' messages too
                self.newest[kind] = message
                self._take(kind, message, now)

    def _take(self, kind: str, m: Any, now: float) -> None:
        if kind == "ODOMETRY":
            state = m.x, m.y, m.z, m.vx, m.vy, m.vz, *m.q, m.rollspeed, m.pitchspeed, m.yawspeed
            usable = math.isfinite(sum(state)) and abs(math.hypot(*m.q) - 1) < 0.01
            if (
                usable
                and m.time_usec > self.state_stamp
                and m.frame_id == m.child_frame_id == mavlink.MAV_FRAME_LOCAL_NED
            ):
                self.state, self.state_time, self.state_stamp = state, now, m.time_usec
        elif kind == "HEARTBEAT":
            self.mode, self.armed = m.custom_mode, bool(m.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        elif kind == "CURRENT_MODE":
            self.mode, self.intended_mode = m.custom_mode, m.intended_custom_mode
        elif kind == "PARAM_VALUE":
            is_float = m.param_type == mavlink.MAV_PARAM_TYPE_REAL32  # integers travel bytewise in the float field
            self.parameters[m.param_id] = (
                m.param_value if is_float else struct.unpack("<i", struct.pack("<f", m.param_value))[0]
            )

    @property
    def armable(self) -> bool:
        status = self.newest.get("SYS_STATUS")
        return bool(status and status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_PREARM_CHECK)

    @property
    def throttle(self) -> float:
        """The throttle that PX4's own position controller last asked for."""
        return self.newest["ATTITUDE_TARGET"].thrust

    def request_streams(self, rates: dict[str, int]) -> None:
        """Ask for messages by name, in Hz; 0 stops one."""
        for name, rate in rates.items():
            self._command(
                mavlink.MAV_CMD_SET_MESSAGE_INTERVAL,
                getattr(mavlink, f"MAVLINK_MSG_ID_{name}"),
                1e6 / rate if rate else -1,
            )

    def request_parameter(self, name: str) -> None:
        self._mav.param_request_read_send(*self._target, name.encode(), -1)

    def request_mode(self, mode: Mode) -> None:
        """PX4 acknowledges even a change that it does not make, so watch `mode`."""
        self._command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode.parts)

    def request_arming(self, armed: bool) -> None:
        self._command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, armed)

    def send_rates(self, rates: Sequence[float], throttle: float) -> None:
        _require_finite(*rates, throttle)  # PX4 stops the motors on a NaN throttle
        self._mav.set_attitude_target_send(0, *self._target, IGNORE_ATTITUDE, (1, 0, 0, 0), *rates, throttle)

    def send_target(self, target: Sequence[float], ignored: int = 0) -> None:
        """Position, velocity, acceleration and heading, in its local frame, for PX4's own position controller."""
        _require_finite(*target)
        self._mav.set_position_target_local_ned_send(
            0, *self._target, mavlink.MAV_FRAME_LOCAL_NED, ignored | IGNORE_YAW_RATE, *target, 0
        )

    def send_stop(self) -> None:
        """Have PX4 level off and brake. This needs no state of ours."""
        self.send_target(
            [0.0] * 10, IGNORE_POSITION | IGNORE_ACCELERATION | mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE
        )

    @property
    def _target(self) -> tuple[int, int]:
        assert self._address, "no autopilot has been heard yet"
        return self._address

    def _command(self, command: int, *parameters: float) -> None:
        self._mav.command_long_send(*self._target, command, 0, *parameters, *[0] * (7 - len(parameters)))


def _require_finite(*values: float) -> None:
    if not math.isfinite(sum(values)):
        raise FlightError("a setpoint was not finite, and was not sent")
