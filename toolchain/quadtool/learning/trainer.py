"""The training loop: step the task, store what happened, update."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

from quadtool.learning.actor import FrozenActor
from quadtool.learning.arrays import load_arrays, save_arrays
from quadtool.learning.ddpg import Ddpg
from quadtool.learning.learner import Learner, Widths
from quadtool.learning.ppo import Ppo
from quadtool.learning.sac import Sac, SacWithValue
from quadtool.learning.settings import DdpgSettings, SacSettings, Settings
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import FlightError, InputError
from quadtool_sim.tasks.task import Scaled, Task


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--device cuda: torch {torch.__version__} finds no CUDA GPU")


def learner_for(settings: Settings, widths: Widths, rng: np.random.Generator, device: str = "cpu") -> Learner:
    if isinstance(settings, SacSettings):
        return (SacWithValue if settings.value_network else Sac)(settings, widths, rng, device)
    if isinstance(settings, DdpgSettings):
        return Ddpg(settings, widths, rng, device)
    return Ppo(settings, widths, rng, device)


class Trainer:
    """Every step draws its randomness from the seed and its own number, so a resumed run is the same run."""

    def __init__(self, task: Task, settings: Settings, seed: int, device: str = "cpu") -> None:
        self.task, self._centred = task, settings.centred
        self._widths = Widths(len(task.feature_scale), task.observations.shape[1], task.action_count)
        self._rng = np.random.Generator(np.random.Philox(seed))
        self._unused = self._rng.bit_generator.state
        self.learner = learner_for(settings, self._widths, self._rng, device)

    @property
    def steps_taken(self) -> int:
        return int(self.learner.replay.added)

    def steps(self) -> Iterator[tuple[Array, Array]]:
        """Train to the end, yielding each step's rewards and ends of episodes. A checkpoint may be taken then."""
        learner, scaled = self.learner, Scaled(self.task)
        observations = scaled.now()
        while self.steps_taken < learner.step_count:
            self._unused["state"]["counter"][-1] = self.steps_taken + 1  # a stream for each step
            self._rng.bit_generator.state = self._unused
            with torch.inference_mode(), np.errstate(all="ignore"):  # divergence is reported once, here
                actions, stored = (np.ascontiguousarray(columns.T) for columns in learner.explore(observations.T))
                if not math.isfinite(actions.sum()):
                    raise FlightError(f"learning diverged at update {learner.updates}: lower the learning rates")
                rewards, terminated, truncated = self.task.step(actions, self._rng)
                learner.replay.add(observations, stored, rewards, terminated, truncated)
                learner.learn(observations := scaled.now())
            yield rewards, terminated | truncated

    def policy(self) -> FrozenActor:
        return FrozenActor.of(self.learner.actor, self._widths.actions, self.task.feature_scale, self._centred)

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
        replay, priorities = self.learner.replay, self.learner.priorities
        kept = [replay.steps, replay.endings, replay.added, *([priorities.sums] if priorities else [])]
        return [*self.task.state, *kept, *(tensor.cpu().numpy() for tensor in self.learner.state)]
