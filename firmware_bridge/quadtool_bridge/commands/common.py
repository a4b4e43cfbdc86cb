"""From the options that `preflight` and `fly` share to a runtime that has been checked."""

import tempfile
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from quadtool_bridge.command_protocol import address_in
from quadtool_bridge.commands.orders import orders_from
from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.conversation import find
from quadtool_bridge.link.signing import read_key
from quadtool_bridge.link.status_text import warn_now
from quadtool_bridge.link.transport import baud_of
from quadtool_bridge.log.preamble import new_log
from quadtool_bridge.preflight.checks import check_parameters, check_workload
from quadtool_bridge.preflight.finding import Finding, Report
from quadtool_bridge.preflight.link import baud_findings
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.onboard import Runtime, started
from quadtool_bridge.runtime.orders import Wiring


def wiring_from(options: Namespace, logs: Path) -> Wiring:
    for name in "connect", "sensor":
        if not getattr(options, name):
            raise InputError(f"--{name} is needed (see `{options.command} --help`)")
    if (options.position == "external") != bool(options.odometry):
        raise InputError("--position external and --odometry URL go together")
    if map_file := getattr(options, "save_map", None):
        if map_file.exists():
            raise InputError(f"{map_file} exists already: name a new file for --save-map")
        with tempfile.TemporaryFile(dir=map_file.parent):  # so that a flight is not made for nothing
            pass
    key, commands = (
        options.signing_key and read_key(options.signing_key),
        options.commands and address_in(options.commands),
    )
    return Wiring(options.connect, options.sensor, new_log(logs), key, map_file, options.odometry, commands)


@contextmanager
def checked(report: Report, options: Namespace, logs: Path) -> Iterator[Runtime | None]:
    """Start the runtime, and run preflight on it. Yields it if all has passed."""
    wiring = wiring_from(options, logs)
    try:
        orders, news = orders_from(options, wiring)
    except InputError as error:
        if options.px4_mission:  # whoever uploaded it may have no terminal
            with suppress(InputError), closing(Autopilot.open(wiring.autopilot, wiring.key)) as autopilot:
                find(autopilot, wiring.autopilot)
                warn_now(autopilot, str(error))
        raise
    report.findings += [Finding(text, "Check that the mission can do without them.", blocks=False) for text in news]
    report.figures["bundle"] = str(orders.bundle.path)
    report.findings += baud_findings(baud_of(wiring.autopilot), wiring.key is not None)
    if not report.passed:
        yield None
        return

    def meanwhile(autopilot: Autopilot) -> None:
        if autopilot.armed and options.command == "preflight":
            raise InputError("the vehicle is armed: preflight is run disarmed, with the propellers off")
        check_parameters(report, autopilot, orders.conduct.external, options.write)

    with started(orders, wiring, Mail(), meanwhile) as runtime:
        if report.passed or options.command == "preflight":  # its setpoints would let an unfit vehicle into Offboard
            check_workload(report, runtime, options.seconds)
        if report.passed:
            yield runtime
        else:
            first, *rest = (finding.problem for finding in report.findings if finding.blocks)
            warn_now(runtime.loop.autopilot, f"preflight failed: {first}" + f" (and {len(rest)} more)" * bool(rest))
    if not report.passed:
        wiring.log.unlink(missing_ok=True)  # a service that tries again and again would fill the disk with these
        yield None
