"""Replay for a batch of environments. Steps lie in order, so each observation is stored once."""

import numpy as np
import torch

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F, Real
from quadtool_bridge.jit import kernel
from quadtool_sim.noise import scrambled

GOES_ON, TERMINATED, TRUNCATED, RESTART = range(4)


@kernel
def _sample(
    steps: Array,
    endings: Array,
    added: int,
    horizon: int,
    gamma: Real,
    draw: int,
    now: Array,
    later: Array,
    gains: Array,
) -> None:
    length, environments, width = steps.shape
    oldest = max(added - length, 0)
    for column in range(now.shape[1]):
        t = environment = 0
        for _ in range(100):
            draw += 2
            t, environment = oldest + scrambled(draw) % (added - horizon - oldest), scrambled(draw + 1) % environments
            if endings[t % length, environment] != RESTART:
                break
        for k in range(width - 1):
            now[k, column] = steps[t % length, environment, k]
        reward, discount = ZERO, ONE
        for _ in range(horizon):
            ending = endings[t % length, environment]
            reward += discount * steps[t % length, environment, width - 1]
            discount *= ZERO if ending == TERMINATED else gamma
            t += 1
            if ending != GOES_ON:
                break
        for k in range(len(later)):
            later[k, column] = steps[t % length, environment, k]
        gains[0, column], gains[1, column] = reward, discount


class Batch:
    """Transitions as columns. `now` and `later` hold an observation above an action, as a critic takes them."""

    def __init__(self, observations: int, actions: int, size: int, device: torch.device | None = None) -> None:
        width = observations + actions
        self._sampled = torch.zeros(2 * width + 2, size)
        self._rows = self._sampled.to(device)  # on the CPU, the same tensor
        self.now, self.later, (self.rewards, self.discounts) = self._rows.split([width, width, 2])
        now, later, gains = np.split(self._sampled.numpy(), [width, 2 * width])
        self.arrays = now, later[:observations], gains

    def upload(self) -> None:
        """From `arrays` to the device."""
        self._rows.copy_(self._sampled)


class Replay:
    def __init__(self, capacity: int, environments: int, observations: int, actions: int) -> None:
        self.steps = np.zeros((capacity // environments, environments, observations + actions + 1), np.float32)
        self.endings = np.zeros(self.steps.shape[:2], np.int8)
        self.added = np.zeros((), np.int64)

    def add(self, observations: Array, actions: Array, rewards: Array, terminated: Array, truncated: Array) -> None:
        at = int(self.added) % len(self.steps)
        restarting = (self.endings[at - 1] == TERMINATED) | (self.endings[at - 1] == TRUNCATED)
        self.endings[at] = np.where(restarting, RESTART, np.where(terminated, TERMINATED, truncated * TRUNCATED))
        np.concatenate([observations, actions, rewards[:, None]], axis=1, out=self.steps[at])
        self.added += 1

    def sample(self, batch: Batch, horizon: int, gamma: float, seed: int) -> None:
        """Fill `batch` with returns over `horizon` steps, cut short where an episode ends."""
        _sample(self.steps, self.endings, int(self.added), horizon, F(gamma), seed, *batch.arrays)
        batch.upload()
