"""Proximal policy optimisation: clipped, with an adaptive KL penalty, or as KPPO, with a gated one and L2.

The policy is a Gaussian whose spread does not depend on the state. The replay holds its draws before tanh, which
cancels out of every probability ratio.
"""

import math

import numpy as np
import torch
from torch import Tensor

from quadtool.learning.actor import Actor, noise_like
from quadtool.learning.adam import Adam
from quadtool.learning.learner import Learner, Widths, moments
from quadtool.learning.passes import pass_of
from quadtool.learning.replay import RESTART, to_columns
from quadtool.learning.settings import PpoSettings
from quadtool_bridge.autonomy.lanes import Array

KL_TOLERANCE = 1.5  # an adaptive weight doubles or halves when the divergence misses its target by this factor
KL_WEIGHTS = 1e-4, 1e4  # which it stays between
MAX_LOG_RATIO = 10.0  # keeps a wild step finite


class Ppo(Learner):
    def __init__(self, settings: PpoSettings, widths: Widths, rng: np.random.Generator, device: str) -> None:
        super().__init__(settings, widths, settings.rollout * settings.environments, rng, device)
        self._settings, (features, observations, actions) = settings, widths
        self._batches = settings.rollout * settings.environments // settings.batch  # in an epoch
        self.step_count = settings.rollout * math.ceil(settings.updates / (self._batches * settings.epochs))
        self.actor = self._network(features, *settings.actor_layers, actions)
        self.critic = self._network(observations, *settings.critic_layers, 1)
        self.log_std = np.full((actions, 1), math.log(settings.std), np.float32)
        self.old_log_std, self.std_gradient = self.log_std.copy(), np.zeros_like(self.log_std)
        self.actor_adam, self.critic_adam = self._adam(self.actor), self._adam(self.critic)
        self.std_adam = Adam(torch.from_numpy(self.log_std), torch.from_numpy(self.std_gradient), settings.betas)
        self.kl_weight, self.divergence = np.array(settings.kl_weight, float), np.zeros(())

        ends = np.cumsum([observations, actions, actions, 1])
        self._batch = np.zeros((ends[-1] + 1, settings.batch), np.float32)
        self.observations, self.draws, self.old_means, self.advantages, self.returns = np.split(self._batch, ends)
        self._policy = Actor(self.actor, actions, settings.batch, settings.centred)
        self._explorer = Actor(self.actor, actions, settings.environments, settings.centred, learns=False)
        self._critic_pass = pass_of(self.critic, self.observations)

    @property
    def updates(self) -> int:
        return int(self.replay.added) // self._settings.rollout * self._batches * self._settings.epochs

    @property
    def state(self) -> list[Tensor]:
        own = map(torch.from_numpy, (self.log_std, self.kl_weight, self.divergence))
        adams = self.actor_adam, self.critic_adam, self.std_adam
        return [self.actor.parameters, self.critic.parameters, *own, *moments(*adams)]

    @property
    def figures(self) -> dict[str, float]:
        return {"spread": float(np.exp(self.log_std).mean()), "divergence": float(self.divergence)}

    def explore(self, observations: Array) -> tuple[Array, Array]:
        means = self._explorer.means(observations)
        draws = means + np.exp(self.log_std) * noise_like(means, self._rng)
        return np.tanh(draws), draws

    def learn(self, observations: Array) -> None:
        settings = self._settings
        if int(self.replay.added) % settings.rollout:
            return
        real = np.flatnonzero(self.replay.endings != RESTART)
        rows, number = self._rollout(observations, real), self.updates - settings.epochs * self._batches
        self.old_log_std[:] = self.log_std
        for _ in range(settings.epochs):
            divergence = 0.0
            for places in np.resize(self._rng.permutation(real), (self._batches, settings.batch)):
                number += 1
                if self.priorities:
                    places = self._draw_by_priority(self.priorities, number)
                to_columns(rows, places, self._batch)
                divergence += self.update(number) / self._batches
        self.adapt(divergence)

    def update(self, number: int) -> float:
        """Learn from the batch, and return its KL divergence. Updates are numbered from 1."""
        settings = self._settings
        share, divergence = settings.rate_share(min(number, settings.updates)), self.gradients()
        self.actor_adam.step(settings.actor_rate * share, number)
        self.std_adam.step(settings.actor_rate * share, number)
        self.critic_adam.step(settings.critic_rate * share, number)
        return divergence

    def gradients(self) -> float:
        """Of −mean min(rA, clip(r) A) + KL penalty − bonus × entropy + value loss + l2 × |θ|².

        It sets the networks' own and `std_gradient`, and returns the divergence.
        """
        settings, std, old_std = self._settings, np.exp(self.log_std), np.exp(self.old_log_std)
        means = self._policy.means(self.observations)
        score, old_score = (self.draws - means) / std, (self.draws - self.old_means) / old_std
        squares, widening = score**2, (self.log_std - self.old_log_std).sum()
        log_ratio = 0.5 * (old_score**2 - squares).sum(0) - widening
        ratio = np.exp(np.minimum(log_ratio, MAX_LOG_RATIO))
        gain = ratio * self.advantages
        if settings.clip is not None:
            gain *= gain <= ratio.clip(1 - settings.clip, 1 + settings.clip) * self.advantages
        if self._weights is not None:
            gain *= self._weights

        # KL(old ‖ new) is the mean of −log ratio: over the old Gaussians, or else over the draws from them.
        if settings.exact_kl:
            shift = (self.old_means - means) / std
            spread = _batch_mean(shift**2) + (old_std / std) ** 2
            divergence = float(0.5 * (spread - 1).sum() + widening)
        else:
            shift, spread, divergence = score, _batch_mean(squares), -_batch_mean(log_ratio).item()
        acts = settings.kl_rule == "adaptive" or divergence > settings.kl_threshold
        penalty = float(self.kl_weight) * acts

        self._policy.backward((gain * score + penalty * shift) / (std * -settings.batch))
        self._regress(self._critic_pass, self.returns)
        for network in (self.actor, self.critic) if settings.l2 else ():
            network.gradient.add_(network.parameters, alpha=2 * settings.l2)
        self.std_gradient[:] = _batch_mean(gain * (1 - squares)) + penalty * (1 - spread) - settings.entropy_bonus
        return divergence

    def adapt(self, divergence: float) -> None:
        """Take note of a round's last divergence."""
        target = self._settings.kl_threshold
        self.divergence[...] = divergence
        if self._settings.kl_rule == "adaptive" and not target / KL_TOLERANCE <= divergence <= target * KL_TOLERANCE:
            self.kl_weight[...] = np.clip(self.kl_weight * (2 if divergence > target else 0.5), *KL_WEIGHTS)

    def _rollout(self, latest: Array, real: Array) -> Array:
        """A row for each stored step, laid out like a batch. Steps that only restart an episode are not `real`."""
        settings, stored = self._settings, self.replay.rows
        seen = np.concatenate([stored[:, : self._widths.observations], latest])
        means, values = np.empty((len(seen), self._widths.actions), np.float32), np.empty(len(seen), np.float32)
        for first in range(0, len(seen), settings.batch):  # in batches, which stay in the cache
            part = np.arange(settings.batch) + min(first, len(seen) - settings.batch)
            to_columns(seen, part, self.observations)
            means[part], values[part] = self._policy.means(self.observations).T, self._critic_pass.forward()[0, 0]

        table = values.reshape(-1, settings.environments)
        returns = self.replay.lambda_returns(table, settings.gamma, settings.td_lambda)
        advantages = (returns - table[:-1]).ravel()
        if limit := settings.advantage_limit:
            advantages = limit * np.tanh(advantages / limit)
        if settings.normalised:
            advantages = (advantages - advantages[real].mean()) / (advantages[real].std() + 1e-8)
        if self.priorities:
            self.priorities.admit(np.arange(len(stored)), np.zeros(len(stored)))
            self.priorities.rate(real, advantages[real])
        return np.column_stack([stored[:, :-1], means[: len(stored)], advantages, returns.ravel()])


def _batch_mean(columns: Array) -> Array:
    """On arrays this small, most of `mean` is overhead."""
    return columns.sum(-1, keepdims=True) / columns.shape[-1]
