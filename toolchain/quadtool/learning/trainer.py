"""The training loop: step the task, store what happened, update."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import numpy as np
import torch

from quadtool.learning.actor import INPUT_LIMIT, FrozenActor, Sampler
from quadtool.learning.arrays import load_arrays, save_arrays
from quadtool.learning.replay import Replay
from quadtool.learning.sac import Sac, SacSettings
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError


class Task(Protocol):
    feature_scale: Array  # for the first columns of an observation, which are all that the actor sees
    action_count: int
    observations: Array
    figures: dict[str, float]  # of the last step, for the learning curves

    @property
    def state(self) -> list[Array]:
        """Every array that a step changes and the next one reads."""

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Refresh `observations`; return rewards, terminated and truncated."""


class Trainer:
    """Every step draws its randomness from the seed and its own number, so a resumed run is the same run."""

    def __init__(self, task: Task, settings: SacSettings, seed: int, device: str = "cpu") -> None:
        self.task, self._settings, self._seed = task, settings, seed
        count, width = task.observations.shape
        self._features = len(task.feature_scale)
        self._scale = np.concatenate([task.feature_scale, np.ones(width - self._features, np.float32)])
        self._generator = torch.Generator(device).manual_seed(seed)
        self.learner = Sac(settings, self._features, width, task.action_count, self._generator)
        self.replay = Replay(settings.replay_size, count, width, task.action_count)
        self._explorer = Sampler(self.learner.actor, count, settings.centred)
        self.step_count = settings.warm_up_steps + math.ceil(settings.updates / settings.updates_per_step)

    @property
    def steps_taken(self) -> int:
        return int(self.replay.added)

    @property
    def updates(self) -> int:
        return max(self.steps_taken - self._settings.warm_up_steps, 0) * self._settings.updates_per_step

    def steps(self) -> Iterator[dict[str, float]]:
        """Train to the end, yielding the figures of each step. A checkpoint may be taken at any yield."""
        settings = self._settings
        while self.steps_taken < self.step_count:
            rng = np.random.default_rng([self._seed, self.steps_taken])
            self._generator.manual_seed(int(rng.integers(2**62)))
            done = self.updates
            with torch.inference_mode():
                rewards = self._collect(rng)
                for number in range(done + 1, self.updates + 1):
                    self.replay.sample(self.learner.batch, settings.horizon, settings.gamma, int(rng.integers(2**31)))
                    self.learner.update(number)
            yield {"reward": float(rewards.mean()), "temperature": self.learner.temperature} | self.task.figures

    def policy(self) -> FrozenActor:
        return FrozenActor.of(self.learner.actor, self.task.feature_scale, self._settings.centred)

    def save(self, path: Path) -> None:
        save_arrays(path, self._state())

    def restore(self, path: Path) -> None:
        own, stored = self._state(), load_arrays(path)
        if [(a.shape, a.dtype) for a in own] != [(a.shape, a.dtype) for a in stored]:
            raise InputError(f"{path} does not fit this run's settings: remove it to train this policy from the start")
        for array, values in zip(own, stored, strict=True):
            array[...] = values
        for tensor, values in zip(self.learner.state, stored[-len(self.learner.state) :], strict=True):
            tensor.copy_(torch.from_numpy(values))  # on a GPU, `own` held copies

    def _state(self) -> list[Array]:
        replay, learned = self.replay, (tensor.cpu().numpy() for tensor in self.learner.state)
        return [*self.task.state, replay.steps, replay.endings, replay.added, *learned]

    def _collect(self, rng: np.random.Generator) -> Array:
        observations = np.clip(self.task.observations * self._scale, -INPUT_LIMIT, INPUT_LIMIT)
        self._explorer.features.copy_(torch.from_numpy(observations[:, : self._features].T))
        actions = self._explorer.draw(self._generator).T.contiguous().cpu().numpy()
        rewards, terminated, truncated = self.task.step(actions, rng)
        self.replay.add(observations, actions, rewards, terminated, truncated)
        return rewards
