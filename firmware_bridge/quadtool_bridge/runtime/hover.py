"""The pilot's hover: whether it is steady, and what the learned controller must start from."""

import math

from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink

STEADY_TIME, MEMORY = 1.0, 150  # s; ticks over which the throttle and the lean are averaged
SPEED, CLIMB, RATE = 0.5, 0.3, 0.6  # m/s, m/s and rad/s
THROTTLES = 0.08, 0.9  # outside these there is no room to steer
TILT_SHARE = 0.7  # of the limit


class Hover:
    def __init__(self, autopilot: Autopilot, max_tilt: float) -> None:
        self._autopilot, self._most_lean = autopilot, math.sin(math.radians(TILT_SHARE * max_tilt))
        self.throttle, self.lean = 0.5, [0.0, 0.0]
        self.unsteady: str | None = "there is no hover yet"
        self._since, self._samples, self._rate = math.inf, 0, 0.0

    def follow(self, now: float, state: list[float]) -> None:
        self._rate += 0.05 * (math.hypot(*state[10:]) - self._rate)
        if cause := self._disturbance(now, state):
            return self.forget(cause)
        self._since, self._samples = min(self._since, now), min(self._samples + 1, MEMORY)
        w, x, y, z = state[6:10]
        lean = -2 * (x * z + w * y), -2 * (y * z - w * x)
        self.lean = [old + (new - old) / self._samples for old, new in zip(self.lean, lean, strict=True)]
        self.throttle += (self._autopilot.throttle - self.throttle) / self._samples
        if now - self._since < STEADY_TIME:
            self.unsteady = f"the hover has not been steady for {STEADY_TIME:g} s"
        elif not THROTTLES[0] < self.throttle < THROTTLES[1]:
            self.unsteady = "the hover throttle leaves no room to steer"
        else:
            self.unsteady = (
                "the wind takes most of the tilt limit" if math.hypot(*self.lean) > self._most_lean else None
            )

    def forget(self, cause: str) -> None:
        self.unsteady, self._since, self._samples = cause, math.inf, 0

    def _disturbance(self, now: float, state: list[float]) -> str | None:
        autopilot = self._autopilot
        if not autopilot.armed or autopilot.landed_state != mavlink.MAV_LANDED_STATE_IN_AIR:
            return "the vehicle is not in the air"
        if now - autopilot.throttled > 0.5 or not 0 <= autopilot.throttle <= 1:
            return "PX4 does not report its throttle"
        moving = math.hypot(*state[3:5]) > SPEED or abs(state[5]) > CLIMB or self._rate > RATE
        return "the vehicle is moving" if moving else None
