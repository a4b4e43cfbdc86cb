"""Running the whole workload for a while, and judging all that it showed."""

import shutil
import time
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ
from quadtool_bridge.autonomy.records import Step
from quadtool_bridge.link import conversation
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.preflight.anchoring import map_findings
from quadtool_bridge.preflight.finding import Finding, Report, corrections
from quadtool_bridge.preflight.floor import floor_findings
from quadtool_bridge.preflight.link import link_findings, measure_link, vehicle_findings
from quadtool_bridge.preflight.parameters import AUDITED, audit
from quadtool_bridge.runtime.clock import Timing
from quadtool_bridge.runtime.faults import Fault
from quadtool_bridge.runtime.mail import Mail, text_of
from quadtool_bridge.runtime.onboard import Runtime
from quadtool_bridge.runtime.orders import Wiring
from quadtool_bridge.runtime.watch import SCAN_GRACE

SENSOR_PATIENCE = 10.0  # s; a Mid-360 takes some to spin up
MOST_MISSED, LEAST_PLANS = 0.01, 0.85  # shares of the deadlines; of ten a second
MOST_LATE = 0.05  # share of the time for which scans or plans may be late
FLOOR_SCANS = 5
LEAST_DISK = 2e9  # bytes; about a quarter of an hour of a Mid-360 indoors


def check_parameters(report: Report, autopilot: Autopilot, external: bool, write: bool = False) -> None:
    version = conversation.read_version(autopilot)
    values = conversation.read_parameters(autopilot, AUDITED)
    findings = audit(values, version, external)
    if write:
        conversation.write_parameters(autopilot, wanted := corrections(findings, values))
        report.figures["written"] = {name: [values[name], value] for name, value in wanted.items()}
        findings = audit(conversation.read_parameters(autopilot, AUDITED), version, external)
    report.findings += findings
    report.figures["px4_version"] = ".".join(map(str, version))


def check_workload(report: Report, runtime: Runtime, seconds: float) -> None:
    loop, wiring, mail = runtime.loop, runtime.wiring, runtime.mail
    autopilot, deadline = loop.autopilot, time.monotonic() + SENSOR_PATIENCE
    while (not loop.tick.step[0] or _odometry_findings(runtime)) and time.monotonic() < deadline:
        runtime.tick()
    loop.timing, first_step, since = Timing(), loop.tick.step[0], time.monotonic()
    autopilot.round_trips.clear()
    late = 0
    while loop.timing.seconds < seconds:
        runtime.tick()
        late += Fault.SENSOR_LATE in loop.faults or Fault.PLAN_LATE in loop.faults
    link = measure_link(autopilot, since, time.monotonic() - since)
    plans, timing = int(loop.tick.step[0] - first_step), loop.timing
    report.figures |= link | timing.summary() | {"planner_hz": timing.rate(plans)}
    report.findings += link_findings(link) + vehicle_findings(autopilot) + _disk_findings(wiring.log)
    report.findings += _odometry_findings(runtime)
    relief = "stop other programs, set the CPU governor to performance, and use the kit's service for its priority"
    if timing.missed > max(MOST_MISSED * CONTROL_HZ * seconds, 1):
        report.findings.append(Finding(f"{timing.missed} deadlines were missed in {seconds:g} s", relief))
    if sensor := _sensor_findings(wiring, mail, since):
        report.findings += sensor
    elif plans < int(LEAST_PLANS * 10 * seconds):
        problem = f"only {plans} plans were made in {seconds:g} s"
        report.findings.append(Finding(problem, f"check the sensor's rate and the estimate's; {relief}"))
    elif late > MOST_LATE * timing.ticks:
        rate = runtime.orders.bundle.manifest.sensor.rate
        problem = (
            f"scans or plans were late for {late / timing.ticks:.0%} of the time, so the vehicle would keep braking"
        )
        fix = f"the bundle needs {rate:g} sweeps a second, each under {1000 * SCAN_GRACE:g} ms old; {relief}"
        report.findings.append(Finding(problem, fix))
    elif not autopilot.armed:
        report.findings += _mounting_findings(runtime)


def _sensor_findings(wiring: Wiring, mail: Mail, since: float) -> list[Finding]:
    if (fault := mail.sensor_faults.peek()) and fault.time > since:
        return [Finding(f"the sensor is not sound: {text_of(fault)}", "see the manual's page on sensors")]
    if not ((sweep := mail.sweeps.peek()) and sweep.time > since):
        return [Finding(f"nothing comes from the sensor at {wiring.sensor}", "check its power, its cable and the URL")]
    return []


def _odometry_findings(runtime: Runtime) -> list[Finding]:
    fixes = {
        Fault.ODOMETRY_LOST: f"check that {runtime.wiring.odometry} gives 10 poses a second or more, under 0.2 s old",
        Fault.ODOMETRY_AT_ODDS: "give the body's pose, in a level frame; reboot PX4 if EKF2_* were changed",
    }
    return [
        Finding(runtime.loop.detailed(fault.cause), fix) for fault, fix in fixes.items() if fault in runtime.loop.faults
    ]


def _mounting_findings(runtime: Runtime) -> list[Finding]:
    scans, manifest = runtime.mail.scans.drain(FLOOR_SCANS), runtime.orders.bundle.manifest
    points = np.hstack([letter.values[Step.width() :].reshape(3, -1) for letter in scans])
    mount, tick, radius = manifest.sensor.mount, runtime.loop.tick, manifest.envelope.radius
    findings = floor_findings(points, mount, tick.attitude, radius)
    if runtime.orders.conduct.external and not findings:  # a SLAM's frame may be another after each start
        findings += map_findings(points, mount, tick.state, runtime.orders.briefing.known)
    return findings


def _disk_findings(log: Path) -> list[Finding]:
    if log.exists() and shutil.disk_usage(log).free >= LEAST_DISK:
        return []
    problem = f"there is little or no room for the flight log in {log.parent}"
    return [Finding(problem, f"free {LEAST_DISK / 1e9:g} GB there, or choose another --logs", blocks=False)]
