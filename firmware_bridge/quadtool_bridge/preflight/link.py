"""Whether the link to PX4 can carry the control loop."""

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.preflight.finding import Finding

SETPOINT_BYTES, STATE_BYTES, OTHER_BYTES = 65, 244, 4000  # of a message; of all other streams in a second
SIGNATURE_BYTES = 13
ESTIMATE_HZ = 100
PX4_SHARE = 0.5  # of a serial line that PX4 uses by default
LEAST_RATE, LONGEST_GAP = 90, 0.04  # Hz; s, for 99 in 100
LONGEST_TRIP, WORST_TRIP = 0.015, 0.04  # s; the median, and 95 in 100
QUICKER = "use a wire at 921600 baud or more, or Ethernet, with no radio or busy router between"


def baud_findings(baud: int | None, signed: bool) -> list[Finding]:
    extra = SIGNATURE_BYTES * signed
    up, down = CONTROL_HZ * (SETPOINT_BYTES + extra), ESTIMATE_HZ * (STATE_BYTES + extra) + OTHER_BYTES
    if baud is None or baud >= (needed := 10 * max(up, down / PX4_SHARE)):
        return []
    problem = f"{baud} baud cannot carry {CONTROL_HZ} Hz: setpoints and the estimate need {needed:.0f}"
    return [Finding(problem, "set the port's SER_*_BAUD, and the URL, to 921600 or more", "SER_TEL2_BAUD")]


def measure_link(autopilot: Autopilot, since: float, seconds: float) -> dict[str, float | None]:
    arrivals = [time for time in autopilot.estimate.arrivals if time >= since]
    gaps, trips = 1e3 * np.diff(arrivals), 1e3 * np.array(autopilot.round_trips)
    return {
        "estimate_hz": round(len(arrivals) / seconds, 1),
        "estimate_gap_p99_ms": round(np.percentile(gaps, 99), 1) if len(gaps) else None,
        "jitter_ms": round(gaps.std(), 1) if len(gaps) else None,
        "round_trip_ms": round(np.median(trips), 1) if len(trips) else None,
        "round_trip_p95_ms": round(np.percentile(trips, 95), 1) if len(trips) else None,
    }


def link_findings(figures: dict[str, float | None]) -> list[Finding]:
    rate, gap = figures["estimate_hz"] or 0, figures["estimate_gap_p99_ms"] or 0
    trip, worst = figures["round_trip_ms"], figures["round_trip_p95_ms"] or 0
    if rate < LEAST_RATE:
        fix = f"set the port's MAV_n_MODE to Onboard and MAV_n_RATE to 0; {QUICKER}"
        return [Finding(f"the state estimate arrives at {rate:g} Hz, and {LEAST_RATE} are needed", fix)]
    if trip is None:
        return [Finding("PX4 answers no TIMESYNC while setpoints flow", QUICKER)]
    late = trip > 1e3 * LONGEST_TRIP or worst > 1e3 * WORST_TRIP
    problems = (
        (gap > 1e3 * LONGEST_GAP, f"the state estimate has gaps of {gap:g} ms; {1e3 * LONGEST_GAP:g} are allowed"),
        (late, f"a round trip takes {trip:g} ms, and at times {worst:g}, which is more delay than was trained for"),
    )
    return [Finding(problem, QUICKER) for shows, problem in problems if shows]


def vehicle_findings(autopilot: Autopilot) -> list[Finding]:
    """What PX4 must report, since the supervisor would be blind without it."""
    status, newest = autopilot.newest.get("SYS_STATUS"), autopilot.newest
    needed = "CURRENT_MODE", "EXTENDED_SYS_STATE", "ESTIMATOR_STATUS"
    fix = "use PX4 1.16 or newer with EKF2, and let any router pass all messages"
    findings = [Finding(f"PX4 does not send {name}", fix) for name in needed if name not in newest]
    if "BATTERY_STATUS" not in newest:
        problem = "PX4 reports no battery, so nothing would answer a low one"
        findings.append(Finding(problem, "connect the battery, and set up its power module", "BAT1_SOURCE"))
    if status and not status.onboard_control_sensors_health & mavlink.MAV_SYS_STATUS_SENSOR_RC_RECEIVER:
        findings.append(Finding("PX4 hears no radio", "switch the transmitter on before arming", blocks=False))
    return findings
