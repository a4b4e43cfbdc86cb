"""What SAC and DDPG share: critics of an observation and an action, which learn from replay."""

import math
from abc import abstractmethod

import numpy as np

from quadtool.learning.learner import Learner, Widths
from quadtool.learning.passes import pass_of
from quadtool.learning.replay import RESTART, Batch
from quadtool.learning.settings import OffPolicySettings
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F


class OffPolicy(Learner):
    def __init__(
        self,
        settings: OffPolicySettings,
        widths: Widths,
        rng: np.random.Generator,
        device: str,
        outputs: int,
        critics: int,
    ) -> None:
        super().__init__(settings, widths, settings.replay_size, rng, device)
        self._schedule, (features, observations, actions) = settings, widths
        self.step_count = settings.warm_up_steps + math.ceil(settings.updates / settings.updates_per_step)
        self.actor = self._network(features, *settings.actor_layers, outputs)
        self.critics = self._network(observations + actions, *settings.critic_layers, 1, members=critics)
        self.actor_adam, self.critic_adam = self._adam(self.actor), self._adam(self.critics)

        self.batch = batch = Batch(observations, actions, settings.batch)
        self._critic_pass, self._horizons = pass_of(self.critics, batch.now), np.full(settings.batch, settings.horizon)
        self._actions, self._next_actions = batch.now[observations:], batch.later[observations:]

    @property
    def updates(self) -> int:
        return max(int(self.replay.added) - self._schedule.warm_up_steps, 0) * self._schedule.updates_per_step

    def learn(self, observations: Array) -> None:
        if self.priorities:
            replay, newest = self.replay, int(self.replay.added) - 1
            length, count = replay.endings.shape
            self.priorities.admit(newest % length * count + np.arange(count), np.zeros(count))
            if (whole := newest - self._schedule.horizon) >= 0:  # all the steps of its target are now stored
                self.priorities.admit(
                    whole % length * count + np.arange(count), replay.endings[whole % length] != RESTART
                )
        for number in range(max(self.updates - self._schedule.updates_per_step, 0) + 1, self.updates + 1):
            self.sample(number)
            self.update(number)

    def sample(self, number: int) -> None:
        """Fill `batch`. For TD(λ), each return's length is drawn so that the mean target is the λ-return."""
        settings, rng = self._schedule, self._rng
        if self.priorities:
            self._places = self._draw_by_priority(self.priorities, number)
        else:
            self._places = self.replay.pick(settings.batch, settings.horizon, int(rng.integers(2**31)))
        if settings.td_lambda < 1:
            self._horizons = np.minimum(rng.geometric(1 - settings.td_lambda, settings.batch), settings.horizon)
        self.replay.gather(self.batch, self._places, self._horizons, settings.gamma)

    def update(self, number: int) -> None:
        """Learn from `batch`. Updates are numbered from 1."""
        settings = self._schedule
        share, target = settings.rate_share(number), self.critic_gradient()
        if self.priorities:
            self.priorities.rate(self._places, np.abs(self._critic_pass.output - target).mean((0, 1)))
        self.critic_adam.step(settings.critic_rate * share, number)
        self._move_targets()
        if number % settings.actor_interval == 0:
            self.actor_gradient()
            self._step_actor(share, number // settings.actor_interval)

    def critic_gradient(self) -> Array:
        """Of the mean loss of Q − y, where y = reward + discount × the later state's value. Returns y."""
        target = self.batch.rewards + self.batch.discounts * self._later_value()
        self._regress(self._critic_pass, target)
        return target

    @abstractmethod
    def actor_gradient(self) -> None: ...

    @abstractmethod
    def _later_value(self) -> Array: ...

    @abstractmethod
    def _move_targets(self) -> None: ...

    def _step_actor(self, share: float, number: int) -> None:
        self.actor_adam.step(self._schedule.actor_rate * share, number)

    def _action_gradient(self, actions: Array) -> Array:
        """Of −mean min Q, for these actions in place of the batch's."""
        self._actions[:] = actions
        values = self._critic_pass.forward()
        np.multiply(values == values.min(0), F(-1 / self._schedule.batch), out=self._critic_pass.output_gradient)
        return self._critic_pass.input_gradient(self._widths.observations)
