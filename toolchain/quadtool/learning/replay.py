"""Replay for a batch of environments. Steps lie in order, so each observation is stored once."""

import numpy as np
import torch

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F, Real
from quadtool_bridge.jit import kernel
from quadtool_sim.noise import scrambled

GOES_ON, TERMINATED, TRUNCATED, RESTART = range(4)


@kernel
def _pick(endings: Array, added: int, horizon: int, draw: int, places: Array) -> None:
    length, environments = endings.shape
    oldest = max(added - length, 0)
    for column in range(len(places)):
        t = environment = 0
        for _ in range(100):
            draw += 2
            t, environment = oldest + scrambled(draw) % (added - horizon - oldest), scrambled(draw + 1) % environments
            if endings[t % length, environment] != RESTART:
                break
        places[column] = t % length * environments + environment


@kernel
def _gather(
    steps: Array, endings: Array, places: Array, horizons: Array, gamma: Real, now: Array, later: Array, gains: Array
) -> None:
    length, environments, width = steps.shape
    for column in range(len(places)):
        t, environment = divmod(places[column], environments)
        for k in range(width - 1):
            now[k, column] = steps[t, environment, k]
        reward, discount = ZERO, ONE
        for _ in range(horizons[column]):
            ending = endings[t, environment]
            reward += discount * steps[t, environment, width - 1]
            discount *= ZERO if ending == TERMINATED else gamma
            t = (t + 1) % length
            if ending != GOES_ON:
                break
        for k in range(len(later)):
            later[k, column] = steps[t, environment, k]
        gains[0, column], gains[1, column] = reward, discount


@kernel
def _lambda_returns(rewards: Array, endings: Array, values: Array, gamma: Real, share: Real, returns: Array) -> None:
    for t in range(len(rewards) - 1, -1, -1):
        for n in range(rewards.shape[1]):
            later = values[t + 1, n]
            if endings[t, n] == GOES_ON and t + 1 < len(rewards):
                later += share * (returns[t + 1, n] - later)
            returns[t, n] = rewards[t, n] + (ZERO if endings[t, n] == TERMINATED else gamma * later)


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

    def pick(self, count: int, horizon: int, seed: int) -> Array:
        """Random places, counted through `endings`, that have `horizon` more steps after them."""
        places = np.empty(count, np.int64)
        _pick(self.endings, int(self.added), horizon, seed, places)
        return places

    def gather(self, batch: Batch, places: Array, horizons: Array, gamma: float) -> None:
        """Fill `batch` with returns over so many steps from each place, cut short where an episode ends."""
        _gather(self.steps, self.endings, places, horizons, F(gamma), *batch.arrays)
        batch.upload()

    def lambda_returns(self, values: Array, gamma: float, td_lambda: float) -> Array:
        """Of a replay that has just been filled, given the value of each observation and of those that come next."""
        returns = np.empty(self.endings.shape, np.float32)
        _lambda_returns(self.steps[..., -1], self.endings, values, F(gamma), F(td_lambda), returns)
        return returns
