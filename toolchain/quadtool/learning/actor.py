"""The policy, while it learns and once it is frozen."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import linear, silu

from quadtool.learning.arrays import load_arrays, save_arrays
from quadtool.learning.network import Network
from quadtool.learning.passes import pass_of
from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.tasks.task import INPUT_LIMIT


def noise_like(array: Array, rng: np.random.Generator) -> Array:
    return rng.standard_normal(array.shape, np.float32)


class Actor:
    """Runs an actor network on a batch of features. Its first `actions` outputs are the means, before tanh.

    A centred actor has its mean at all-zero features subtracted, so a vehicle on its target gets exactly no command.
    """

    def __init__(self, network: Network, actions: int, batch: int, centred: bool, learns: bool = True) -> None:
        inputs = np.zeros((network.sizes[0], batch + centred), np.float32)
        self._pass, self._centred = pass_of(network, inputs, learns), centred
        self._features = inputs[:, :batch]
        both = self._pass.output[0], self._pass.output_gradient[0]
        self._mean, self._mean_gradient = (t[:actions, :batch] for t in both)
        self._centre, self._centre_gradient = (t[:actions, batch:] for t in both)

    def means(self, observations: Array) -> Array:
        """For columns that begin with the features."""
        self._features[:] = observations[: len(self._features)]
        self._pass.forward()
        return self._mean - self._centre if self._centred else self._mean.copy()

    def backward(self, mean_gradient: Array) -> None:
        """Set the network's gradient."""
        self._mean_gradient[:] = mean_gradient
        if self._centred:
            self._centre_gradient[:] = -mean_gradient.sum(1, keepdims=True)
        self._pass.backward()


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
