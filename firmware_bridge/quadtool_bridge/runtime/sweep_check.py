"""Whether a sweep can be trusted to clear space."""

import math

import numpy as np

from quadtool_bridge.autonomy.deskew import count_on_airframe, deskewed
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_bridge.sensors.cloud import Cloud

OLDEST = 0.15  # s
VIEW_TOLERANCE = 1.0  # degrees
PATCHES = 12, 6  # across and down the view
SMOTHERED = 0.5  # share of the view that returns from the airframe may fill
EXPECTED, VANISHED, RETURNED = 30, 0.1, 100  # of so many points or more, that share must stay; so many end a cover
VIEW_MARGIN, RANGE_SHARE = 8.0, 0.85  # a point is expected again only so many degrees inside the view, and this near


class SweepCheck:
    """An empty sweep is open sky, unless what was just seen should still be in plain view."""

    def __init__(self, sensor: Sensor, rig: Array, ticks: Mailbox) -> None:
        self._sensor, self._rig, self._ticks = sensor, rig, ticks
        self._last: tuple[Array, Array] | None = None  # the points of the last sound sweep, and the state then
        self._needed = 0.0  # returns, to end a cover
        count_on_airframe(rig, np.zeros((3, 0), np.float32))  # loads the kernel

    def fault_in(self, cloud: Cloud, now: float) -> str | None:
        if fault := cloud.fault or self._narrower(cloud):
            return fault
        if not -0.01 < now - cloud.time < OLDEST:
            return f"its sweep is {now - cloud.time:.2f} s old"
        points, tick = np.ascontiguousarray(cloud.points), self._ticks.peek()
        own = count_on_airframe(self._rig, points)
        returns = points.shape[1] - own
        vanishes = self._last and tick and returns < VANISHED * self._last[0].shape[1]
        if vanishes and tick and (expected := self._expected(tick.values[:13])) >= max(EXPECTED, returns / VANISHED):
            self._needed = max(min(VANISHED * expected, RETURNED), returns + 1)
        if returns < self._needed or (own > returns and self._share_near(points) > SMOTHERED):
            self._last = None
            return "it is covered"
        self._needed, self._last = 0.0, (points, tick.values[:13]) if tick else None
        return None

    def _expected(self, state: Array) -> int:
        """How many of the last sweep's points are in plain view from this state."""
        assert self._last
        (points, then), sensor = self._last, self._sensor
        ages, reach = np.ones(points.shape[1], np.float32), F(RANGE_SHARE * sensor.range)
        points = deskewed(self._rig, points, ages, reach, np.array([then, state]), np.array([1, 0], np.float32))
        across, up = self._angles(points[:, np.linalg.norm(points, axis=0) > self._near])
        inside = abs(up) < sensor.height / 2 - VIEW_MARGIN
        return int((inside & (abs(across) < sensor.width / 2 - VIEW_MARGIN * (sensor.width < 360))).sum())

    @property
    def _near(self) -> float:
        return self._rig[0]["radius"] + math.hypot(*self._sensor.mount.position)

    def _narrower(self, cloud: Cloud) -> str | None:
        sensor, view = self._sensor, cloud.view
        if view is None:
            return None
        short = abs(sensor.elevation - view.elevation) + (sensor.height - view.height) / 2
        if max(short, (sensor.width - view.width) / 2) <= VIEW_TOLERANCE:
            return None
        return f"its view, {view.width:.0f}° × {view.height:.0f}°, does not fill that of the bundle's {sensor.name}"

    def _share_near(self, points: Array) -> float:
        across, up = self._angles(points[:, np.linalg.norm(points, axis=0) < self._near])
        spans = np.outer([self._sensor.width, self._sensor.height], [-0.5, 0.5])
        return float((np.histogram2d(across, up, PATCHES, spans)[0] > 0).mean())

    def _angles(self, points: Array) -> tuple[Array, Array]:
        """In degrees from the middle of the view."""
        x, y, z = points
        return np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(-z, np.hypot(x, y))) - self._sensor.elevation
