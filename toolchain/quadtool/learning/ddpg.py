"""Deep deterministic policy gradient: one critic, an actor with added noise, and a target network for each."""

import torch
from torch import Tensor

from quadtool.learning.actor import Actor
from quadtool.learning.learner import Widths, moments
from quadtool.learning.network import Pass
from quadtool.learning.off_policy import OffPolicy
from quadtool.learning.settings import DdpgSettings


class Ddpg(OffPolicy):
    def __init__(self, settings: DdpgSettings, widths: Widths, generator: torch.Generator) -> None:
        super().__init__(settings, widths, generator, outputs=widths.actions, critics=1)
        self._settings = settings
        self.target_actor, self.targets = self.actor.twin(generator), self.critics.twin(generator)
        self._target_pass = Pass(self.targets, self.batch.later)
        self._policy = Actor(self.actor, widths.actions, settings.batch, settings.centred)
        self._target_policy = Actor(self.target_actor, widths.actions, settings.batch, settings.centred)
        self._explorer = Actor(self.actor, widths.actions, settings.environments, settings.centred)

    @property
    def state(self) -> list[Tensor]:
        networks = self.actor, self.critics, self.target_actor, self.targets
        return [*(n.parameters for n in networks), *moments(self.actor_adam, self.critic_adam)]

    def explore(self, features: Tensor) -> tuple[Tensor, Tensor]:
        self._explorer.features.copy_(features)
        actions = self._explorer.means().tanh_()
        actions.add_(self._noise_like(actions), alpha=self._settings.noise).clamp_(-1, 1)
        return actions, actions

    def actor_gradient(self) -> None:
        """Of mean (restraint × |u|² − Q(s, tanh u)), where u is the actor's output."""
        self._policy.features.copy_(self._features)
        means = self._policy.means()
        actions = means.tanh()
        gradient = self._action_gradient(actions).mul_(1 - actions.square())
        restraint = 2 * self._settings.restraint / self._settings.batch
        torch.add(gradient, means, alpha=restraint, out=self._policy.mean_gradient)
        self._policy.backward()

    def _later_value(self) -> Tensor:
        """Q′(s′, μ′(s′))."""
        self._target_policy.features.copy_(self._next_features)
        self._next_actions.copy_(self._target_policy.means().tanh_())
        return self._target_pass.forward()[0]

    def _move_targets(self) -> None:
        self.targets.parameters.lerp_(self.critics.parameters, self._settings.tau)
        self.target_actor.parameters.lerp_(self.actor.parameters, self._settings.tau)
