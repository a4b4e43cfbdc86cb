"""Reading the sensor, and passing on only sound sweeps."""

import threading
import time
from collections import deque

from quadtool_bridge.runtime.mail import Mail, post_text
from quadtool_bridge.runtime.sweep_check import SweepCheck
from quadtool_bridge.sensors.cloud import Cloud, Source


class Sensing:
    """A thread of its own, so that a long route search neither loses packets nor looks like a lost sensor."""

    def __init__(self, source: Source, check: SweepCheck, mail: Mail) -> None:
        self._source, self._check, self._mail, self._open = source, check, mail, True
        self._newest: deque[Cloud] = deque(maxlen=1)
        self._arrived = threading.Event()
        self._thread = threading.Thread(target=self._read, name="sensor", daemon=True)
        self._thread.start()

    def newest(self) -> Cloud | None:
        """Each only once. It waits a moment for one."""
        self._arrived.wait(0.2)
        self._arrived.clear()
        return self._newest.pop() if self._newest else None

    def close(self) -> None:
        self._open = False
        self._thread.join(1)

    def _read(self) -> None:
        while self._open:
            if not (cloud := self._source.read(0.2)):
                continue
            if fault := self._check.fault_in(cloud, time.monotonic()):
                post_text(self._mail.sensor_faults, fault)
                continue
            self._mail.sweeps.post((), cloud.time)
            self._newest.append(cloud)
            self._arrived.set()
