"""The error of odometry, which grows with the distance flown."""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.vehicle.conditions import spatial_vectors


class Drift:
    """Each vehicle's error keeps to one random direction, so that it never cancels."""

    def __init__(self, share: float, starts: Array, seed: int) -> None:
        self._slopes = spatial_vectors(np.random.default_rng([seed, 2]), np.full(len(starts), share))
        self._last, self.errors = starts, np.zeros(starts.shape)

    def follow(self, positions: Array) -> Array:
        """Returns the errors, for true positions as (vehicle, 3)."""
        self.errors = self.errors + self._slopes * np.linalg.norm(positions - self._last, axis=1)[:, None]
        self._last = positions.copy()
        return self.errors
