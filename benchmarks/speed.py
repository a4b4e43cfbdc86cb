"""Rates on one core, beside the peers of `pip install '.[peers]'`. Linux only.

pufferlib is raced if it is installed. It is not in that extra, since its build downloads a library.

Each library has a process of its own. They take turns, so that a busy moment on the computer slows them alike.
"""

import argparse
import multiprocessing
import os
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median

from contests import Work
from measure import row

ROUNDS, SPELL = 15, 0.15  # s
PEERS = {
    "physics": ["crazyflow"],
    "vector_steps": ["pufferlib", "l2f"],
    "single_steps": ["l2f"],
    "updates": ["sbx", "rltools", "stable_baselines3"],
    "rays": ["embreex"],
}
work: Work


def set_up(contest: str, library: str, size: object, folder: str) -> None:
    global work
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.chdir(folder)  # some peers leave files behind
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # and talk
    work = getattr(import_module(f"contests.{contest}"), library)(size)
    work[0]()


def rate() -> float:
    (call, amount), began, calls = work, time.perf_counter(), 0
    while (seconds := time.perf_counter() - began) < SPELL:
        call()
        calls += 1
    return amount * calls / seconds


def race(contest: str, size: object) -> None:
    libraries = ["quadtool", *filter(find_spec, PEERS[contest])]
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        pools = [stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))) for _ in libraries]
        for pool, library in zip(pools, libraries, strict=True):
            pool.submit(set_up, contest, library, size, folder).result()
        rates = list(zip(*([pool.submit(rate).result() for pool in pools] for _ in range(ROUNDS)), strict=True))
    for library in set(PEERS[contest]) - set(libraries):
        row(contest, "", library, "not installed", "")
    for library, own in zip(libraries, rates, strict=True):
        ratio = median(ours / theirs for ours, theirs in zip(rates[0], own, strict=True))
        row(contest, getattr(size, "stem", size or ""), library, f"{median(own):,.0f}", f"{ratio:.2f} ×")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--worlds", nargs="+", type=Path, default=[], help="world files to trace rays in")
    options = parser.parse_args()
    sizes = {"physics": [256, 4096], "vector_steps": [256, 4096], "single_steps": [None], "updates": [64, 256]}
    sizes["rays"] = [file.resolve() for file in options.worlds]
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # which the libraries size their thread pools by
    row("Work", "Size", "Library", "Per second", "quadtool's rate over it")
    for contest in options.only:
        for size in sizes[contest]:
            race(contest, size)
