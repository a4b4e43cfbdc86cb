"""What every learner is to the training loop."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from quadtool.learning.network import Adam, Network, Pass
from quadtool.learning.priorities import Priorities
from quadtool.learning.replay import Replay
from quadtool.learning.settings import Common
from quadtool_bridge.autonomy.lanes import Array


class Widths(NamedTuple):
    features: int  # the first columns of an observation, which are all that the actor sees
    observations: int  # critics also see the simulator's truth
    actions: int


class Learner(ABC):
    actor: Network
    step_count: int  # of all the environments, in the whole of training

    def __init__(self, settings: Common, widths: Widths, capacity: int, generator: torch.Generator) -> None:
        self._common, self._widths, self._generator = settings, widths, generator
        self.replay = Replay(capacity, settings.environments, widths.observations, widths.actions)
        self.priorities = Priorities(self.replay.endings.size, settings.priority) if settings.priority else None
        self._weights: Tensor | None = None  # of the batch, if it was drawn by priority

    @property
    @abstractmethod
    def updates(self) -> int:
        """So far."""

    @property
    @abstractmethod
    def state(self) -> list[Tensor]:
        """All that it has learned, and needs to go on."""

    @property
    def figures(self) -> dict[str, float]:
        """For the learning curves."""
        return {}

    @abstractmethod
    def explore(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """For a column of features from each environment: actions to take, and what to store of them."""

    @abstractmethod
    def learn(self, observations: Array, rng: np.random.Generator) -> None:
        """Called when a step has been added to the replay, with the observations that it led to."""

    def _network(self, *sizes: int, members: int = 1) -> Network:
        return Network(sizes, members, self._generator, last_gain=0.1)

    def _adam(self, network: Network) -> Adam:
        return Adam(network.parameters, self._common.betas)

    def _noise_like(self, tensor: Tensor) -> Tensor:
        return torch.randn(tensor.shape, generator=self._generator, device=tensor.device)

    def _draw_by_priority(self, priorities: Priorities, update: int, rng: np.random.Generator) -> Array:
        places, weights = priorities.draw(self._common.batch, update / self._common.updates, rng)
        self._weights = torch.from_numpy(weights).to(self._generator.device)
        return places

    def _regress(self, critic: Pass, target: Tensor) -> None:
        """Set a critic's gradient for its mean loss against a target."""
        error, huber = torch.sub(critic.forward(), target, out=critic.output_gradient), self._common.huber
        (error.mul_(2) if huber is None else error.clamp_(-huber, huber)).div_(self._common.batch)
        if self._weights is not None:
            error.mul_(self._weights)
        critic.backward()


def moments(*adams: Adam) -> list[Tensor]:
    return [tensor for adam in adams for tensor in (adam.mean, adam.square)]
