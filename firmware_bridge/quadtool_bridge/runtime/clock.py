"""Ticks on absolute deadlines, and how they went."""

import time

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ

PERIOD = 1 / CONTROL_HZ
LONGEST_WORK = 20_000  # µs; the histogram's last bin takes all beyond it


class Ticker:
    """A deadline is missed when a tick's work is not done before the next is due. Lost ticks are never made up."""

    def __init__(self) -> None:
        self._due = time.monotonic()

    def wait(self) -> int:
        """Sleep until the next tick. Returns how many deadlines were missed."""
        missed = int((time.monotonic() - self._due) / PERIOD)
        self._due += (missed + 1) * PERIOD
        time.sleep(max(self._due - time.monotonic(), 0))
        return missed


class Timing:
    def __init__(self) -> None:
        self.ticks = self.missed = 0
        self._work = np.zeros(LONGEST_WORK + 1, np.int64)

    def add(self, work: float, missed: float) -> None:
        self._work[min(int(work), LONGEST_WORK)] += 1
        self.ticks, self.missed = self.ticks + 1, self.missed + int(missed)

    @property
    def seconds(self) -> float:
        return (self.ticks + self.missed) * PERIOD

    def rate(self, count: float) -> float | None:
        return round(count / self.seconds, 2) if self.seconds >= 0.5 else None

    def summary(self) -> dict[str, float | None]:
        median, p99 = np.searchsorted(self._work.cumsum(), np.array([0.5, 0.99]) * self.ticks).tolist()
        return {
            "control_hz": self.rate(self.ticks),
            "missed_deadlines": self.missed,
            "tick_median_us": median,
            "tick_p99_us": p99,
        }
