"""Deep deterministic policy gradient: one critic, an actor with added noise, and a target network for each."""

import numpy as np
from torch import Tensor

from quadtool.learning.actor import Actor, noise_like
from quadtool.learning.learner import Widths, moments
from quadtool.learning.off_policy import OffPolicy
from quadtool.learning.passes import pass_of
from quadtool.learning.settings import DdpgSettings
from quadtool_bridge.autonomy.lanes import Array


class Ddpg(OffPolicy):
    def __init__(self, settings: DdpgSettings, widths: Widths, rng: np.random.Generator, device: str) -> None:
        super().__init__(settings, widths, rng, device, outputs=widths.actions, critics=1)
        self._settings = settings
        self.target_actor, self.targets = self.actor.twin(), self.critics.twin()
        self._target_pass = pass_of(self.targets, self.batch.later, learns=False)
        self._policy = Actor(self.actor, widths.actions, settings.batch, settings.centred)
        self._target_policy = Actor(self.target_actor, widths.actions, settings.batch, settings.centred, learns=False)
        self._explorer = Actor(self.actor, widths.actions, settings.environments, settings.centred, learns=False)

    @property
    def state(self) -> list[Tensor]:
        networks = self.actor, self.critics, self.target_actor, self.targets
        return [*(n.parameters for n in networks), *moments(self.actor_adam, self.critic_adam)]

    def explore(self, observations: Array) -> tuple[Array, Array]:
        means = self._explorer.means(observations)
        actions = (np.tanh(means) + self._settings.noise * noise_like(means, self._rng)).clip(-1, 1)
        return actions, actions

    def actor_gradient(self) -> None:
        """Of mean (restraint × |u|² − Q(s, tanh u)), where u is the actor's output."""
        means = self._policy.means(self.batch.now)
        actions, restraint = np.tanh(means), 2 * self._settings.restraint / self._settings.batch
        self._policy.backward(self._action_gradient(actions) * (1 - actions**2) + restraint * means)

    def _later_value(self) -> Array:
        """Q′(s′, μ′(s′))."""
        np.tanh(self._target_policy.means(self.batch.later), out=self._next_actions)
        return self._target_pass.forward()[0]

    def _move_targets(self) -> None:
        self.targets.parameters.lerp_(self.critics.parameters, self._settings.tau)
        self.target_actor.parameters.lerp_(self.actor.parameters, self._settings.tau)
