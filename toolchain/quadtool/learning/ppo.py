"""Proximal policy optimisation: clipped, with an adaptive KL penalty, or as KPPO, with a gated one and L2.

The policy is a Gaussian whose spread does not depend on the state. The replay holds its draws before tanh, which
cancels out of every probability ratio.
"""

import math

import numpy as np
import torch
from torch import Tensor

from quadtool.learning.actor import Actor
from quadtool.learning.learner import Learner, Widths, moments
from quadtool.learning.network import Adam, Pass
from quadtool.learning.replay import RESTART
from quadtool.learning.settings import PpoSettings
from quadtool_bridge.autonomy.lanes import Array

KL_TOLERANCE = 1.5  # an adaptive weight doubles or halves when the divergence misses its target by this factor
KL_WEIGHTS = 1e-4, 1e4  # which it stays between
MAX_LOG_RATIO = 10.0  # keeps a wild step finite


class Ppo(Learner):
    def __init__(self, settings: PpoSettings, widths: Widths, generator: torch.Generator) -> None:
        super().__init__(settings, widths, settings.rollout * settings.environments, generator)
        self._settings, (features, observations, actions) = settings, widths
        self._batches = settings.rollout * settings.environments // settings.batch  # in an epoch
        self.step_count = settings.rollout * math.ceil(settings.updates / (self._batches * settings.epochs))
        self.actor = self._network(features, *settings.actor_layers, actions)
        self.critic = self._network(observations, *settings.critic_layers, 1)
        self.log_std = self.actor.parameters.new_full((actions, 1), math.log(settings.std))
        self.old_log_std = self.log_std.clone()
        self.actor_adam, self.critic_adam = self._adam(self.actor), self._adam(self.critic)
        self.std_adam = Adam(self.log_std, settings.betas)
        self.kl_weight, self.divergence = torch.tensor([settings.kl_weight, 0], dtype=torch.float64)

        self._sizes = [observations, actions, actions, 1, 1]
        self._rows = self.log_std.new_zeros(settings.batch, sum(self._sizes))
        self._batch = self.log_std.new_zeros(sum(self._sizes), settings.batch)
        self.observations, self.draws, self.old_means, self.advantages, self.returns = self._batch.split(self._sizes)
        self._policy, self._explorer = (
            Actor(self.actor, actions, count, settings.centred) for count in (settings.batch, settings.environments)
        )
        self._critic_pass = Pass(self.critic, self.observations)

    @property
    def updates(self) -> int:
        return int(self.replay.added) // self._settings.rollout * self._batches * self._settings.epochs

    @property
    def state(self) -> list[Tensor]:
        learned = self.actor.parameters, self.critic.parameters, self.log_std, self.kl_weight, self.divergence
        return [*learned, *moments(self.actor_adam, self.critic_adam, self.std_adam)]

    @property
    def figures(self) -> dict[str, float]:
        return {"spread": self.log_std.exp().mean().item(), "divergence": self.divergence.item()}

    def explore(self, features: Tensor) -> tuple[Tensor, Tensor]:
        self._explorer.features.copy_(features)
        means = self._explorer.means()
        draws = means.addcmul_(self._noise_like(means), self.log_std.exp())
        return draws.tanh(), draws

    def learn(self, observations: Array, rng: np.random.Generator) -> None:
        settings = self._settings
        if self.replay.added % settings.rollout:
            return
        real = np.flatnonzero(self.replay.endings != RESTART)
        rows, number = self._rollout(observations, real), self.updates - settings.epochs * self._batches
        self.old_log_std.copy_(self.log_std)
        for _ in range(settings.epochs):
            divergence = 0.0
            for places in np.resize(rng.permutation(real), (self._batches, settings.batch)):
                number += 1
                if self.priorities:
                    places = self._draw_by_priority(self.priorities, number, rng)
                torch.index_select(rows, 0, torch.from_numpy(places).to(rows.device), out=self._rows)
                self._batch.copy_(self._rows.T)
                divergence += self.update(number) / self._batches
        self.adapt(divergence)

    def update(self, number: int) -> float:
        """Learn from the batch, and return its KL divergence. Updates are numbered from 1."""
        settings = self._settings
        share, (std_gradient, divergence) = settings.rate_share(min(number, settings.updates)), self.gradients()
        self.actor_adam.step(self.actor.gradient, settings.actor_rate * share, number)
        self.std_adam.step(std_gradient, settings.actor_rate * share, number)
        self.critic_adam.step(self.critic.gradient, settings.critic_rate * share, number)
        return divergence

    def gradients(self) -> tuple[Tensor, float]:
        """Of −mean min(rA, clip(r) A) + KL penalty − bonus × entropy + value loss + l2 × |θ|².

        It sets the networks' own, and returns that of `log_std`, and the divergence.
        """
        settings, std, old_std = self._settings, self.log_std.exp(), self.old_log_std.exp()
        self._policy.features.copy_(self.observations[: self._widths.features])
        means = self._policy.means()
        score, old_score = (self.draws - means).div_(std), (self.draws - self.old_means).div_(old_std)
        squares, widening = score.square(), (self.log_std - self.old_log_std).sum()
        log_ratio = old_score.square_().sub_(squares).sum(0).mul_(0.5).sub_(widening)
        ratio = log_ratio.clamp(max=MAX_LOG_RATIO).exp_()
        gain = ratio * self.advantages
        if settings.clip is not None:
            gain *= gain <= ratio.clamp_(1 - settings.clip, 1 + settings.clip) * self.advantages
        if self._weights is not None:
            gain *= self._weights

        # KL(old ‖ new) is the mean of −log ratio: over the old Gaussians, or else over the draws from them.
        if settings.exact_kl:
            shift = self.old_means.sub(means).div_(std)
            spread = shift.square().mean(1, keepdim=True).add_((old_std / std).square())
            divergence = (0.5 * (spread - 1).sum() + widening).item()
        else:
            shift, spread, divergence = score, squares.mean(1, keepdim=True), -log_ratio.mean().item()
        acts = settings.kl_rule == "adaptive" or divergence > settings.kl_threshold
        penalty = self.kl_weight.item() * acts

        pull = (gain * score).add_(shift, alpha=penalty)
        torch.div(pull, std * -settings.batch, out=self._policy.mean_gradient)
        self._policy.backward()
        self._regress(self._critic_pass, self.returns)
        for network in (self.actor, self.critic) if settings.l2 else ():
            network.gradient.add_(network.parameters, alpha=2 * settings.l2)
        std_gradient = squares.sub_(1).mul_(gain).mean(1, keepdim=True).add_(spread - 1, alpha=penalty)
        return std_gradient.add_(settings.entropy_bonus).neg_(), divergence

    def adapt(self, divergence: float) -> None:
        """Take note of a round's last divergence."""
        target = self._settings.kl_threshold
        self.divergence.fill_(divergence)
        if self._settings.kl_rule == "adaptive" and not target / KL_TOLERANCE <= divergence <= target * KL_TOLERANCE:
            self.kl_weight.mul_(2 if divergence > target else 0.5).clamp_(*KL_WEIGHTS)

    def _rollout(self, latest: Array, real: Array) -> Tensor:
        """A row for each stored step, laid out like a batch. Steps that only restart an episode are not `real`."""
        settings, device, width = self._settings, self.log_std.device, self._widths.observations
        stored = torch.from_numpy(self.replay.steps).flatten(0, 1).to(device)
        seen = torch.cat([stored[:, :width], torch.from_numpy(latest).to(device)])
        means, values = stored.new_empty(len(seen), self._widths.actions), stored.new_empty(len(seen))
        for first in range(0, len(seen), settings.batch):  # in batches, which stay in the cache
            part = slice(min(first, len(seen) - settings.batch), first + settings.batch)
            self.observations.copy_(seen[part].T)
            self._policy.features.copy_(self.observations[: self._widths.features])
            means[part], values[part] = self._policy.means().T, self._critic_pass.forward()[0, 0]

        table = values.cpu().numpy().reshape(-1, settings.environments)
        returns = self.replay.lambda_returns(table, settings.gamma, settings.td_lambda)
        advantages = (returns - table[:-1]).ravel()
        if limit := settings.advantage_limit:
            advantages = limit * np.tanh(advantages / limit)
        if settings.normalised:
            advantages = (advantages - advantages[real].mean()) / (advantages[real].std() + 1e-8)
        if self.priorities:
            self.priorities.admit(np.arange(len(stored)), np.zeros(len(stored)))
            self.priorities.rate(real, advantages[real])
        targets = torch.from_numpy(np.column_stack([advantages, returns.ravel()])).to(device)
        return torch.cat([stored[:, :-1], means[: len(stored)], targets], dim=1)
