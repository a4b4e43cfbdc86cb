"""SAC's policy: a squashed Gaussian, whose network also gives the spread. Gradients go back through the draw."""

import math

import numpy as np

from quadtool.learning.actor import Actor, noise_like
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import HALF, ONE, TWO, F, Real
from quadtool_bridge.jit import inline, lean_kernel
from quadtool_sim.series import exponential, logarithm, tanh

LOG_STD_MIDDLE, LOG_STD_SPAN = -2.0, 2.5


@inline
def _slope(action: Real) -> Real:
    return F(1 + 1e-6) - action * action


@lean_kernel
def _draw(output: Array, means: Array, noise: Array, shares: Array, log_probability: Array) -> None:
    """Turns the `means` into actions, and the `noise` into how far it moved them."""
    for k in range(len(means)):
        raw, actions, spread, share = output[0, len(means) + k], means[k], noise[k], shares[k]
        for n in range(len(actions)):
            share[n] = tanh(raw[n])
        for n in range(len(actions)):
            log_std = F(LOG_STD_MIDDLE) + F(LOG_STD_SPAN) * share[n]
            log_probability[n] -= F(0.5 * math.log(2 * math.pi)) + log_std + HALF * spread[n] * spread[n]
            spread[n] *= exponential(log_std)
        for n in range(len(actions)):
            actions[n] = tanh(actions[n] + spread[n])
        for n in range(len(actions)):
            log_probability[n] -= logarithm(_slope(actions[n]))


@lean_kernel
def _undraw(
    gradient: Array, weight: float, actions: Array, spreads: Array, shares: Array, output_gradient: Array
) -> None:
    """Turns the `gradient` of the actions into that of the means."""
    for k in range(len(actions)):
        for n in range(actions.shape[1]):
            gradient[k, n] = slope = gradient[k, n] * _slope(actions[k, n]) + TWO * F(weight) * actions[k, n]
            bend = F(LOG_STD_SPAN) * (ONE - shares[k, n] * shares[k, n])
            output_gradient[0, len(actions) + k, n] = (slope * spreads[k, n] - F(weight)) * bend


class Sampler(Actor):
    log_probability: Array  # of the last draw

    def draw(self, observations: Array, rng: np.random.Generator) -> Array:
        actions = self.means(observations)
        self._drawn = actions, noise_like(actions, rng), np.empty_like(actions)
        self.log_probability = np.zeros(actions.shape[1], np.float32)
        _draw(self._pass.output, *self._drawn, self.log_probability)
        return actions

    def backward_through_draw(self, action_gradient: Array, weight: float) -> None:
        """Set the network's gradient for the loss `action_gradient · actions + weight × Σ log_probability`."""
        _undraw(action_gradient, weight, *self._drawn, self._pass.output_gradient)
        self.backward(action_gradient)
