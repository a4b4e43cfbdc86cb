"""Fly folders of worlds in each way that the figures compare."""

import argparse
import math
from pathlib import Path

from measure import quadtool, row

WAYS = {"fp32": [], "int8": ["--precision", "int8"], "no shield": ["--no-shield"], "A* + MPC": ["--planner", "mpc"]}
WAYS |= {"px4": ["--control", "px4"], "drift": ["--position", "external"], "return": ["--return-home"]}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("worlds", type=Path, nargs="+", help="folders of world files")
parser.add_argument("--bundle", default="exports/x500")
parser.add_argument("--ways", nargs="+", choices=WAYS, default=list(WAYS))
parser.add_argument("--trajectories", type=Path, help="they go in DIR/FOLDER/WAY, for a judge")
options = parser.parse_args()

row("Worlds", "Way", "Flights", "Failures", "Success", "95 % interval", "Mean time", "Detour", "Shielded")
for folder in options.worlds:
    for way in options.ways:
        keep = ["--trajectories", options.trajectories / folder.name / way] if options.trajectories else []
        s = quadtool("eval", options.bundle, "--worlds", folder, *WAYS[way], *keep)
        rates = f"{s['success_rate']:.1%}", "{:.1%} to {:.1%}".format(*s["success_interval"])
        means = (
            f"{s['mean_time'] or math.nan:.1f} s",
            f"{s['mean_detour'] or math.nan:.2f}",
            f"{s['shielded_share']:.1%}",
        )
        row(folder.name, way, s["worlds"], len(s["failures"]), *rates, *means)
