"""Time and memory of commands and calls on a tiny input, a usual one, and one ten times that."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from measure import python, quadtool, row

HERE = Path(__file__).resolve().parent
STEP_ENVIRONMENTS = """
import gymnasium, quadtool_sim
environments = gymnasium.make_vec("quadtool/{}-v0", {}, **{})
environments.reset(seed=0)
actions = environments.action_space.sample()
for _ in range({}):
    environments.step(actions)
print("done")
"""


def stepping(name: str, steps: int, count: int, **options: int) -> tuple[float, float]:
    output, *figures = python("-c", STEP_ENVIRONMENTS.format(name, count, options, steps))
    assert output == b"done\n"
    return figures[0], figures[1]


def running(template: str, make: Callable[[int], Path], size: int) -> tuple[float, float]:
    """The template has {file} for the input, and {out} for a path that is free."""
    with tempfile.TemporaryDirectory() as folder:
        file = make(size)
        summary = quadtool(
            *(word.format(file=file, folder=file.parent, out=f"{folder}/out") for word in template.split())
        )
    return summary["wall"], summary["memory"]


def made_by(name: str, call: str) -> Callable[[int], Path]:
    """A call of `inputs`. It has its own process, since this one's memory would count toward its children's."""

    @cache
    def make(size: int) -> Path:
        path = Path(name.format(size)).resolve()
        program = f"from inputs import *; path, size = Path({str(path)!r}), {size}; {call}"
        subprocess.run([sys.executable, "-c", program], cwd=HERE, check=True)
        return path

    return make


crowded = made_by("crowded{}/world.json", "write_world(path, size, 60)")
wide = made_by("wide{}/world.json", "write_world(path, 500, size, size)")
pcd = made_by("{}.pcd", "write_cloud(path, wood(size), 'binary_compressed')")
ply = made_by("{}.ply", "write_cloud(path, wood(size), 'ascii')")
log, survey = made_by("{}.mcap", "write_log(path, size)"), made_by("{}.waypoints", "write_survey(path, size)")
EVAL, INSPECT, POINTS = "eval x500 --worlds {folder}", "inspect {file}", (20_000, 10**6, 10**7)
CASES = {
    "`Goto-v0`, 500 steps; environments": (partial(stepping, "Goto", 500), (1, 4096, 40_960)),
    "`Hover-v0`, 500 steps; environments": (partial(stepping, "Hover", 500), (1, 4096, 40_960)),
    "`Navigate-v0`, 50 steps; environments": (partial(stepping, "Navigate", 50, worlds=16), (1, 64, 640)),
    "`eval`; obstacles": (partial(running, EVAL, crowded), (10, 15_000, 150_000)),
    "`eval`; metres of the field's side": (partial(running, EVAL, wide), (50, 200, 2000)),
    "`inspect`; obstacles": (partial(running, INSPECT, crowded), (10, 15_000, 150_000)),
    "`map`; points of a compressed PCD": (partial(running, "map {file} --out {out}.npz", pcd), POINTS),
    "`map`; points of a text PLY": (partial(running, "map {file} --out {out}.npz", ply), POINTS),
    "`inspect`; points": (partial(running, INSPECT, pcd), POINTS),
    "`inspect`; waypoints": (partial(running, INSPECT, survey), (2, 50, 500)),
    "`inspect`; seconds of log": (partial(running, INSPECT, log), (2, 60, 600)),
    "`report`; seconds of log": (partial(running, "report {file} --out {out}.html", log), (2, 60, 600)),
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--only", default="", help="the rows that hold this text")
options = parser.parse_args()
row("Work; size", "Tiny", "Usual", "Ten times")
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    for name, (measure, sizes) in CASES.items():
        if options.only in name:
            measure(sizes[0])  # compiles
            row(name, *("{:,}: {:.1f} s, {:,.0f} MB".format(size, *measure(size)) for size in sizes))
