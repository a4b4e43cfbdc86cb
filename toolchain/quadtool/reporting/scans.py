"""Gathering a flight's scans in bounded memory."""

import math
from collections.abc import Sequence

import numpy as np

from quadtool.reporting.model import PLACES, SWEEPS, Scans, Table
from quadtool.reporting.thinning import evenly, sampled
from quadtool_bridge.autonomy.lanes import Array, column, quaternion, vector, write
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import ONE, F, Real, add, clip, norm, scale, to_world, turned
from quadtool_bridge.jit import kernel

HELD = 8000  # scans; beyond that, every second one is dropped
LIFE = 0.25  # s for which a scan is shown, if no other follows
FARTHEST = 300.0  # m; in centimetres, it fits 16 bits
GROUND, GROUND_WEIGHT = 0.25, F(0.15)  # m of height under which a return is so much less likely to be kept


@kernel
def _from_centre(points: Array, mount: Array, state: Array, lag: Real, radius: Real) -> tuple[Array, int]:
    """The returns that are off the airframe, as NED rows from the vehicle's centre; and which is the nearest."""
    attitude = turned(quaternion(state[6:]), scale(vector(state[10:]), lag))
    result, count, nearest, least = np.empty((points.shape[1], 3), np.float32), 0, 0, F(FARTHEST)
    for n in range(points.shape[1]):
        point = column(points, n)
        offset = to_world(attitude, add(vector(mount), to_world(quaternion(mount[3:]), point)))
        if norm(point) > 0 and radius <= norm(offset) < F(FARTHEST):
            if norm(offset) < least:
                nearest, least = count, norm(offset)
            write(result[count], 0, offset)
            count += 1
    return result[:count], nearest


@kernel
def _summed_weights(points: Array, depth: Real) -> Array:
    """Far returns are favoured, since near ones crowd."""
    sums = np.empty(len(points), np.float32)
    for n in range(len(points)):
        reach = F(math.sqrt(np.float64(points[n, 0]) ** 2 + np.float64(points[n, 1]) ** 2))
        sums[n] = clip(reach, ONE, F(10)) * (ONE if points[n, 2] + depth < -GROUND else GROUND_WEIGHT)
    return np.cumsum(sums)


class ScanStore:
    def __init__(self, sensor: Sensor, radius: float, points: int) -> None:
        """It keeps about so many points of a scan, and the nearest is one of them."""
        self._mount, self._radius = np.array([*sensor.mount.position, *sensor.mount.attitude], F), F(radius)
        self._rng, self._points, self._stride = np.random.default_rng(0), points, 1
        self._view = sensor.view_ahead[2], sensor.range
        self._held: list[tuple[int, Array, Array]] = []  # the scan's number, the vehicle's position, and the points
        self.times: list[float] = []  # of every scan
        self.clearances: list[float] = []  # m to its nearest return, less the vehicle's radius

    def add(self, time: float, state: Array, lag: float, scan: Array) -> None:
        """For a scan, (3, n) in the sensor's frame, and a state that is `lag` seconds older."""
        if not np.isfinite(state).all():
            return
        points, nearest = _from_centre(scan, self._mount, state.astype(F), F(lag), self._radius)
        self.clearances.append(float(np.linalg.norm(points[nearest]) - self._radius) if len(points) else np.nan)
        if len(self.times) % self._stride == 0:
            if len(points) > self._points:
                kept = np.zeros(len(points), bool)
                kept[self._chosen(points, float(state[2]))] = kept[nearest] = True
                points = points.compress(kept, axis=0)
            self._held.append((len(self.times), state[:3] + lag * state[3:6], np.rint(100 * points).astype(np.int16)))
        self.times.append(time)
        if len(self._held) > HELD:
            self._held, self._stride = self._held[::2], 2 * self._stride

    def shown(self, zero: float, moments: Sequence[float], most: int, life: float = LIFE) -> Scans:
        """At most so many, on a clock that starts at `zero`. Each stands in for those left out after it."""
        if not self._held:
            return Scans(sweeps=Table.of(SWEEPS), points=Table.of(PLACES), view=self._view)
        times = np.array(self.times) - zero
        chosen = sampled(times[[number for number, _, _ in self._held]], moments, most)
        numbers, positions, points = zip(*(self._held[k] for k in chosen), strict=True)
        outages = times[np.append(np.diff(times) > life, True)]
        taken = times[list(numbers)]
        until = outages[np.searchsorted(outages, taken).clip(max=len(outages) - 1)] + life
        return Scans(
            sweeps=Table.of(SWEEPS, taken, positions, until, [len(each) for each in points]),
            points=Table.of(PLACES, np.concatenate(points), kind="i2"),
            view=self._view,
        )

    def above_ground(self, most: int) -> Array:
        """The points of at most so many scans, together."""
        held = (self._held[k] for k in evenly(len(self._held), most))
        points = np.concatenate([np.zeros((0, 3)), *(position + points / 100 for _, position, points in held)])
        return points[points[:, 2] < -GROUND]

    def _chosen(self, points: Array, depth: float) -> Array:
        """The jitter keeps whole beams from being left out."""
        weights = _summed_weights(points, F(depth))
        shares = (np.arange(self._points) + self._rng.random(self._points)) / self._points
        return np.searchsorted(weights, (shares * weights[-1]).astype(F))
