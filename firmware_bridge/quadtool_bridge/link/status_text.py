"""Telling the ground station what the runtime has to say."""

import math
import time
from collections import deque

from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink

INFO, NOTICE, WARNING = mavlink.MAV_SEVERITY_INFO, mavlink.MAV_SEVERITY_NOTICE, mavlink.MAV_SEVERITY_WARNING
CHUNK = 50  # characters in a message
INTERVAL = 0.05  # s between messages; PX4 keeps only two for forwarding, and a telemetry radio is slow
MOST_WAITING = 40  # texts


class StatusText:
    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot, self._due = autopilot, -math.inf
        self._texts: deque[tuple[int, bytes]] = deque(maxlen=MOST_WAITING)
        self._chunks: deque[tuple[int, bytes, int, int]] = deque()
        self._number = 0

    @property
    def is_sent(self) -> bool:
        return not (self._texts or self._chunks)

    def add(self, text: str, severity: int = NOTICE) -> None:
        self._texts.append((severity, f"quadtool: {text}".replace("°", " deg").encode("ascii", "replace")))

    def send_due(self, now: float) -> None:
        if now < self._due or self.is_sent:
            return
        if not self._chunks:
            self._split(*self._texts.popleft())
        self._due, mav = now + INTERVAL, self._autopilot.transport.mav
        # A ground station shows only what comes from the vehicle's own system.
        own, mav.srcSystem = mav.srcSystem, self._autopilot.address[0]
        try:
            mav.statustext_send(*self._chunks.popleft())
        finally:
            mav.srcSystem = own

    def _split(self, severity: int, text: bytes) -> None:
        """A chunk that is not full ends a text, so the last may be empty."""
        self._number = self._number % 65535 + 1
        if len(text) <= CHUNK:
            self._chunks.append((severity, text, 0, 0))
        else:
            starts = enumerate(range(0, len(text) + 1, CHUNK))
            self._chunks += [(severity, text[at : at + CHUNK], self._number, k) for k, at in starts]


def warn_now(autopilot: Autopilot, text: str) -> None:
    """For when no control loop runs."""
    sender = StatusText(autopilot)
    sender.add(text, WARNING)
    while not sender.is_sent:
        sender.send_due(time.monotonic())
        autopilot.wait(0.01)
