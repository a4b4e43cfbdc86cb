"""All that must be true before `sitl` changes anything or arms."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from quadtool.sitl.backends import TRUTH, Backend
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.link import conversation
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.preflight.finding import corrections
from quadtool_bridge.preflight.parameters import AUDITED, audit

BOOT_TIMEOUT, TRUTH_TIMEOUT = 30, 5  # s
REAL_TIME = 0.8, 1.2
KILL_SWITCH = 8  # any radio channel will do, since there is no radio
LASTING_BATTERY = 86_400  # s


def shake_hands(backend: Backend) -> None:
    autopilot, ours = backend.autopilot, backend.relay is None

    def pause(seconds: float) -> None:
        autopilot.wait(seconds)
        backend.simulator.require_alive()

    conversation.insist(pause, lambda: autopilot.found or not ours, BOOT_TIMEOUT)
    conversation.find(autopilot, backend.url)
    # PX4 has ground truth to send only when a simulator gives it some.
    if not conversation.insist(
        pause,
        lambda: TRUTH in autopilot.newest,
        TRUTH_TIMEOUT,
        lambda: autopilot.request_stream(TRUTH, backend.truth_rate),
    ):
        raise InputError(
            f"the autopilot at {backend.url} sends no ground truth, so it may be a real vehicle: sitl will not arm it"
        )
    if autopilot.armed:
        raise InputError(f"the autopilot at {backend.url} is already armed: land and disarm it first")
    conversation.request_streams(autopilot)
    if not conversation.insist(pause, lambda: autopilot.estimate.state, BOOT_TIMEOUT):
        raise InputError(f"the autopilot at {backend.url} sends no state estimate")

    if not ours:
        stamp = autopilot.estimate.stamp
        conversation.insist(pause, lambda: False, 1.0)
        if not REAL_TIME[0] < (pace := autopilot.estimate.stamp - stamp) < REAL_TIME[1]:
            raise InputError(f"the simulator at {backend.url} runs at {pace:.2f} × real time; the controller needs 1")


@contextmanager
def fit_to_fly(autopilot: Autopilot, restored: bool, external: bool = False) -> Iterator[None]:
    """Set the parameters that preflight asks for. Someone else's simulator gets its own back."""
    values = conversation.read_parameters(autopilot, [*AUDITED, "SIM_BAT_MIN_PCT", "SIM_BAT_DRAIN"])
    findings = audit(values, conversation.read_version(autopilot), external)
    wanted = corrections(findings, values) | {"RC_MAP_KILL_SW": values.get("RC_MAP_KILL_SW") or KILL_SWITCH}
    wanted["COM_RC_IN_MODE"] = 3  # the radio or a joystick, whichever comes first
    if "SIM_BAT_DRAIN" in values:  # or the runtime would turn home, from a battery that is half gone in 30 s
        wanted["SIM_BAT_DRAIN"] = LASTING_BATTERY
    try:
        conversation.write_parameters(autopilot, wanted)
        yield
    finally:
        with suppress(InputError, FlightError):
            changed = {name: value for name, value in values.items() if autopilot.parameters.get(name) != value}
            conversation.write_parameters(autopilot, changed if restored else {})
