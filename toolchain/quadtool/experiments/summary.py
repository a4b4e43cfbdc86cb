"""A case's figures over its seeds, and what two cases say of a claim."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from quadtool.experiments.results import Entry

HOLDS, FAILS, UNCLEAR, INCONCLUSIVE = "holds", "does not hold", "no clear difference", "inconclusive"


@dataclass(frozen=True)
class Column:
    title: str
    figure: str
    show: Callable[[float], str]
    higher_is_better: bool = False
    spread: bool = True  # whether the seeds' range is given beside their mean
    of_successes: bool = False  # whether a missing figure is unknown, rather than the worst


def _in_units(factor: float, unit: str) -> Callable[[float], str]:
    def show(value: float) -> str:
        value *= factor
        return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}") + unit

    return show


_PERCENT, _COUNT = _in_units(100, " %"), _in_units(1, "")
PASSED = Column("Passed the gate", "passed", _PERCENT, True, spread=False)
STEPS = Column("Training steps", "steps", _COUNT, spread=False)
SECONDS = Column("CPU time", "seconds", _in_units(1, " s"), spread=False)
EPISODES = Column("Episodes to converge", "episodes_to_converge", _COUNT)
EPISODES_IN_ALL = Column("Episodes to converge, in all", "episodes_in_all", _COUNT)
STEPS_TO_CONVERGE = Column("Steps to converge", "steps_to_converge", _COUNT)
AXES = [
    Column(f"Error {axis}", f"error_{axis}", _in_units(1000, " mm"), spread=False) for axis in ("north", "east", "down")
]
FINAL_ERROR = Column("Final error", "final_error", _in_units(1000, " mm"))
HOVER = Column("Hover in wind", "hover_error", _in_units(100, " cm"))
STEP_TIME = Column("1 m step", "step_time", _in_units(1, " s"))
SUCCESS = Column("Success", "success_rate", _PERCENT, True)
AVOIDANCE = Column("No collision", "avoidance_rate", _PERCENT, True)
PATH = Column("Path length", "path_length", _in_units(1, " m"), of_successes=True)
FLIGHT_TIME = Column("Flight time", "flight_time", _in_units(1, " s"), spread=False)
CONTROLLER_ERROR = Column("Controller's final error", "controller_final_error", _in_units(1000, " mm"))
RETURN = Column("Mean return", "mean_return", _COUNT, True)
RETURN_DEVIATION = Column("Its deviation", "return_deviation", _COUNT, spread=False)


@dataclass(frozen=True)
class Summary:
    entries: Sequence[Entry | None]  # by seed; None if it has not been run
    over_any_controller: bool = False  # whether a planner may fly over one that had not converged

    @property
    def done(self) -> list[Entry]:
        return [entry for entry in self.entries if entry]

    @property
    def caveat(self) -> str:
        """Why the case is inconclusive, if it is."""
        rising = sum(entry.figures.get("converged") == 0 for entry in self.done)
        counts = {"not run": len(self.entries) - len(self.done), "not converged": rising}
        if not self.over_any_controller:
            counts["over an unconverged controller"] = sum(
                e.figures.get("controller_converged") == 0 for e in self.done
            )
        return "; ".join(f"{count} of {len(self.entries)} {cause}" for cause, count in counts.items() if count)

    def values(self, column: Column) -> list[float]:
        return [value for entry in self.done if (value := entry.figures.get(column.figure)) is not None]

    def cell(self, column: Column) -> str:
        if not (values := self.values(column)):
            return "–"
        text, low, high = (column.show(pick(values)) for pick in (fmean, min, max))
        notes = [f"{low.split()[0]} to {high.split()[0]}"] * (column.spread and low != high)
        notes += [f"{len(values)} of {len(self.done)} seeds"] * (len(values) < len(self.done))
        return f"{text} ({'; '.join(notes)})" if notes else text

    def merits(self, column: Column) -> list[float]:
        """Higher is better. A figure that was never reached is the worst."""
        sign, figures = 1 if column.higher_is_better else -1, (entry.figures.get(column.figure) for entry in self.done)
        return [-math.inf if value is None else sign * value for value in figures]


def verdict(better: Summary, others: Sequence[Summary], column: Column) -> str:
    """A difference is clear only if the seeds' ranges do not overlap. One rival that is clearly ahead refutes."""
    if better.caveat or len(better.entries) < 2:
        return INCONCLUSIVE
    if column.of_successes and any(len(case.values(column)) < len(case.done) for case in (better, *others)):
        return INCONCLUSIVE
    own, rivals = better.merits(column), [other.merits(column) for other in others if not other.caveat]
    if any(min(rival) > max(own) for rival in rivals):
        return FAILS
    if len(rivals) < len(others):
        return INCONCLUSIVE
    return HOLDS if all(min(own) > max(rival) for rival in rivals) else UNCLEAR
