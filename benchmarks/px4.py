"""Fly a bundle on real PX4: a 5 m step under each controller, and then some worlds.

Other options, such as --position=external, are passed on to the flights through the worlds.
"""

import argparse
from pathlib import Path

from measure import quadtool, row

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("px4", type=Path, help="the px4 executable")
parser.add_argument("worlds", type=Path, nargs="*", help="world files")
parser.add_argument("--bundle", default="exports/x500")
parser.add_argument("--steps", type=int, default=3, help="flights under each controller")
parser.add_argument("--trajectories", type=Path, help="where the worlds' trajectories go, for a judge")
options, passed_on = parser.parse_known_args()
sitl = "sitl", options.bundle, "--px4", options.px4

row("Controller", "Seed", "Stays within 10 cm after")
for control in "learned", "px4":
    for seed in range(options.steps):
        seconds = quadtool(*sitl, "--step", 5, "--control", control, "--seed", seed).get("settling_time")
        row(control, seed, "never" if seconds is None else f"{seconds:.2f} s")

columns = "outcome", "time", "clearance", "landed", "control_hz", "planner_hz", "missed_deadlines", "tick_p99_us"
row("world", *columns)
for world in options.worlds:
    flown = quadtool(
        *sitl, "--world", world, *passed_on, *(["--trajectories", options.trajectories] * bool(options.trajectories))
    )
    row(world.stem, *(round(value, 2) if isinstance(value, float) else value for value in map(flown.get, columns)))
