"""Time and memory of commands and calls on a tiny input, a usual one, and one ten times that."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from measure import python, quadtool, row, taking_off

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


def calling(*arguments: object) -> tuple[float, float]:
    output, wall, memory = python(*arguments)
    assert output == b"done\n"
    return wall, memory


def stepping(name: str, steps: int, count: int, **options: int) -> tuple[float, float]:
    return calling("-c", STEP_ENVIRONMENTS.format(name, count, options, steps))


def running(template: str, make: Callable[[int], Path], size: int) -> tuple[float, float]:
    """The template has {file} for the input, and {out} for a path that is free."""
    with tempfile.TemporaryDirectory() as folder:
        file = make(size)
        summary = quadtool(
            *(word.format(file=file, folder=file.parent, out=f"{folder}/out") for word in template.split())
        )
    return summary["wall"], summary["memory"]


def training(template: str, size: object) -> tuple[float, float]:
    return running(template.replace("SIZE", str(size)), lambda _: HERE, 0)


def made_by(name: str, call: str) -> Callable[[int], Path]:
    """A call of `inputs`. It has its own process, since this one's memory would count toward its children's."""

    @cache
    def make(size: int) -> Path:
        path = Path(name.format(size)).resolve()
        program = f"import sys; sys.path[:0] = {[str(HERE), str(HERE.parent / 'tests')]}; from inputs import *"
        subprocess.run(
            [sys.executable, "-c", f"{program}; path, size = Path({str(path)!r}), {size}; {call}"], check=True
        )
        return path

    return make


crowded = made_by("crowded{}/world.json", "write_world(path, size, 60)")
wide = made_by("wide{}/world.json", "write_world(path, 500, size, size)")
pcd = made_by("{}.pcd", "write_wood(path, size, 'binary_compressed')")
ply = made_by("{}.ply", "write_wood(path, size, 'ascii')")
log, survey = made_by("{}.mcap", "write_log(path, size)"), made_by("{}.waypoints", "write_survey(path, size)")
hops = made_by("hops{}", "write_hops(path, size)")
evaluation = made_by("evaluation{}.json", "write_evaluation(path, size)")
px4_log, params = made_by("{}.ulg", "write_px4_log(path, size)"), made_by("{}.params", "write_params(path, size)")
model = made_by("model{}.sdf", "write_model(path, size)")
gazebo = made_by("world{}.sdf", "write_gazebo_world(path, size)")
run = made_by("run{}", "write_run(path, size)")
call = partial(calling, HERE / "calls.py")
EVAL, INSPECT, POINTS = "eval x500 --worlds {folder}", "inspect {file}", (20_000, 10**6, 10**7)
EXPLORE = "explore x500 --world {file} --time-limit 10 --out {out}.npz"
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
    "`replay`; seconds of log": (partial(running, "replay {file}", log), (2, 60, 600)),
    "`identify`; seconds of PX4's log": (partial(running, "identify {file} --out {out}.toml", px4_log), (20, 60, 600)),
    "`inspect`; seconds of PX4's log": (partial(running, INSPECT, px4_log), (20, 60, 600)),
    "`airframe`; links": (partial(running, "airframe {file} --out {out}.toml", model), (5, 100, 1000)),
    "`inspect`; models of a Gazebo world": (partial(running, INSPECT, gazebo), (10, 1000, 10_000)),
    "`preflight --params`; parameters": (partial(running, "preflight --params {file}", params), (10, 1000, 10_000)),
    "`sitl --mission`, until it takes off; waypoints": (
        lambda size: taking_off("x500", "--mission", survey(size)),
        (2, 50, 500),
    ),
    "`explore`, 10 s; metres of the field's side": (partial(running, EXPLORE, wide), (50, 200, 2000)),
    "`eval`, 4 m in each; worlds": (partial(running, "eval x500 --worlds {file}", hops), (1, 200, 2000)),
    "`report`; worlds of an evaluation": (
        partial(running, "report {file} --out {out}.html", evaluation),
        (1, 200, 2000),
    ),
    "`train controller`; budget": (partial(training, "train controller --budget SIZE --out {out}"), (0.1, 1, 10)),
    "`sweep` of short trials; seeds": (
        partial(training, "sweep hover budget=0.1 --seeds SIZE --out {out}"),
        (1, 3, 30),
    ),
    "`export`; the actor's width": (partial(running, "export {file} --out {out}", run), (20, 64, 200)),
    "`Controller.step`; ticks": (partial(call, "controller"), (1, 9000, 90_000)),
    "`CloudSender.send`, 100 times; points": (partial(call, "cloud"), (100, 20_000, 200_000)),
    "`CloudSender.send_depth`, 100 times; pixels": (partial(call, "depth"), (100, 200_000, 2_000_000)),
    "`solved_share`; episodes": (partial(call, "solved"), (1, 1000, 10_000)),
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
