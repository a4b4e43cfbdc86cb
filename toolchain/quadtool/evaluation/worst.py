"""Which flights were the worst. Only their traces are kept, however many are flown."""

import math
from collections import defaultdict
from dataclasses import replace
from itertools import chain, zip_longest

import numpy as np

from quadtool.evaluation.course import Verdict
from quadtool.evaluation.trace import Trace
from quadtool_sim.world.world import World

OUTCOMES = "collision", "out of bounds", "did not arrive", "success"  # the gravest first
MOST_REPLAYS, FEWEST_REPLAYS = 20, 3


def _rank(world: World, verdict: Verdict, trace: Trace) -> tuple[int, float]:
    """The fastest crash comes first, and so do the flight that ended farthest from its goal and the closest call."""
    outcome, last = verdict.score.outcome, trace.states[-2]
    if outcome == "success":
        within = verdict.score.clearance
    else:
        within = -math.dist(last[:3], world.goal) if outcome == "did not arrive" else -math.hypot(*last[3:6])
    return OUTCOMES.index(outcome), float(np.nan_to_num(within, nan=-math.inf))


class Ranking:
    def __init__(self) -> None:
        self.verdicts: list[Verdict] = []  # as they came, without their traces
        self._ranks: list[tuple[int, float]] = []
        self._traces: dict[str | None, dict[int, Trace]] = defaultdict(dict)  # by cause and number

    def add(self, world: World, verdict: Verdict) -> None:
        assert verdict.trace
        kept = self._traces[verdict.cause]
        kept[len(self.verdicts)] = verdict.trace
        self._ranks.append(_rank(world, verdict, verdict.trace))
        self.verdicts.append(replace(verdict, trace=None))
        if len(kept) > MOST_REPLAYS:
            del kept[max(kept, key=self._place)]

    def worst_first(self) -> list[int]:
        return sorted(range(len(self.verdicts)), key=self._place)

    def traces(self) -> dict[int, Trace]:
        """Of failures, with each cause taking its turn; and of the closest calls, if few flights failed."""
        queues = {cause: sorted(kept, key=self._place) for cause, kept in self._traces.items()}
        closest = queues.pop(None, [])
        failed = [number for number in chain(*zip_longest(*queues.values())) if number is not None][:MOST_REPLAYS]
        chosen = sorted(failed + closest[: max(FEWEST_REPLAYS - len(failed), 0)], key=self._place)
        return {number: self._traces[self.verdicts[number].cause][number] for number in chosen}

    def _place(self, number: int) -> tuple[int, float, int]:
        return *self._ranks[number], number
