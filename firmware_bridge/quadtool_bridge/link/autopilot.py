"""PX4, as the companion sees it. Only `wait` waits."""

import math
import select
import struct
import time
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Any

from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.estimate import Estimate
from quadtool_bridge.link.frames import number_of, payload_of, unsigned_frame
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.signing import sign_with
from quadtool_bridge.link.transport import Transport

OWN_SYSTEM, OWN_COMPONENT = 245, mavlink.MAV_COMP_ID_ONBOARD_COMPUTER
IGNORE_ATTITUDE = mavlink.ATTITUDE_TARGET_TYPEMASK_ATTITUDE_IGNORE
IGNORE_YAW_RATE = mavlink.POSITION_TARGET_TYPEMASK_YAW_RATE_IGNORE
IGNORE_YAW = mavlink.POSITION_TARGET_TYPEMASK_YAW_IGNORE
IGNORE_POSITION, IGNORE_ACCELERATION = 0b111, 0b111 << 6
ODOMETRY, RATES = mavlink.MAVLink_odometry_message, mavlink.MAVLink_set_attitude_target_message
MODE_REPORTS = mavlink.MAVLINK_MSG_ID_HEARTBEAT, mavlink.MAVLINK_MSG_ID_CURRENT_MODE
LOW_BATTERY = range(mavlink.MAV_BATTERY_CHARGE_STATE_LOW, mavlink.MAV_BATTERY_CHARGE_STATE_CHARGING)


def encode_parameter(value: float, kind: int) -> float:
    """Integers travel bytewise in the float field."""
    return value if kind == mavlink.MAV_PARAM_TYPE_REAL32 else struct.unpack("<f", struct.pack("<i", round(value)))[0]


def decode_parameter(field: float, kind: int) -> float:
    return field if kind == mavlink.MAV_PARAM_TYPE_REAL32 else struct.unpack("<i", struct.pack("<f", field))[0]


