"""Soft actor-critic: twin critics, a squashed Gaussian actor and a learned temperature."""

import math

import numpy as np
import torch
from torch import Tensor

from quadtool.learning.learner import Widths, moments
from quadtool.learning.network import Network
from quadtool.learning.off_policy import OffPolicy
from quadtool.learning.passes import pass_of
from quadtool.learning.sampler import Sampler
from quadtool.learning.settings import SacSettings
from quadtool_bridge.autonomy.lanes import Array


class Sac(OffPolicy):
    def __init__(self, settings: SacSettings, widths: Widths, rng: np.random.Generator, device: str) -> None:
        super().__init__(settings, widths, rng, device, outputs=2 * widths.actions, critics=2)
        self._settings, self._followed = settings, self._network_to_follow(settings)
        self.targets = self._followed.twin()
        self._target_pass = pass_of(self.targets, self.batch.later[: self.targets.sizes[0]], learns=False)
        self.log_temperature = np.array(math.log(settings.temperature))
        self._sampler = Sampler(self.actor, widths.actions, settings.batch, settings.centred)
        self._later_sampler, self._explorer = (
            Sampler(self.actor, widths.actions, count, settings.centred, learns=False)
            for count in (settings.batch, settings.environments)
        )

    @property
    def temperature(self) -> float:
        return math.exp(self.log_temperature)

    @property
    def figures(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    @property
    def state(self) -> list[Tensor]:
        learned = [network.parameters for network in (self.actor, self.critics, self.targets)]
        return [*learned, *moments(self.actor_adam, self.critic_adam), torch.from_numpy(self.log_temperature)]

    def explore(self, observations: Array) -> tuple[Array, Array]:
        actions = self._explorer.draw(observations, self._rng)
        return actions, actions

    def actor_gradient(self) -> None:
        """Of mean (α log π − min Q)."""
        actions = self._sampler.draw(self.batch.now, self._rng)
        self.log_probability = self._sampler.log_probability
        self._sampler.backward_through_draw(self._action_gradient(actions), self.temperature / self._settings.batch)

    def _network_to_follow(self, settings: SacSettings) -> Network:
        return self.critics

    def _later_value(self) -> Array:
        """min Q′ − α log π."""
        self._next_actions[:] = self._later_sampler.draw(self.batch.later, self._rng)
        return self._target_pass.forward().min(0) - self.temperature * self._later_sampler.log_probability

    def _move_targets(self) -> None:
        self.targets.parameters.lerp_(self._followed.parameters, self._settings.tau)

    def _step_actor(self, share: float, number: int) -> None:
        super()._step_actor(share, number)
        shortfall = self._settings.entropy * self._widths.actions + self.log_probability.mean().item()
        self.log_temperature += self._settings.temperature_rate * max(-1.0, min(1.0, shortfall))


class SacWithValue(Sac):
    """The HRL-SAC paper's form. The target network follows V, which learns whenever the actor does."""

    @property
    def state(self) -> list[Tensor]:
        return [*super().state, self.value.parameters, *moments(self.value_adam)]

    def value_gradient(self) -> None:
        """Of the mean loss of V − (min Q − α log π), for the actions that `actor_gradient` drew."""
        soft_value = self._critic_pass.output.min(0) - self.temperature * self.log_probability
        self._regress(self._value_pass, soft_value)

    def _network_to_follow(self, settings: SacSettings) -> Network:
        self.value = self._network(self._widths.observations, *settings.critic_layers, 1)
        self.value_adam = self._adam(self.value)
        self._value_pass = pass_of(self.value, self.batch.now[: self._widths.observations])
        return self.value

    def _later_value(self) -> Array:
        return self._target_pass.forward()[0]

    def _step_actor(self, share: float, number: int) -> None:
        self.value_gradient()
        self.value_adam.step(self._settings.critic_rate * share, number)
        super()._step_actor(share, number)
