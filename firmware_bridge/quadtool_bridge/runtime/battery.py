"""Whether the charge still lasts for the way home."""

import math
from collections import deque

from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink

WINDOW = 90  # s of flight over which the drain is measured
PRESUMED_DROP, PRESUMED_TIME = 0.01, 6.0  # a share in so many s; they keep the drain sensible until it is measured
RESERVE = 0.15  # PX4's BAT_LOW_THR
RECENT = 2.0  # s for which a warning counts
CONFIRMATION = 3  # readings in a row, since a charge that is judged by the voltage dips with every climb


class Battery:
    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot, self._reserve = autopilot, autopilot.parameters.get("BAT_LOW_THR", RESERVE)
        self._readings: deque[tuple[float, float]] = deque(maxlen=WINDOW)
        self._shortfalls = 0

    def is_short(self, now: float, seconds_home: float) -> bool:
        """Whether the vehicle must set off now, to land with the reserve."""
        autopilot, readings, charge = self._autopilot, self._readings, self._autopilot.charge
        if autopilot.landed_state != mavlink.MAV_LANDED_STATE_IN_AIR or math.isnan(charge):
            readings.clear()
            self._shortfalls = 0
        elif not readings or now - readings[-1][0] >= 1:
            readings.append((now, charge))
            began, before = readings[0]
            drain = (max(before - charge, 0) + PRESUMED_DROP) / (now - began + PRESUMED_TIME)
            short = charge - drain * (seconds_home + CONFIRMATION) <= self._reserve
            self._shortfalls = (self._shortfalls + 1) * short
        return self._shortfalls >= CONFIRMATION or now - autopilot.battery_low < RECENT
