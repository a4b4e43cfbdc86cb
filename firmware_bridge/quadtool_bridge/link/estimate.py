"""PX4's state estimate: the newest sound one, how old it is, and how far its resets have moved it."""

import math
import struct
from collections import deque

from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.remote_clock import RemoteClock

ODOMETRY, LOCAL_NED = struct.Struct("<Q13f168x3B"), [mavlink.MAV_FRAME_LOCAL_NED] * 2  # with no covariances
FARTHEST, FASTEST = 1e5, 200.0  # m, and m/s or rad/s; beyond these a state is nonsense
JUMP = 1.0  # m; a step of this size is a reset, even if the estimator does not say so
LONGEST_GAP = 0.5  # s between two states, beyond which they cannot be compared
CLOCK_DRIFT = 0.1  # generous, since a simulator's clock loses time on a busy computer


def heading_in(state: tuple[float, ...]) -> float:
    return 2 * math.atan2(state[9], state[6])


class Estimate:
    def __init__(self) -> None:
        self.state: tuple[float, ...] = ()  # position, velocity, attitude and rates, in PX4's local frame
        self.stamp = -math.inf  # s on the autopilot's clock
        self.time = -math.inf  # the same on the monotonic clock, so that a state that was held up counts as old
        self.shift = (0.0, 0.0, 0.0, 0.0)  # the sum of the resets: north, east, down and heading
        self.arrivals: deque[float] = deque(maxlen=20_000)
        self._clock, self._resets, self._arrival = RemoteClock(CLOCK_DRIFT), 0, -math.inf

    def take(self, odometry: bytes, now: float) -> None:
        """For the message's payload."""
        microseconds, x, y, z, w, i, j, k, north, east, down, p, q, r, *frames, resets = ODOMETRY.unpack_from(odometry)
        state, stamp = (x, y, z, north, east, down, w, i, j, k, p, q, r), microseconds / 1e6
        sound = math.hypot(*state[:3]) < FARTHEST and math.hypot(*state[3:]) < FASTEST
        if not (sound and abs(math.hypot(w, i, j, k) - 1) < 0.01 and frames == LOCAL_NED):
            return
        if now - self._arrival > 4 * LONGEST_GAP and stamp < self.stamp:  # the autopilot has been restarted
            self._clock, self.stamp = RemoteClock(CLOCK_DRIFT), -math.inf
        if stamp > self.stamp:
            if stamp - self.stamp < LONGEST_GAP:
                self._note_reset(state, stamp - self.stamp, resets != self._resets)
            self.state, self.stamp, self.time = state, stamp, self._clock.local(stamp, now)
            self._resets, self._arrival = resets, now
            self.arrivals.append(now)

    def _note_reset(self, state: tuple[float, ...], seconds: float, counted: bool) -> None:
        """PX4 counts its resets, but does not say how large they were."""
        old = self.state
        if counted or math.dist(state[:3], old[:3]) > JUMP:
            jump = [state[k] - old[k] - seconds * old[k + 3] for k in range(3)]
            if counted or math.hypot(*jump) > JUMP:
                jump.append(math.remainder(heading_in(state) - heading_in(old) - seconds * old[12], math.tau))
                north, east, down, turn = (a + b for a, b in zip(self.shift, jump, strict=True))
                self.shift = north, east, down, turn
