from argparse import Namespace
from dataclasses import asdict

from quadtool_bridge.cli import Result
from quadtool_bridge.log.reader import FlightLog
from quadtool_bridge.log.replay import replay

TOLERANCE = 1e-3  # on the computer that flew there is no difference at all


def run(options: Namespace) -> Result:
    result = replay(log := FlightLog(options.log))
    passed = max(result.plan_error, result.command_error) <= TOLERANCE
    lines = [
        f"Replayed {result.steps} plans and {result.ticks} ticks: {'' if passed else 'NOT '}as logged.",
        f"  Plans differ by {result.plan_error:.2g} at most, and commands by {result.command_error:.2g}.",
    ]
    lines += ["  The log has no proper end, and was read as far as it is whole."] * (not log.whole)
    lines += [f"  The logger missed {result.lost_steps} scans."] * (result.lost_steps > 0)
    return Result(passed, "\n".join(lines), {"passed": passed, "whole": log.whole} | asdict(result))
