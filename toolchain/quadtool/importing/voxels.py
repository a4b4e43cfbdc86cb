"""Sparse sets of voxels, as a point cloud or an OctoMap gives them, and their way into worlds and maps."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.jit import kernel
from quadtool_sim.world.format import MAX_OBSTACLES
from quadtool_sim.world.shapes import BOX, make_shapes

MOST_TO_MERGE = 2_000_000  # cubes; more than this hardly ever merge into few enough boxes
SLIVER = 1e-6  # of a voxel; an overlap that is only rounding
_BITS = 21  # of a key, for each axis
_BIAS = 1 << _BITS - 1


@dataclass(frozen=True)
class Voxels:
    """Cubes of an octree, which do not overlap."""

    corners: Array  # (3, n); the low corner of each: north, east and down, in voxels
    sides: Array  # in voxels
    size: float  # m; of a voxel
    offset: Array = field(default_factory=lambda: np.zeros(3))  # m, NED; where the corner (0, 0, 0) is

    @classmethod
    def from_z_up(cls, corners: Array, sides: Array, size: float) -> "Voxels":
        east, north, up = corners
        return cls(np.array([north, east, -up - sides], np.int32), sides, size)

    @property
    def count(self) -> int:
        return int((self.sides.astype(np.int64) ** 3).sum())

    @property
    def tops(self) -> Array:
        """Heights, in m."""
        return -self.offset[2] - self.size * self.corners[2]

    def extent(self) -> Array:
        """The low and the high corner, in m; no rows if there is no cube."""
        if not len(self.sides):
            return np.zeros((0, 3))
        return self.offset + self.size * np.array([self.corners.min(axis=1), (self.corners + self.sides).max(axis=1)])

    def only(self, chosen: Array) -> "Voxels":
        return replace(self, corners=self.corners.compress(chosen, axis=1), sides=self.sides[chosen])

    def moved(self, by: Array) -> "Voxels":
        return replace(self, offset=self.offset + by)

    def coarser(self) -> "Voxels":
        """In voxels of twice the size. Nothing shrinks."""
        small = self.sides == 1
        large, merged = self.only(~small), distinct(self.only(small).corners >> 1)
        sides = np.concatenate([np.ones(merged.shape[1], np.int32), large.sides >> 1])
        return Voxels(np.hstack([merged, large.corners >> 1]), sides, 2 * self.size, self.offset)

    @cached_property
    def boxes(self) -> tuple[Array, float]:
        """Shapes that fill the same space, and the size of voxel that it took to make them few enough for a world."""
        if len(self.sides) <= MOST_TO_MERGE:
            low, high = self.corners, self.corners + self.sides
            for axis in 2, 1, 0:
                low, high = _joined(low, high, axis)
            if low.shape[1] <= MAX_OBSTACLES:
                centres = self.offset + self.size * (low + high).T / 2
                return make_shapes(BOX, centres, self.size * (high - low).T), self.size
        return self.coarser().boxes

    def share_of(self, known: OccupancyMap) -> Array:
        """How much of each of a map's voxels these fill."""
        shares = np.zeros(known.cells.shape)
        _fill(self.corners, self.sides, self.size / known.voxel, (self.offset - known.low) / known.voxel, shares)
        return shares


def distinct(corners: Array) -> Array:
    keys = _keys(*corners)
    keys.sort()  # several times quicker than np.unique, which hashes
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return np.array([(keys >> shift & 2 * _BIAS - 1) - _BIAS for shift in (2 * _BITS, _BITS, 0)], np.int32)


def _keys(*axes: Array) -> Array:
    keys = np.zeros(len(axes[0]), np.int64)
    for axis in axes:
        keys <<= _BITS
        keys += axis + _BIAS
    return keys


def _joined(low: Array, high: Array, axis: int) -> tuple[Array, Array]:
    """Boxes that follow each other along an axis, and are alike across it, become one."""
    across = [k for k in range(3) if k != axis]
    order = _keys(*low[across], low[axis]).argsort()
    low, high = low.take(order, axis=1), high.take(order, axis=1)
    begins = np.ones(len(order), bool)
    begins[1:] = low[axis, 1:] != high[axis, :-1]
    for k in across:
        begins[1:] |= (np.diff(low[k]) != 0) | (np.diff(high[k]) != 0)
    return low.compress(begins, axis=1), high.compress(np.roll(begins, -1), axis=1)


@kernel
def _fill(corners: Array, sides: Array, scale: float, shift: Array, shares: Array) -> None:
    nx, ny, nz = shares.shape
    for n in range(len(sides)):
        x, y, z = corners[0, n] * scale + shift[0], corners[1, n] * scale + shift[1], corners[2, n] * scale + shift[2]
        side = sides[n] * scale
        for i in range(max(math.floor(x + SLIVER), 0), min(math.ceil(x + side - SLIVER), nx)):
            for j in range(max(math.floor(y + SLIVER), 0), min(math.ceil(y + side - SLIVER), ny)):
                area = (min(x + side, i + 1) - max(x, i)) * (min(y + side, j + 1) - max(y, j))
                for k in range(max(math.floor(z + SLIVER), 0), min(math.ceil(z + side - SLIVER), nz)):
                    shares[i, j, k] += area * (min(z + side, k + 1) - max(z, k))
