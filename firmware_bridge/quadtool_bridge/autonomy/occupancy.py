"""The voxel map that routes are searched on."""

import math
from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.jit import kernel

FINEST_VOXEL = 0.2  # m
MAX_VOXELS = 3_000_000


@kernel
def _spread_distance(squared: Array, reach: int) -> Array:
    """One axis (the middle one) of a squared distance transform, exact up to `reach` voxels."""
    result = squared.copy()
    for i in range(squared.shape[0]):
        for j in range(squared.shape[1]):
            for near in range(max(j - reach, 0), min(j + reach + 1, squared.shape[1])):
                gap = np.float32((near - j) ** 2)
                for k in range(squared.shape[2]):
                    result[i, j, k] = min(result[i, j, k], squared[i, near, k] + gap)
    return result


@dataclass(frozen=True)
class OccupancyMap:
    """All that a vehicle knows of a place before it flies: the bounds, and the voxels that hold mapped obstacles."""

    low: Array  # m, NED
    high: Array
    occupied: Array  # bool; the voxels fill the bounds exactly

    @classmethod
    def empty(cls, low: Array, high: Array) -> "OccupancyMap":
        side = max(FINEST_VOXEL, math.prod(high - low) ** (1 / 3) / MAX_VOXELS ** (1 / 3))
        return cls(low, high, np.zeros(np.ceil((high - low) / side).astype(int), bool))

    @property
    def voxel(self) -> Array:
        return (self.high - self.low) / self.occupied.shape

    def index(self, point: Array) -> Array:
        return np.clip((point - self.low) // self.voxel, 0, np.subtract(self.occupied.shape, 1)).astype(np.int64)

    def centre(self, index: Array) -> Array:
        return self.low + (index + 0.5) * self.voxel

    def clearance(self, limit: float) -> Array:
        """Metres from each voxel's centre to the nearest occupied one or the bounds, exact up to `limit`."""
        shape, side = self.occupied.shape, self.voxel.min()
        reach = math.ceil(limit / side)
        squared = np.where(self.occupied, np.float32(0), np.float32(reach**2))
        for axis in range(3):
            squared = _spread_distance(squared.reshape(math.prod(shape[:axis]), shape[axis], -1), reach)
        clearance = np.sqrt(squared.reshape(shape)) * np.float32(side)
        for axis, count in enumerate(shape):
            inward = np.minimum(np.arange(count), np.arange(count)[::-1]) + 0.5
            to_bounds = np.expand_dims(inward * self.voxel[axis], [k for k in range(3) if k != axis])
            np.minimum(clearance, to_bounds.astype(np.float32), out=clearance)
        return clearance
