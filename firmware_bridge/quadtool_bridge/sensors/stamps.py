"""Whether a sensor's time stamps can be believed, and when they were."""

import math

from quadtool_bridge.remote_clock import RemoteClock
from quadtool_bridge.sensors.returns import BadSweep

DRIFT = 2e-4  # two crystals, each off by 100 ppm
MAX_LEAD = 0.02  # s by which a stamp on this computer's clock may be ahead of it


class Stamps:
    def __init__(self) -> None:
        self._last = -math.inf
        self._clock = RemoteClock(DRIFT)

    def advance(self, stamp: float) -> None:
        """Refuses a stamp that is not later than the last."""
        if not math.isfinite(stamp):
            raise BadSweep("the time stamp is not a number")
        last, self._last = self._last, stamp
        if stamp == last:
            raise BadSweep("the time stamp is frozen")
        if stamp < last:
            self._clock = RemoteClock(DRIFT)
            raise BadSweep("the time stamp went backwards")

    def taken(self, stamp: float, arrival: float, other_clock: bool) -> float:
        """For a socket's stamp, which is of this computer's monotonic clock unless it says otherwise."""
        self.advance(stamp)
        if other_clock:
            return self.local(stamp, arrival)
        if stamp > arrival + MAX_LEAD:
            raise BadSweep("the time stamp is in the future: use CLOCK_MONOTONIC, or flag it as of another clock")
        return min(stamp, arrival)

    def local(self, stamp: float, arrival: float) -> float:
        return min(self._clock.local(stamp, arrival), arrival)  # a huge stamp rounds
