"""Inject each fault on real PX4 several times, and report the worst of each figure."""

import argparse
import math
import tempfile
from collections import Counter
from pathlib import Path

from measure import quadtool, row
from quadtool.cli import FAULTS

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("px4", type=Path, help="the px4 executable")
parser.add_argument("--faults", nargs="+", choices=FAULTS, default=FAULTS)
parser.add_argument("--worlds", type=Path, nargs="+", help="one for each flight; default: five flights in the open")
options = parser.parse_args()
flights = [["--world", world] for world in options.worlds] if options.worlds else [["--seed", k] for k in range(5)]

row("Fault", "Passed", "Ended with", "Slowest response", "Most height lost", "Least clearance")
for fault in options.faults:
    with tempfile.TemporaryDirectory() as logs:
        flown = [quadtool("sitl", "--px4", options.px4, "--fault", fault, "--logs", logs, *more) for more in flights]
    endings = Counter(s["response"] if s["outcome"] == "success" else s["cause"] for s in flown)
    drilled = [s for s in flown if "fault" in s]
    row(
        fault,
        f"{sum(s['outcome'] == 'success' for s in flown)} of {len(flown)}",
        "; ".join(f"{ending} ({count})" for ending, count in endings.items()),
        f"{1000 * max((s['response_time'] or math.inf for s in drilled), default=math.nan):.0f} ms",
        f"{max((s['height_lost'] for s in drilled), default=math.nan):.2f} m",
        f"{min((s['clearance'] for s in drilled), default=math.nan):.2f} m",
    )
