from argparse import Namespace

from quadtool_bridge.cli import Result
from quadtool_bridge.commands.common import checked
from quadtool_bridge.preflight.finding import Report
from quadtool_bridge.runtime.service import is_service


def run(options: Namespace) -> Result:
    while not (result := _flight(options)):
        pass
    return result


def _flight(options: Namespace) -> Result | None:
    """None if PX4 was given another mission before the vehicle flew. A service ends instead, and is started again."""
    report = Report()
    with checked(report, options, options.logs) as runtime:
        if not runtime:
            return Result(False, report.text(), report.summary())
        loop, limits = runtime.loop, runtime.orders.conduct.limits
        for finding in report.findings:
            loop.say(f"note: {finding.problem}")
        loop.say(
            f"Preflight passed. Limits: {runtime.orders.envelope.speed:.1f} m/s, {limits.tilt:g}° of tilt, "
            f"{options.max_distance:g} m out and {options.max_height:g} m up." + " Shadow only." * options.shadow
        )
        runtime.fly()
    if loop.has_old_mission and not (loop.stopping or loop.tick.engagement[0] or is_service()):
        return None
    flown = {"engagements": int(loop.tick.engagement[0]), "arrived": loop.course.has_arrived, "cause": loop.cause}
    summary = report.summary() | loop.timing.summary() | flown | {"log": str(runtime.wiring.log)}
    ending = f"Control was given up: {loop.cause}." if loop.cause else "The flight is over."
    if (saved := runtime.wiring.map_file) and saved.exists():
        summary["map"] = str(saved)
    return Result(not loop.cause, f"{ending} Its log is {runtime.wiring.log}", summary)
