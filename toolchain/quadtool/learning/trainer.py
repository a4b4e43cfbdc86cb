"""The training loop: step the task, store what happened, update."""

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
from quadtool_sim.tasks.task import Task, scaled


def require_device(device: str) -> None:
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--device cuda: torch {torch.__version__} finds no CUDA GPU")


def learner_for(settings: Settings, widths: Widths, generator: torch.Generator) -> Learner:
    if isinstance(settings, SacSettings):
        return (SacWithValue if settings.value_network else Sac)(settings, widths, generator)
    return Ddpg(settings, widths, generator) if isinstance(settings, DdpgSettings) else Ppo(settings, widths, generator)


class Trainer:
    """Every step draws its randomness from the seed and its own number, so a resumed run is the same run."""

    def __init__(self, task: Task, settings: Settings, seed: int, device: str = "cpu") -> None:
        self.task, self._centred, self._seed = task, settings.centred, seed
        self._widths = Widths(len(task.feature_scale), task.observations.shape[1], task.action_count)
        self._generator = torch.Generator(device).manual_seed(seed)
        self.learner = learner_for(settings, self._widths, self._generator)

    @property
    def steps_taken(self) -> int:
        return int(self.learner.replay.added)

    def steps(self) -> Iterator[tuple[Array, Array]]:
        """Train to the end, yielding each step's rewards and ends of episodes. A checkpoint may be taken then."""
        learner, observations = self.learner, scaled(self.task)
        while self.steps_taken < learner.step_count:
            rng = np.random.default_rng([self._seed, self.steps_taken])
            self._generator.manual_seed(int(rng.integers(2**62)))
            with torch.inference_mode():
                explored = learner.explore(torch.from_numpy(observations[:, : self._widths.features].T))
                actions, stored = (columns.T.contiguous().cpu().numpy() for columns in explored)
                if not np.isfinite(actions).all():
                    raise FlightError(f"learning diverged at update {learner.updates}: lower the learning rates")
                rewards, terminated, truncated = self.task.step(actions, rng)
                learner.replay.add(observations, stored, rewards, terminated, truncated)
                learner.learn(observations := scaled(self.task), rng)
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
