"""Another device's time stamps, on this computer's clock."""

import math


class RemoteClock:
    """The quickest message shows the offset best. `drift` is the share by which the other clock may run slow."""

    def __init__(self, drift: float) -> None:
        self._drift, self._offset, self._heard = drift, math.inf, 0.0

    def local(self, stamp: float, arrival: float) -> float:
        """When something was stamped, less the least delay that the link has. Never later than its arrival."""
        self._offset = min(self._offset + self._drift * (arrival - self._heard), arrival - stamp)
        self._heard = arrival
        return stamp + self._offset
