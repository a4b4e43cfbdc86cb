"""Soft actor-critic: twin critics, a squashed Gaussian actor and a learned temperature."""

import math

import torch
from pydantic import PositiveFloat, PositiveInt

from quadtool.learning.actor import Sampler
from quadtool.learning.network import Adam, Network, Pass
from quadtool.learning.replay import Batch
from quadtool_bridge.schema import Schema


class SacSettings(Schema):
    updates: PositiveInt
    environments: PositiveInt
    updates_per_step: PositiveInt  # for each step of all the environments
    warm_up_steps: PositiveInt
    replay_size: PositiveInt
    batch: PositiveInt = 256
    actor_layers: tuple[PositiveInt, ...]
    critic_layers: tuple[PositiveInt, ...]
    centred: bool
    gamma: PositiveFloat
    horizon: PositiveInt  # steps of reward in each critic target
    huber: PositiveFloat  # the critic error beyond which its loss grows linearly
    tau: PositiveFloat
    actor_interval: PositiveInt = 2
    critic_rate: PositiveFloat
    actor_rate: PositiveFloat
    final_rate_share: PositiveFloat = 0.03  # both rates fall to this share along a cosine
    temperature: PositiveFloat  # at the start
    entropy: float  # the target, for each action


class Sac:
    """The actor sees the first `features` rows of an observation. The critics also see the simulator's truth."""

    def __init__(
        self, settings: SacSettings, features: int, observations: int, actions: int, generator: torch.Generator
    ) -> None:
        self._settings, self._generator = settings, generator
        self._observations, self._target_entropy = observations, settings.entropy * actions
        critic_sizes = observations + actions, *settings.critic_layers, 1
        self.actor = Network((features, *settings.actor_layers, 2 * actions), 1, generator, last_gain=0.1)
        self.critics, self.targets = (Network(critic_sizes, 2, generator, last_gain=0.1) for _ in range(2))
        self.targets.parameters.copy_(self.critics.parameters)
        self.actor_adam, self.critic_adam = Adam(self.actor.parameters), Adam(self.critics.parameters)
        self.log_temperature = torch.tensor(math.log(settings.temperature), dtype=torch.float64)

        self.batch = batch = Batch(observations, actions, settings.batch, generator.device)
        self._sampler = Sampler(self.actor, settings.batch, settings.centred)
        self._critic_pass, self._target_pass = Pass(self.critics, batch.now), Pass(self.targets, batch.later)
        self._features, self._next_features = batch.now[:features], batch.later[:features]
        self._actions, self._next_actions = batch.now[observations:], batch.later[observations:]

    @property
    def temperature(self) -> float:
        return math.exp(self.log_temperature.item())

    @property
    def state(self) -> list[torch.Tensor]:
        networks, adams = (self.actor, self.critics, self.targets), (self.actor_adam, self.critic_adam)
        return [
            *(n.parameters for n in networks),
            *(t for a in adams for t in (a.mean, a.square)),
            self.log_temperature,
        ]

    def update(self, number: int) -> None:
        """Learn from `batch`. Updates are numbered from 1."""
        settings = self._settings
        cosine = 0.5 + 0.5 * math.cos(math.pi * number / settings.updates)
        share = settings.final_rate_share + (1 - settings.final_rate_share) * cosine
        self.critic_gradient()
        self.critic_adam.step(self.critics.gradient, settings.critic_rate * share, number)
        self.targets.parameters.lerp_(self.critics.parameters, settings.tau)
        if number % settings.actor_interval == 0:
            entropy = self.actor_gradient()
            self.actor_adam.step(self.actor.gradient, settings.actor_rate * share, number // settings.actor_interval)
            self.log_temperature += 0.003 * max(-1.0, min(1.0, self._target_entropy - entropy))

    def critic_gradient(self) -> None:
        """Of the mean Huber loss of Q − y, where y = reward + discount × (min Q′ − α log π) of the later state."""
        self._sampler.features.copy_(self._next_features)
        self._next_actions.copy_(self._sampler.draw(self._generator))
        value = self._target_pass.forward().amin(0).sub_(self._sampler.log_probability(), alpha=self.temperature)
        target = torch.addcmul(self.batch.rewards, self.batch.discounts, value)
        error = torch.sub(self._critic_pass.forward(), target, out=self._critic_pass.output_gradient)
        error.clamp_(-self._settings.huber, self._settings.huber).div_(self._settings.batch)
        self._critic_pass.backward()

    def actor_gradient(self) -> float:
        """Of mean (α log π − min Q). Returns the policy's entropy."""
        self._sampler.features.copy_(self._features)
        self._actions.copy_(self._sampler.draw(self._generator))
        entropy = -self._sampler.log_probability().mean().item()
        values = self._critic_pass.forward()
        torch.mul(values == values.amin(0), -1 / self._settings.batch, out=self._critic_pass.output_gradient)
        action_gradient = self._critic_pass.input_gradient(self._observations)
        self._sampler.backward(action_gradient, self.temperature / self._settings.batch)
        return entropy
