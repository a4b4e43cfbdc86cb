"""Asking an autopilot things, and waiting for the answers. Nothing here sends a setpoint."""

import time
from collections.abc import Callable, Collection, Mapping

from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.mission.globe import home_in
from quadtool_bridge.schema import Triple

HEARTBEAT_TIMEOUT, ANSWER_TIMEOUT = 5, 10  # s
HOME_TIMEOUT = 30  # s
RETRY = 0.25  # s
EVER_PRESENT = "MAV_SYS_ID"
FRUITLESS_ROUNDS = 4  # of asking, after which a parameter is taken not to exist
BURST = 6  # requests that fit in a serial port's buffer, and whose answers do

# Hz. PX4 sends ODOMETRY once for each step of its estimator at most, and asking for more avoids dropping any.
STREAMS = {
    "ODOMETRY": 250,
    "CURRENT_MODE": 50,
    "ATTITUDE_TARGET": 20,
    "SYS_STATUS": 5,
    "EXTENDED_SYS_STATE": 5,
    "ESTIMATOR_STATUS": 5,
    "GPS_RAW_INT": 5,
    "BATTERY_STATUS": 2,
    "HOME_POSITION": 2,
}
# Hz. These would crowd a serial line. A ground station behind the same router keeps a trickle of those that it shows.
UNUSED_STREAMS = {
    "ATTITUDE": 8,
    "GLOBAL_POSITION_INT": 3,
    "VFR_HUD": 2,
    "ALTITUDE": 1,
    "RC_CHANNELS": 1,
} | dict.fromkeys(
    (
        *("ATTITUDE_QUATERNION", "HIGHRES_IMU", "LOCAL_POSITION_NED", "SERVO_OUTPUT_RAW", "TIMESYNC"),
        *("POSITION_TARGET_LOCAL_NED", "POSITION_TARGET_GLOBAL_INT", "NAV_CONTROLLER_OUTPUT"),
    ),
    0,
)


def insist(
    pause: Callable[[float], None],
    done: Callable[[], object],
    seconds: float,
    request: Callable[[], None] = lambda: None,
) -> bool:
    """Repeat a request until it shows its effect, or the time is up. `pause` reads the link."""
    due = time.monotonic()
    deadline = due + seconds
    while not done():
        if (now := time.monotonic()) > deadline:
            return False
        if now >= due:
            due = now + RETRY
            request()
        pause(0.005)
    return True


def find(autopilot: Autopilot, url: str, seconds: float = HEARTBEAT_TIMEOUT) -> None:
    if not insist(autopilot.wait, lambda: autopilot.found, seconds):
        raise InputError(f"no autopilot answers at {url}: no PX4 heartbeat in {seconds} s")


def request_streams(autopilot: Autopilot, seconds: float = ANSWER_TIMEOUT) -> None:
    """One at a time, since PX4 queues few commands. A refusal is an answer too."""
    for name, rate in (UNUSED_STREAMS | STREAMS).items():
        autopilot.answers.pop(mavlink.MAV_CMD_SET_MESSAGE_INTERVAL, None)
        _await(
            autopilot,
            lambda: mavlink.MAV_CMD_SET_MESSAGE_INTERVAL in autopilot.answers,
            lambda n=name, r=rate: autopilot.request_stream(n, r),  # type: ignore[misc]
            seconds,
        )


def read_version(autopilot: Autopilot) -> tuple[int, int]:
    kind = "AUTOPILOT_VERSION"
    _await(autopilot, lambda: kind in autopilot.newest, lambda: autopilot.request_message(kind))
    return divmod(autopilot.newest[kind].flight_sw_version >> 16, 256)


def read_home(autopilot: Autopilot) -> Triple:
    kind = "HOME_POSITION"
    if not insist(
        autopilot.wait, lambda: kind in autopilot.newest, HOME_TIMEOUT, lambda: autopilot.request_message(kind)
    ):
        raise InputError(f"PX4 gave no home position in {HOME_TIMEOUT} s, and a mission needs one: wait for a GPS fix")
    return home_in(autopilot.newest[kind])


def read_parameters(autopilot: Autopilot, names: Collection[str]) -> dict[str, float]:
    """Those that the vehicle has. PX4 answers in order, and says nothing of a name that it lacks."""
    known, fruitless = autopilot.parameters, 0
    for name in names:
        known.pop(name, None)
    while (missing := [name for name in names if name not in known]) and fruitless < FRUITLESS_ROUNDS:
        for first in range(0, len(missing), BURST):
            known.pop(EVER_PRESENT, None)
            for name in missing[first : first + BURST]:
                autopilot.request_parameter(name)
            _await(autopilot, lambda: EVER_PRESENT in known, lambda: autopilot.request_parameter(EVER_PRESENT))
        fruitless += not known.keys() & missing
    return {name: known[name] for name in names if name in known}


def write_parameters(autopilot: Autopilot, wanted: Mapping[str, float]) -> None:
    """Set parameters, and read each back."""
    for name, value in wanted.items():
        for _ in range(FRUITLESS_ROUNDS):
            if read_parameters(autopilot, [name]):
                autopilot.set_parameter(name, value)
            if (kept := read_parameters(autopilot, [name]).get(name)) is not None and abs(kept - value) < 1e-4:
                break
        else:
            raise InputError(f"{name} reads back as {kept}, after it was set to {value:g}")


def _await(
    autopilot: Autopilot, done: Callable[[], bool], request: Callable[[], None], seconds: float = ANSWER_TIMEOUT
) -> None:
    if not insist(autopilot.wait, done, seconds, request):
        raise InputError("the autopilot is heard, but does not answer: check the wire to its RX, and the signing key")
