"""The policy, while it learns and once it is frozen."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, silu

from quadtool.learning.arrays import load_arrays, save_arrays
from quadtool.learning.network import Network, Pass
from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.tasks.task import INPUT_LIMIT

LOG_STD_MIDDLE, LOG_STD_SPAN = -2.0, 2.5


class Actor:
    """Runs an actor network on a batch of features. Its first `actions` outputs are the means, before tanh.

    A centred actor has its mean at all-zero features subtracted, so a vehicle on its target gets exactly no command.
    """

    def __init__(self, network: Network, actions: int, batch: int, centred: bool) -> None:
        inputs = network.parameters.new_zeros(network.sizes[0], batch + centred)
        self._pass, self._centred = Pass(network, inputs), centred
        self.features = inputs[:, :batch]
        both = self._pass.output[0], self._pass.output_gradient.zero_()[0]
        self._mean, self.mean_gradient = (t[:actions, :batch] for t in both)
        self._rest, self._rest_gradient = (t[actions:, :batch] for t in both)
        self._centre, self._centre_gradient = (t[:actions, batch:] for t in both)

    def means(self) -> Tensor:
        self._pass.forward()
        return self._mean - self._centre if self._centred else self._mean.clone()

    def backward(self) -> None:
        """From `mean_gradient` to the network's gradient."""
        if self._centred:
            torch.sum(self.mean_gradient, 1, keepdim=True, out=self._centre_gradient).neg_()
        self._pass.backward()


class Sampler(Actor):
    """A squashed Gaussian, whose network also gives the spread. Gradients go back through the draw."""

    def draw(self, generator: torch.Generator) -> Tensor:
        self._pass.forward()
        self._noise = torch.randn(self._mean.shape, generator=generator, device=self._mean.device)
        self._std_share = self._rest.tanh()
        self._spread = self._std_share.mul(LOG_STD_SPAN).add_(LOG_STD_MIDDLE).exp_().mul_(self._noise)
        unsquashed = self._mean + self._spread
        self._actions = (unsquashed.sub_(self._centre) if self._centred else unsquashed).tanh_()
        return self._actions

    def log_probability(self) -> Tensor:
        self._slope = self._actions.square().neg_().add_(1 + 1e-6)
        terms = (
            self._slope.log().add_(self._std_share, alpha=LOG_STD_SPAN).addcmul_(self._noise, self._noise, value=0.5)
        )
        return terms.sum(0).neg_().add_(-len(terms) * (0.5 * math.log(2 * math.pi) + LOG_STD_MIDDLE))

    def backward_through_draw(self, action_gradient: Tensor, weight: float) -> None:
        """Set the network's gradient for the loss `action_gradient · actions + weight × Σ log_probability`."""
        torch.add(action_gradient.mul_(self._slope), self._actions, alpha=2 * weight, out=self.mean_gradient)
        std_slope = self._std_share.square().sub_(1).mul_(-LOG_STD_SPAN)
        torch.mul((self.mean_gradient * self._spread).sub_(weight), std_slope, out=self._rest_gradient)
        self.backward()


@dataclass
class FrozenActor:
    """The deterministic policy: what the gates fly, what a run stores, and what export turns into ONNX."""

    scale: Tensor
    layers: list[tuple[Tensor, Tensor]]
    centred: bool
    shares_from: int | None = None  # the features from here on are from 0 to 1, and are clipped to that

    def __post_init__(self) -> None:
        self.low, self.high = (torch.full_like(self.scale, limit) for limit in (-INPUT_LIMIT, INPUT_LIMIT))
        if self.shares_from is not None:
            self.low[self.shares_from :], self.high[self.shares_from :] = 0, self.scale[self.shares_from :]
        self.centre = self._mean(torch.zeros(1, len(self.scale))) * self.centred

    @classmethod
    def of(cls, network: Network, actions: int, scale: Array, centred: bool) -> "FrozenActor":
        layers = [(weight[0].cpu().clone(), bias[0, :, 0].cpu().clone()) for weight, bias in network.layers]
        weight, bias = layers.pop()
        return cls(torch.from_numpy(scale), [*layers, (weight[:actions], bias[:actions])], centred)

    def __call__(self, features: Array) -> Array:
        scaled = (torch.from_numpy(features) * self.scale).clamp_(self.low, self.high)
        return self._mean(scaled).sub_(self.centre).tanh_().numpy()

    def _mean(self, x: Tensor) -> Tensor:
        for weight, bias in self.layers[:-1]:
            x = silu(linear(x, weight, bias), inplace=True)
        return linear(x, *self.layers[-1])

    def save(self, path: Path) -> None:
        save_arrays(
            path, [np.array(self.centred), self.scale.numpy(), *(t.numpy() for layer in self.layers for t in layer)]
        )

    @classmethod
    def load(cls, path: Path, shares_from: int | None = None) -> "FrozenActor":
        centred, scale, *tensors = map(torch.from_numpy, load_arrays(path))
        return cls(scale, list(zip(tensors[::2], tensors[1::2], strict=True)), bool(centred), shares_from)
