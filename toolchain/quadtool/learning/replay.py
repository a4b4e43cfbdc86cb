"""Replay for a batch of environments. Steps lie in order, so each observation is stored once."""

import numpy as np

from quadtool_bridge.autonomy.lanes import CACHE_LINE, Array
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
def to_columns(rows: Array, places: Array, columns: Array) -> None:
    """Fill each column from the start of the row at its place."""
    for first in range(0, len(places), CACHE_LINE):
        part = places[first : first + CACHE_LINE]
        for k in range(len(columns)):
            line = columns[k, first : first + CACHE_LINE]
            for column in range(len(part)):
                line[column] = rows[np.uint64(part[column]), k]


@kernel
def _follow(
    steps: Array, endings: Array, places: Array, horizons: Array, gamma: Real, ends: Array, gains: Array
) -> None:
    length, environments = endings.shape
    for column in range(len(places)):
        t, environment = divmod(places[column], environments)
        reward, discount = ZERO, ONE
        for _ in range(horizons[column]):
            ending = endings[t, environment]
            reward += discount * steps[t, environment, -1]
            discount *= ZERO if ending == TERMINATED else gamma
            t = t + 1 if t + 1 < length else 0
            if ending != GOES_ON:
                break
        ends[column], gains[0, column], gains[1, column] = t * environments + environment, reward, discount


@kernel
def _store(
    row: Array, endings: Array, before: Array, observations: Array, actions: Array, outcome: tuple[Array, ...]
) -> None:
    rewards, terminated, truncated = outcome
    for n in range(len(row)):
        for k in range(observations.shape[1]):
            row[n, k] = observations[n, k]
        for k in range(actions.shape[1]):
            row[n, observations.shape[1] + k] = actions[n, k]
        row[n, -1] = rewards[n]
        if before[n] == TERMINATED or before[n] == TRUNCATED:
            endings[n] = RESTART
        else:
            endings[n] = TERMINATED if terminated[n] else TRUNCATED if truncated[n] else GOES_ON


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

    def __init__(self, observations: int, actions: int, size: int) -> None:
        self.now, self.later = np.zeros((2, observations + actions, size), np.float32)
        self.later_observations = self.later[:observations]
        self.rewards, self.discounts = self.gains = np.zeros((2, size), np.float32)


class Replay:
    def __init__(self, capacity: int, environments: int, observations: int, actions: int) -> None:
        self.steps = np.zeros((capacity // environments, environments, observations + actions + 1), np.float32)
        self.rows = self.steps.reshape(-1, self.steps.shape[2])  # by place
        self.endings = np.zeros(self.steps.shape[:2], np.int8)
        self.added = np.zeros((), np.int64)

    def add(self, observations: Array, actions: Array, rewards: Array, terminated: Array, truncated: Array) -> None:
        at, outcome = int(self.added) % len(self.steps), (rewards, terminated, truncated)
        _store(self.steps[at], self.endings[at], self.endings[at - 1], observations, actions, outcome)
        self.added += 1

    def pick(self, count: int, horizon: int, seed: int) -> Array:
        """Random places, counted through `endings`, that have `horizon` more steps after them."""
        places = np.empty(count, np.int64)
        _pick(self.endings, int(self.added), horizon, seed, places)
        return places

    def gather(self, batch: Batch, places: Array, horizons: Array, gamma: float) -> None:
        """Fill `batch` with returns over so many steps from each place, cut short where an episode ends."""
        ends = np.empty_like(places)
        _follow(self.steps, self.endings, places, horizons, F(gamma), ends, batch.gains)
        to_columns(self.rows, places, batch.now)
        to_columns(self.rows, ends, batch.later_observations)

    def lambda_returns(self, values: Array, gamma: float, td_lambda: float) -> Array:
        """Of a replay that has just been filled, given the value of each observation and of those that come next."""
        returns = np.empty(self.endings.shape, np.float32)
        _lambda_returns(self.steps[..., -1], self.endings, values, F(gamma), F(td_lambda), returns)
        return returns
