"""From the options that `preflight` and `fly` share to a runtime that has been checked."""

import math
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import FENCE_MARGIN, Errand
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.signing import read_key
from quadtool_bridge.link.transport import baud_of
from quadtool_bridge.log.preamble import new_log
from quadtool_bridge.preflight.checks import check_parameters, check_workload
from quadtool_bridge.preflight.finding import Report
from quadtool_bridge.preflight.link import baud_findings
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.onboard import Runtime, started
from quadtool_bridge.runtime.orders import Conduct, Orders, Wiring


def orders_from(options: Namespace) -> Orders:
    """The bounds are so far out that the vehicle's centre keeps to the user's limits."""
    bundle = Bundle.load(options.find_bundle(options.bundle), options.precision)
    bundle.graph("planner")
    radius, far, high = bundle.manifest.envelope.radius, options.max_distance, options.max_height
    margin, goal = radius + FENCE_MARGIN, options.goal
    if high <= margin:
        raise InputError(f"--max-height must be over {margin:.2f} m for this vehicle")
    if goal and not (math.isfinite(sum(goal)) and max(map(abs, goal[:2])) <= far and margin <= -goal[2] <= high):
        limits = f"at most {far:g} m north and east, and from {-high:g} to {-margin:.2f} m down (altitude is negative)"
        raise InputError(f"--goal is outside the limits: {limits}")
    start = np.array([0, 0, -margin])
    errand = Errand(
        start, np.array(goal or start), -np.array([far, far, high]) - margin, np.array([far + margin] * 2 + [0])
    )
    conduct = Conduct(
        limits=Limits(speed=options.max_speed, tilt=options.max_tilt), hovers=not goal, shadow=options.shadow
    )
    return Orders(bundle, Briefing(errand, OccupancyMap.empty(errand.low, errand.high, radius)), conduct)


def wiring_from(options: Namespace, logs: Path) -> Wiring:
    for name in "connect", "sensor":
        if not getattr(options, name):
            raise InputError(f"--{name} is needed (see `{options.command} --help`)")
    return Wiring(options.connect, options.sensor, new_log(logs), options.signing_key and read_key(options.signing_key))


@contextmanager
def checked(report: Report, options: Namespace, logs: Path) -> Iterator[Runtime | None]:
    """Start the runtime, and run preflight on it. Yields it if all has passed."""
    wiring, orders = wiring_from(options, logs), orders_from(options)
    report.figures["bundle"] = str(orders.bundle.path)
    report.findings += baud_findings(baud_of(wiring.autopilot), wiring.key is not None)
    if not report.passed:
        yield None
        return

    def meanwhile(autopilot: Autopilot) -> None:
        if autopilot.armed and options.command == "preflight":
            raise InputError("the vehicle is armed: preflight is run disarmed, with the propellers off")
        check_parameters(report, autopilot, options.write)

    with started(orders, wiring, Mail(), meanwhile) as runtime:
        if report.passed or options.command == "preflight":  # its setpoints would let an unfit vehicle into Offboard
            check_workload(report, runtime, options.seconds)
        if report.passed:
            yield runtime
    if not report.passed:
        wiring.log.unlink(missing_ok=True)  # a service that tries again and again would fill the disk with these
        yield None
