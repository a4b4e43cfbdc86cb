"""Ticks on absolute deadlines."""

import time

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ

PERIOD = 1 / CONTROL_HZ
LONGEST_WORK = 20_000  # µs; the histogram's last bin takes all beyond it


class Ticker:
    """A deadline is missed when a tick's work is not done before the next is due. Lost ticks are never made up."""

    def __init__(self) -> None:
        self._due = self.now = time.monotonic()
        self.restart_statistics()

    def restart_statistics(self) -> None:
        self._since, self.ticks, self.missed = self.now, 0, 0
        self._work = np.zeros(LONGEST_WORK + 1, np.int64)

    def wait(self) -> None:
        """End this tick's work, and sleep until the next tick."""
        done = time.monotonic()
        self._work[min(round((done - self.now) * 1e6), LONGEST_WORK)] += 1
        lost = int((done - self._due) / PERIOD)
        self.ticks, self.missed = self.ticks + 1, self.missed + lost
        self._due += (lost + 1) * PERIOD
        time.sleep(max(self._due - time.monotonic(), 0))
        self.now = time.monotonic()

    @property
    def seconds(self) -> float:
        return self.now - self._since

    def work_percentile(self, percent: float) -> int:
        """In µs."""
        return int(np.searchsorted(self._work.cumsum(), percent / 100 * self.ticks))
