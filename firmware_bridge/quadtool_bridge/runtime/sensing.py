"""Reading the sensor, and passing on only sweeps that can be trusted to clear space."""

import threading
import time
from collections import deque

import numpy as np

from quadtool_bridge.autonomy.deskew import count_on_airframe
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.runtime.mail import Mail, post_text
from quadtool_bridge.sensors.cloud import Cloud, Source

OLDEST = 0.15  # s
VIEW_TOLERANCE = 1.0  # degrees
PATCHES = 12, 6  # across and down the view
SMOTHERED, VANISHED = (
    0.5,
    1 / 3,
)  # shares of the view: that returns from the airframe may fill; that cannot empty at once


class SweepCheck:
    """An empty sweep is open sky, unless much that was in plain view has vanished from one sweep to the next."""

    def __init__(self, sensor: Sensor, rig: Array) -> None:
        self._sensor, self._rig, self._covered = sensor, rig, False
        self._last = np.zeros((3, 0), np.float32)
        count_on_airframe(rig, self._last)  # loads the kernel

    def fault_in(self, cloud: Cloud, now: float) -> str | None:
        if fault := cloud.fault or self._narrower(cloud):
            return fault
        if not -0.01 < now - cloud.time < OLDEST:
            return f"its sweep is {now - cloud.time:.2f} s old"
        count, own = cloud.points.shape[1], count_on_airframe(self._rig, np.ascontiguousarray(cloud.points))
        if own > count / 2 and self._share_of_view(cloud.points, 2 * self._rig[0]["radius"]) > SMOTHERED:
            self._covered = True
        elif own == count:
            self._covered |= self._share_of_view(self._last, 0.8 * self._sensor.range) > VANISHED
        else:
            self._covered = False
        self._last = cloud.points if own < count else self._last[:, :0]
        return "it is covered" if self._covered else None

    def _narrower(self, cloud: Cloud) -> str | None:
        sensor, view = self._sensor, cloud.view
        if view is None:
            return None
        short = abs(sensor.elevation - view.elevation) + (sensor.height - view.height) / 2
        if max(short, (sensor.width - view.width) / 2) <= VIEW_TOLERANCE:
            return None
        return f"its view, {view.width:.0f}° × {view.height:.0f}°, does not fill that of the bundle's {sensor.name}"

    def _share_of_view(self, points: Array, reach: float) -> float:
        x, y, z = points[:, np.linalg.norm(points, axis=0) < reach]
        sensor, angles = self._sensor, np.degrees([np.arctan2(y, x), np.arctan2(-z, np.hypot(x, y))])
        spans = np.outer([sensor.width, sensor.height], [-0.5, 0.5]) + np.array([[0], [sensor.elevation]])
        return float((np.histogram2d(angles[0], angles[1], PATCHES, spans)[0] > 0).mean())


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
