"""Flying many worlds on all cores. They are dealt into the same groups however many cores there are."""

import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from quadtool.evaluation.course import Entrant, Verdict, fly_together
from quadtool_bridge.runtime.child import end_with_parent
from quadtool_bridge.runtime.mailbox import PROCESSES
from quadtool_sim.cores import CORES
from quadtool_sim.world.world import World

GROUP = 12  # worlds that share their 150 Hz ticks, which cost the same for one vehicle as for many


def _begin_work() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with_parent()


@contextmanager
def workers(jobs: int) -> Iterator[Callable[..., Iterator[Any]]]:
    """A `map` that is spread over processes, if there is work for more than one."""
    if min(jobs, CORES) < 2:
        yield map
        return
    pool = ProcessPoolExecutor(min(jobs, CORES), PROCESSES, _begin_work)
    try:
        yield pool.map
    except BaseException:
        for process in pool._processes.values():  # a group may take a minute, and Ctrl-C should not
            process.terminate()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def group_count(worlds: int) -> int:
    return -(-worlds // GROUP)


def fly_worlds(
    spread: Callable[..., Iterator[Any]],
    entrant: Entrant,
    worlds: Sequence[World],
    seed: int = 0,
    trajectories: Path | None = None,
) -> Iterator[Verdict]:
    groups = [worlds[first : first + GROUP] for first in range(0, len(worlds), GROUP)]
    seeds = [seed * len(groups) + k for k in range(len(groups))]
    for verdicts in spread(partial(fly_together, entrant, trajectories=trajectories), groups, seeds):
        yield from verdicts
