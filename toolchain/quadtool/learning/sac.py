"""Soft actor-critic: twin critics, a squashed Gaussian actor and a learned temperature."""

import math

import torch
from torch import Tensor

from quadtool.learning.actor import Sampler
from quadtool.learning.learner import Widths, moments
from quadtool.learning.network import Network, Pass
from quadtool.learning.off_policy import OffPolicy
from quadtool.learning.settings import SacSettings


class Sac(OffPolicy):
    def __init__(self, settings: SacSettings, widths: Widths, generator: torch.Generator) -> None:
        super().__init__(settings, widths, generator, outputs=2 * widths.actions, critics=2)
        self._settings, self._followed = settings, self._network_to_follow(settings)
        self.targets = self._followed.twin(generator)
        self._target_pass = Pass(self.targets, self.batch.later[: self.targets.sizes[0]])
        self.log_temperature = torch.tensor(math.log(settings.temperature), dtype=torch.float64)
        self._sampler, self._explorer = (
            Sampler(self.actor, widths.actions, count, settings.centred)
            for count in (settings.batch, settings.environments)
        )

    @property
    def temperature(self) -> float:
        return math.exp(self.log_temperature.item())

    @property
    def figures(self) -> dict[str, float]:
        return {"temperature": self.temperature}

    @property
    def state(self) -> list[Tensor]:
        networks = self.actor, self.critics, self.targets
        return [*(n.parameters for n in networks), *moments(self.actor_adam, self.critic_adam), self.log_temperature]

    def explore(self, features: Tensor) -> tuple[Tensor, Tensor]:
        self._explorer.features.copy_(features)
        actions = self._explorer.draw(self._generator)
        return actions, actions

    def actor_gradient(self) -> None:
        """Of mean (α log π − min Q)."""
        self._sampler.features.copy_(self._features)
        actions = self._sampler.draw(self._generator)
        self.log_probability = self._sampler.log_probability()
        self._sampler.backward_through_draw(self._action_gradient(actions), self.temperature / self._settings.batch)

    def _network_to_follow(self, settings: SacSettings) -> Network:
        return self.critics

    def _later_value(self) -> Tensor:
        """min Q′ − α log π."""
        self._sampler.features.copy_(self._next_features)
        self._next_actions.copy_(self._sampler.draw(self._generator))
        return self._target_pass.forward().amin(0).sub_(self._sampler.log_probability(), alpha=self.temperature)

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
        soft_value = self._critic_pass.output.amin(0).sub_(self.log_probability, alpha=self.temperature)
        self._regress(self._value_pass, soft_value)

    def _network_to_follow(self, settings: SacSettings) -> Network:
        self.value = self._network(self._widths.observations, *settings.critic_layers, 1)
        self.value_adam = self._adam(self.value)
        self._value_pass = Pass(self.value, self.batch.now[: self._widths.observations])
        return self.value

    def _later_value(self) -> Tensor:
        return self._target_pass.forward()[0]

    def _step_actor(self, share: float, number: int) -> None:
        self.value_gradient()
        self.value_adam.step(self.value.gradient, self._settings.critic_rate * share, number)
        super()._step_actor(share, number)
