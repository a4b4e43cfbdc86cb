"""The occupancy map: voxels that are unknown, free or occupied. Its size is fixed by the bounds, and capped."""

import math
from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.depth import ROWS, STILL, in_registers, locate, ray_of
from quadtool_bridge.autonomy.lanes import Array, Block, column, quaternion, vector
from quadtool_bridge.autonomy.sight import image_back
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add_scaled,
    least,
    most,
    scale,
    sub,
    to_world,
)
from quadtool_bridge.jit import VECTOR, inline, kernel
from quadtool_bridge.schema import Schema, Triple

FINEST_VOXEL = 0.2  # m
MAX_VOXELS = 8_000_000  # of one byte
UNKNOWN, FREE, GLIMPSED, OCCUPIED = 0, 1, 2, 4  # each sight through an occupied voxel takes one off, until it is free
SURVEYED = 5  # occupied, by a source that knows where the obstacle ends


class MapOrigin(Schema):
    """Where the zero of a map lay in the flight that made it."""

    frame: str | None = None  # of the odometry; None for GPS
    place: Triple  # in that frame, in m; or a latitude, a longitude and an altitude


@dataclass(frozen=True)
class OccupancyMap:
    low: Array  # m, NED; the corner of the first voxel
    voxel: float  # m
    cells: Array  # uint8; an even number along each axis
    origin: MapOrigin | None = None  # None if it is of a site or a simulation

    @classmethod
    def empty(cls, low: Array, high: Array, radius: float = 0.0) -> "OccupancyMap":
        """For a vehicle of some radius, since a large one has no use for fine voxels."""
        voxel = max(FINEST_VOXEL, round(radius / 2, 3))
        while math.prod(shape := 2 * np.ceil((high - low) / (2 * voxel) - 1e-6).clip(1).astype(int)) > MAX_VOXELS:
            voxel = round(1.02 * voxel, 3)
        return cls(np.array(low, float), voxel, np.zeros(shape, np.uint8))

    @property
    def high(self) -> Array:
        return self.low + self.voxel * np.array(self.cells.shape)

    @property
    def occupied(self) -> Array:
        return self.cells > FREE

    def index(self, points: Array) -> Array:
        return np.clip((points - self.low) // self.voxel, 0, np.subtract(self.cells.shape, 1)).astype(np.int64)

    def centre(self, index: Array) -> Array:
        return self.low + (index + 0.5) * self.voxel

    def touches(self, point: Array, radius: float) -> bool:
        """Whether a sphere reaches an occupied voxel."""
        first, last = self.index(point - radius), self.index(point + radius)
        near = first + np.argwhere(self.cells[tuple(map(slice, first, last + 1))] >= OCCUPIED)
        gaps = np.maximum(abs(self.centre(near) - point) - self.voxel / 2, 0)
        return bool((np.linalg.norm(gaps, axis=1) < radius).any())

    def absorb(self, other: "OccupancyMap") -> None:
        """Add what another map of the same place knows, whatever its voxels. Occupied wins over free."""
        spans = [self.low[k] + self.voxel * np.arange(self.cells.shape[k] + 1) for k in range(3)]
        edges = [(span - other.low[k]) / other.voxel for k, span in enumerate(spans)]
        _absorb(self.cells, other.cells, *edges)

    def update(self, progress: Array, changed: Array) -> None:
        """Enter the newest scan of a flight. `changed`, a low and a high index, grows to take in what is new."""
        _update(self.cells, self.low.astype(np.float32), F(self.voxel), progress, changed)


@kernel
def _absorb(cells: Array, other: Array, xs: Array, ys: Array, zs: Array) -> None:
    for i, j, k in np.ndindex(cells.shape):
        for x in range(max(math.floor(xs[i] + 0.01), 0), min(math.ceil(xs[i + 1] - 0.01), other.shape[0])):
            for y in range(max(math.floor(ys[j] + 0.01), 0), min(math.ceil(ys[j + 1] - 0.01), other.shape[1])):
                for z in range(max(math.floor(zs[k] + 0.01), 0), min(math.ceil(zs[k + 1] - 0.01), other.shape[2])):
                    cells[i, j, k] = max(cells[i, j, k], other[x, y, z])


@inline
def _seen_through(lens: Block, image: Block, centre: Vec, voxel: Real) -> bool:
    """All of a voxel, by its corners: a ray through one part says nothing of a pole in another."""
    for corner in range(8):
        toward = F(corner & 1) - HALF, F(corner >> 1 & 1) - HALF, F(corner >> 2) - HALF
        pixel, distance = locate(lens, image, add_scaled(centre, toward, voxel))
        if distance + F(0.1) > image.depths[pixel]:
            return False
    pixel, distance = locate(lens, image, centre)
    return distance < image.cautious[pixel]


@inline
def _note(changed: Array, i: int, j: int, k: int) -> None:
    for axis, at in enumerate((i, j, k)):
        changed[0, axis], changed[1, axis] = min(changed[0, axis], at), max(changed[1, axis], at + 1)


@inline
def _inside(cells: Array, place: Vec) -> bool:
    nx, ny, nz = cells.shape
    return ZERO <= place[0] < nx and ZERO <= place[1] < ny and ZERO <= place[2] < nz


@inline
def _steps_inside(cells: Array, start: Vec, step: Vec) -> Real:
    steps = F(1e6)
    for axis in range(3):
        gap = F(cells.shape[axis]) - start[axis] if step[axis] > ZERO else start[axis]
        steps = least(steps, (gap - F(0.01)) / (abs(step[axis]) + TINY))
    return steps


@inline
def _sweep(cells: Array, low: Array, voxel: Real, track: Block, changed: Array) -> None:
    """Forget what was entered where a mover is, and where a newly found one was before that."""
    reach, first = track.radius / voxel + F(0.9), int(most((track.top - low[2]) / voxel, ZERO))
    for back in range(track.sightings if track.sightings < 12 else 1):
        x = (track.state[0] - F(0.1 * back) * track.state[2] - low[0]) / voxel
        y = (track.state[1] - F(0.1 * back) * track.state[3] - low[1]) / voxel
        for i in range(max(int(x - reach), 0), min(int(x + reach) + 1, cells.shape[0])):
            for j in range(max(int(y - reach), 0), min(int(y + reach) + 1, cells.shape[1])):
                if math.hypot(F(i) + HALF - x, F(j) + HALF - y) < reach:
                    for k in range(first, min(int((track.bottom - low[2]) / voxel) + 1, cells.shape[2])):
                        if FREE < cells[i, j, k] < SURVEYED:
                            cells[i, j, k] = UNKNOWN
                            _note(changed, i, j, k)


@kernel
def _update(cells: Array, low: Array, voxel: Real, progress: Array, changed: Array) -> None:
    lens, image, hits = progress[0].sight.lens, image_back(progress[0].sight, 0), progress[0].hits
    start = scale(sub(vector(image.origin), vector(low)), ONE / voxel)
    ny, nz = np.int32(cells.shape[1]), np.int32(cells.shape[2])
    flat, passed = cells.reshape(cells.size), np.empty(int(lens.range / voxel) + 2 * VECTOR, np.uint32)
    for across in range(lens.columns if _inside(cells, start) else 0):
        for down in range(lens.rows):
            step = to_world(quaternion(image.attitude), ray_of(in_registers(lens), across, down))
            length = least(image.depths[across * ROWS + down] / voxel - HALF, _steps_inside(cells, start, step))
            count = min(math.ceil(length), len(passed) - VECTOR)
            for n in range((count + VECTOR - 1) & -VECTOR):  # a loop of its own, since this much vectorises
                x, y, z = add_scaled(start, step, F(np.int32(n)))
                passed[n] = np.int32(np.int32(np.int32(x) * ny + np.int32(y)) * nz + np.int32(z))
            for n in range(count):
                if flat[passed[n]] <= FREE:
                    flat[passed[n]] = FREE
                else:
                    i, j, k = passed[n] // (ny * nz), passed[n] // nz % ny, passed[n] % nz
                    centre = add_scaled(vector(low), (F(i) + HALF, F(j) + HALF, F(k) + HALF), voxel)
                    if _seen_through(lens, image, centre, voxel):
                        flat[passed[n]] -= 1
                        _note(changed, i, j, k)
    for n in range(hits["count"]):
        place = scale(sub(column(hits.points, n), vector(low)), ONE / voxel)
        if _inside(cells, place) and hits.natures[n] <= STILL:
            at = int(place[0]), int(place[1]), int(place[2])
            cells[at] = max(cells[at], OCCUPIED if hits.natures[n] == STILL else GLIMPSED)
            _note(changed, at[0], at[1], at[2])
    for track in progress[0].movers.tracks[: progress[0].movers["count"]]:
        if track.confirmed and not track.idle:
            _sweep(cells, low, voxel, track, changed)
