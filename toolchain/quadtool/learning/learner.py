"""What every learner is to the training loop."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from torch import Tensor

from quadtool.learning.adam import Adam
from quadtool.learning.network import Network, Pass
from quadtool.learning.priorities import Priorities
from quadtool.learning.replay import Replay
from quadtool.learning.settings import Common
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F, clip
from quadtool_bridge.jit import lean_kernel


@lean_kernel
def _loss_slopes(values: Array, target: Array, limit: float, factor: float, slopes: Array) -> None:
    for member in range(len(values)):
        for n in range(len(target)):
            slopes[member, 0, n] = F(factor) * clip(values[member, 0, n] - target[n], -F(limit), F(limit))


class Widths(NamedTuple):
    features: int  # the first columns of an observation, which are all that the actor sees
    observations: int  # critics also see the simulator's truth
    actions: int


class Learner(ABC):
    actor: Network
    step_count: int  # of all the environments, in the whole of training

    def __init__(self, settings: Common, widths: Widths, capacity: int, rng: np.random.Generator, device: str) -> None:
        self._common, self._widths, self._rng, self._device = settings, widths, rng, device
        self.replay = Replay(capacity, settings.environments, widths.observations, widths.actions)
        self.priorities = Priorities(self.replay.endings.size, settings.priority) if settings.priority else None
        self._weights: Array | None = None  # of the batch, if it was drawn by priority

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
    def explore(self, observations: Array) -> tuple[Array, Array]:
        """For a column from each environment: actions to take, and what to store of them."""

    @abstractmethod
    def learn(self, observations: Array) -> None:
        """Called when a step has been added to the replay, with the observations that it led to."""

    def _network(self, *sizes: int, members: int = 1) -> Network:
        network = Network(sizes, members, self._device)
        network.randomise(self._rng, last_gain=0.1)
        return network

    def _adam(self, network: Network) -> Adam:
        return Adam(network.parameters, network.gradient, self._common.betas)

    def _draw_by_priority(self, priorities: Priorities, update: int) -> Array:
        places, self._weights = priorities.draw(self._common.batch, update / self._common.updates, self._rng)
        return places

    def _regress(self, critic: Pass, target: Array) -> None:
        """Set a critic's gradient for its mean loss against a target."""
        huber = self._common.huber
        limit, factor = (np.inf, 2.0) if huber is None else (huber, 1.0)
        _loss_slopes(critic.forward(), target.ravel(), limit, factor / self._common.batch, critic.output_gradient)
        if self._weights is not None:
            critic.output_gradient *= self._weights
        critic.backward()


def moments(*adams: Adam) -> list[Tensor]:
    return [tensor for adam in adams for tensor in (adam.mean, adam.square)]