class Autopilot:
    """Times are on the monotonic clock."""

    def __init__(self, transport: Transport) -> None:
        self.transport, self._mav = transport, transport.mav
        self._address: tuple[int, int] | None = None
        self._heartbeat_due = 0.0
        self._aside: deque[bytes] = deque()
        self.estimate = Estimate()
        self.newest: dict[str, Any] = {}  # by message type
        self.arrivals: dict[str, float] = defaultdict(lambda: -math.inf)  # of those
        self.answers: dict[int, int] = {}  # the result of each command
        self.parameters: dict[str, float] = {}  # those that it has told us
        self._parameter_kinds: dict[str, int] = {}
        self.round_trips: deque[float] = deque(maxlen=2000)
        self.unanswered: deque[int] = deque(maxlen=100)  # the stamps of the pings since the last that came back
        self.mode = 0
        self.intended_mode: int | None = None  # in a failsafe, the mode that it will go back to; None until it says
        self.armed = False
        self.heard = self.fixed = self.throttled = -math.inf  # when each was last so
        self.battery_low = self.battery_critical = -math.inf
        self._charges: dict[int, float] = {}  # by battery
        self.mission_mark = ""  # changes with the mission or the fence that it holds

    @classmethod
    def open(cls, url: str, key: bytes | None = None, system: int = OWN_SYSTEM) -> "Autopilot":
        transport = Transport.open(url, system, OWN_COMPONENT)
        if key:
            sign_with(transport.mav, key)
        return cls(transport)

    @property
    def found(self) -> bool:
        return self._address is not None

    @property
    def port(self) -> int:
        return self.transport.socket.getsockname()[1]

    def close(self) -> None:
        self.transport.close()

    def wait(self, seconds: float) -> None:
        """Until something arrives, for so long at most."""
        select.select([self.transport.socket], [], [], seconds)
        self.poll()
        self.beat()

    def beat(self) -> None:
        if (now := time.monotonic()) >= self._heartbeat_due:
            self._heartbeat_due = now + 1
            self._mav.heartbeat_send(
                mavlink.MAV_TYPE_ONBOARD_CONTROLLER, mavlink.MAV_AUTOPILOT_INVALID, 0, 0, mavlink.MAV_STATE_ACTIVE
            )

    def poll(self) -> None:
        """Read all that has arrived, keeping the newest of each."""
        self.poll_urgent()
        self.catch_up()

    def poll_urgent(self) -> None:
        """Take the estimate and the mode, and put the rest aside."""
        for frame in self.transport.frames():
            if (number := number_of(frame)) == ODOMETRY.id:
                self._take_odometry(frame)
            elif number in MODE_REPORTS:
                self._read(frame)
            else:
                self._aside.append(frame)

    def catch_up(self) -> None:
        while self._aside:
            self._read(self._aside.popleft())

    def _take_odometry(self, frame: bytes) -> None:
        ours = (frame[5], frame[6]) == self._address and (payload := payload_of(frame, ODOMETRY))
        if ours and payload and (not self._mav.signing.secret_key or self.transport.decode(frame)):
            self.heard = time.monotonic()
            self.estimate.take(payload, self.heard)

    def _read(self, frame: bytes) -> None:
        if not (message := self.transport.decode(frame)):
            return
        kind, source = message.get_type(), (message.get_srcSystem(), message.get_srcComponent())
        if not self.found and kind == "HEARTBEAT" and message.autopilot == mavlink.MAV_AUTOPILOT_PX4:
            self._address = source
            self.transport.keep_sender()
        if source == self._address:  # PX4 forwards other systems' messages too
            self.heard = self.arrivals[kind] = time.monotonic()
            self._take(kind, message, self.heard)
            self.newest[kind] = message

    def _take(self, kind: str, m: Any, now: float) -> None:
        if kind == "ATTITUDE_TARGET":  # under body-rate control, PX4 repeats an old throttle with its old stamp
            if kind in self.newest and m.time_boot_ms != self.newest[kind].time_boot_ms and 0 <= m.thrust <= 1:
                self.throttled = now
        elif kind == "HEARTBEAT":
            self.mode, self.armed = m.custom_mode, bool(m.base_mode & mavlink.MAV_MODE_FLAG_SAFETY_ARMED)
        elif kind == "CURRENT_MODE":
            self.mode, self.intended_mode = m.custom_mode, m.intended_custom_mode
        elif kind == "GPS_RAW_INT" and m.fix_type >= mavlink.GPS_FIX_TYPE_3D_FIX:
            self.fixed = now
        elif kind == "BATTERY_STATUS":
            self._take_battery(m, now)
        elif kind == "MISSION_CURRENT":  # pymavlink does not know its fields for the two checksums
            self.mission_mark = (payload_of(bytes(m.get_msgbuf()), type(m)) or b"").ljust(14, b"\0")[6:14].hex()
        elif kind == "COMMAND_ACK" and m.target_system in (0, self._mav.srcSystem):
            self.answers[m.command] = m.result
        elif kind == "PARAM_VALUE":
            self.parameters[m.param_id] = decode_parameter(m.param_value, m.param_type)
            self._parameter_kinds[m.param_id] = m.param_type
        elif kind == "TIMESYNC" and m.tc1 and 0 <= now - m.ts1 / 1e9 < 5:
            self.round_trips.append(now - m.ts1 / 1e9)
            while self.unanswered and self.unanswered[0] <= m.ts1:
                self.unanswered.popleft()

    def _take_battery(self, m: Any, now: float) -> None:
        if m.battery_remaining >= 0:
            self._charges[m.id] = m.battery_remaining / 100
        if m.charge_state in LOW_BATTERY:
            self.battery_low = now
            self.battery_critical = now if m.charge_state != LOW_BATTERY[0] else self.battery_critical

    @property
    def charge(self) -> float:
        """Of the emptiest battery, from 0 to 1; NaN if PX4 does not know."""
        return min(self._charges.values(), default=math.nan)

    @property
    def armable(self) -> bool:
        status = self.newest.get("SYS_STATUS")
        return bool(status and status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_PREARM_CHECK)

    @property
    def mode_time(self) -> float:
        """PX4 reports its mode when that changes, and otherwise twice a second."""
        return max(self.arrivals["CURRENT_MODE"], self.arrivals["HEARTBEAT"])

    @property
    def landed_state(self) -> int:
        return getattr(self.newest.get("EXTENDED_SYS_STATE"), "landed_state", mavlink.MAV_LANDED_STATE_UNDEFINED)

    @property
    def throttle(self) -> float:
        """The throttle that PX4's own controller last asked for."""
        return self.newest["ATTITUDE_TARGET"].thrust

    def request_stream(self, name: str, rate: float) -> None:
        """In Hz; 0 stops it."""
        self.command(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, _number_for(name), 1e6 / rate if rate else -1)

    def request_message(self, name: str) -> None:
        self.command(mavlink.MAV_CMD_REQUEST_MESSAGE, _number_for(name))

    def request_parameter(self, name: str) -> None:
        self._mav.param_request_read_send(*self.address, name.encode(), -1)

    def set_parameter(self, name: str, value: float) -> None:
        """It must have been read, since PX4 ignores a value of the wrong type."""
        kind = self._parameter_kinds[name]
        self._mav.param_set_send(*self.address, name.encode(), encode_parameter(value, kind), kind)

    def request_mode(self, mode: Mode) -> None:
        """PX4 acknowledges even a change that it does not make, so watch `mode`."""
        self.command(mavlink.MAV_CMD_DO_SET_MODE, mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED, *mode.parts)

    def ping(self) -> None:
        self.unanswered.append(stamp := int(time.monotonic() * 1e9))
        self._mav.timesync_send(0, stamp)

    def send_rates(self, rates: Sequence[float], throttle: float) -> None:
        _require_finite(*rates, throttle)  # PX4 stops the motors on a NaN throttle
        if self._mav.signing.sign_outgoing:
            self._mav.set_attitude_target_send(0, *self.address, IGNORE_ATTITUDE, (1, 0, 0, 0), *rates, throttle)
        else:
            payload = struct.pack("<I8f3B", 0, 1, 0, 0, 0, *rates, throttle, *self.address, IGNORE_ATTITUDE)
            self.transport.write(unsigned_frame(self._mav, RATES, payload))

    def send_target(self, target: Sequence[float], ignored: int = 0) -> None:
        """Position, velocity, acceleration and heading, in its local frame, for PX4's own position controller."""
        _require_finite(*target)
        self._mav.set_position_target_local_ned_send(
            0, *self.address, mavlink.MAV_FRAME_LOCAL_NED, ignored | IGNORE_YAW_RATE, *target, 0
        )

    def send_pose(self, pose: Sequence[float], resets: int) -> None:
        """A position and an attitude, for its estimator. With no variances, its own parameters apply.

        ODOMETRY would be up to five times as long, and PX4 may pass either on to the ground station's slow radio.
        """
        w, x, y, z = pose[3:]
        roll = math.atan2(2 * (w * x + y * z), w * w - x * x - y * y + z * z)
        pitch = math.asin(min(max(2 * (w * y - x * z), -1), 1))
        yaw = math.atan2(2 * (w * z + x * y), w * w + x * x - y * y - z * z)
        self._mav.vision_position_estimate_send(0, *pose[:3], roll, pitch, yaw, [0] * 21, resets % 256)

    def send_stop(self) -> None:
        """Have PX4 level off and brake. This needs no state of ours."""
        self.send_target([0.0] * 10, IGNORE_POSITION | IGNORE_ACCELERATION | IGNORE_YAW)

    @property
    def address(self) -> tuple[int, int]:
        assert self._address, "no autopilot has been heard yet"
        return self._address

    def command(self, command: int, *parameters: float) -> None:
        self._mav.command_long_send(*self.address, command, 0, *parameters, *[0] * (7 - len(parameters)))


def _number_for(message: str) -> int:
    return getattr(mavlink, f"MAVLINK_MSG_ID_{message}")


def _require_finite(*values: float) -> None:
    if not math.isfinite(sum(values)):
        raise FlightError("a setpoint was not finite, and was not sent")
