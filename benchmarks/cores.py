"""Two cores against one, for simulation and for `eval`. Linux only."""

import os
import tempfile
import timeit
from statistics import median

import gymnasium
import numpy as np

from contests import physics, vector_steps
from measure import quadtool, row
from quadtool_sim import cores

BOTH = sorted(os.sched_getaffinity(0))[:2]


def navigation() -> object:
    environments = gymnasium.make_vec("quadtool/Navigate-v0", 256, worlds=64)
    environments.reset(seed=0)
    return lambda: environments.step(np.zeros((256, 3)))


def seconds_on(count: int, work: object) -> float:
    cores.CORES = count
    return timeit.timeit(work, number=10)


def seconds_of_eval(count: int) -> float:
    os.sched_setaffinity(0, BOTH[:count])
    return quadtool("eval", "x500")["wall"]


row("Work", "Two cores are faster by")
for name, work in (
    ("physics, 16,384 vehicles", physics.quadtool(16_384)[0]),
    ("`Goto-v0`, 32,768 environments", vector_steps.quadtool(32_768)[0]),
    ("`Navigate-v0`, 256 environments", navigation()),
):
    row(name, f"{median(seconds_on(1, work) / seconds_on(2, work) for _ in range(25)):.2f} ×")
with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    quadtool("eval", "x500", "--count", 1)  # compiles
    rounds = [(seconds_of_eval(1), seconds_of_eval(2)) for _ in range(3)]
one, two = sorted(rounds, key=lambda pair: pair[0] / pair[1])[1]
row("`eval`", f"{one / two:.2f} ×: {two:.0f} s against {one:.0f} s")
