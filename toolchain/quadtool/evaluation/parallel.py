"""Flying many worlds at once. They are dealt into the same groups however many workers there are."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial

from quadtool.evaluation.course import Entrant, Verdict, fly_together
from quadtool.jobs import Workers, workers
from quadtool_sim.world.world import World

GROUP = 12  # worlds that share their 150 Hz ticks, which cost the same for one vehicle as for many


def workers_for(worlds: int, ray: str | None = None) -> "closing[Workers]":
    return workers(-(-worlds // GROUP), __name__, ray)


def fly_worlds(workers: Workers, entrant: Entrant, worlds: Sequence[World], seed: int = 0) -> Iterator[Verdict]:
    groups = [worlds[first : first + GROUP] for first in range(0, len(worlds), GROUP)]
    seeds = [seed * len(groups) + k for k in range(len(groups))]
    for verdicts in workers.map(partial(fly_together, entrant), groups, seeds):
        yield from verdicts
