"""Prioritised replay: a tree of sums, from which steps are drawn in proportion to their errors."""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.jit import kernel

LEAST_ERROR = 1e-4  # so that no step is left out for good
FIRST_CORRECTION = 0.4  # the power of the importance weights at the start of training; it rises to 1


@kernel
def _put(sums: Array, places: Array, priorities: Array) -> None:
    for k in range(len(places)):
        node = len(sums) // 2 + places[k]
        sums[node] = priorities[k]
        while node > 1:
            node //= 2
            sums[node] = sums[2 * node] + sums[2 * node + 1]


@kernel
def _find(sums: Array, shares: Array, places: Array) -> None:
    for k in range(len(places)):
        node, left = 1, shares[k] * sums[1]
        while node < len(sums) // 2:
            node *= 2
            if left >= sums[node] and sums[node + 1] > 0:  # rounding must not lead to an empty leaf
                left, node = left - sums[node], node + 1
        places[k] = node - len(sums) // 2


class Priorities:
    def __init__(self, size: int, power: float) -> None:
        self._power = power
        self.sums = np.zeros(2 << (size - 1).bit_length())  # node n sums 2n and 2n + 1; node 0 is the highest so far
        self.sums[0] = 1

    def rate(self, places: Array, errors: Array) -> None:
        priorities = (np.abs(errors, dtype=float) + LEAST_ERROR) ** self._power
        self.sums[0] = max(self.sums[0], priorities.max())
        _put(self.sums, places, priorities)

    def admit(self, places: Array, admitted: Array) -> None:
        """New steps get the highest priority, so that each is soon rated. The others are never drawn."""
        _put(self.sums, places, self.sums[0] * admitted)

    def draw(self, count: int, progress: float, rng: np.random.Generator) -> tuple[Array, Array]:
        """Places, and the weights that undo the bias of drawing them, fully so once `progress` is 1."""
        places = np.empty(count, np.int64)
        _find(self.sums, (np.arange(count) + rng.random(count)) / count, places)
        correction = FIRST_CORRECTION + (1 - FIRST_CORRECTION) * min(progress, 1)
        weights = self.sums[len(self.sums) // 2 + places] ** -correction
        return places, (weights / weights.mean()).astype(np.float32)
