"""All that must be true before `sitl` sends a setpoint or arms."""

from quadtool.sitl.backends import TRUTH, Backend
from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import STREAMS, UNUSED_STREAMS
from quadtool_bridge.runtime.flight import insist
from quadtool_bridge.runtime.pilot import Pilot
from quadtool_sim.autopilot.px4_process import SIH

HEARTBEAT_TIMEOUT, BOOT_TIMEOUT, TRUTH_TIMEOUT = 5, 30, 5  # s
REAL_TIME = 0.8, 1.2


def shake_hands(pilot: Pilot, backend: Backend) -> None:
    autopilot, ours = backend.autopilot, backend.relay is None
    wait = BOOT_TIMEOUT if ours else HEARTBEAT_TIMEOUT
    if not insist(pilot, lambda: None, lambda: autopilot.found, wait, backend.simulator.require_alive):
        raise InputError(f"no autopilot answers at {backend.url}: no PX4 heartbeat in {wait} s")

    # PX4 has ground truth to send only when a simulator gives it some.
    if not insist(
        pilot,
        lambda: autopilot.request_streams({TRUTH: backend.truth_rate}),
        lambda: TRUTH in autopilot.newest,
        TRUTH_TIMEOUT,
    ):
        raise InputError(
            f"the autopilot at {backend.url} sends no ground truth, so it may be a real vehicle: sitl will not arm it"
        )
    if autopilot.armed:
        raise InputError(f"the autopilot at {backend.url} is already armed: land and disarm it first")

    def ask() -> None:
        autopilot.request_streams(STREAMS | dict.fromkeys(UNUSED_STREAMS, 0))
        autopilot.request_parameter("SYS_AUTOSTART")
        autopilot.request_parameter("THR_MDL_FAC")

    def answered() -> bool:
        return {"SYS_AUTOSTART", "THR_MDL_FAC"} <= set(autopilot.parameters) and bool(autopilot.state)

    if not insist(pilot, ask, answered, BOOT_TIMEOUT, backend.simulator.require_alive):
        raise InputError(f"the autopilot at {backend.url} sends no state estimate, or does not answer requests")
    # SIH's thrust is linear whatever the bundle's airframe, and THR_MDL_FAC undoes that much of a curve.
    curve = 0.0 if autopilot.parameters["SYS_AUTOSTART"] == int(SIH) else pilot.thrust_curve
    pilot.thrust_curve = max(curve - autopilot.parameters["THR_MDL_FAC"], 0.0)

    if not ours:
        stamp, seconds = autopilot.state_stamp, max(pilot.ticks(1.0))
        pace = (autopilot.state_stamp - stamp) / 1e6 / seconds
        if not REAL_TIME[0] < pace < REAL_TIME[1]:
            raise InputError(f"the simulator at {backend.url} runs at {pace:.2f} × real time; the controller needs 1")
