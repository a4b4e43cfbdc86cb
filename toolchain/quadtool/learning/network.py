"""Small networks with a hand-written backward pass: at this size, autograd's bookkeeping outweighs the sums.

Batches are columns: an input is (feature, batch), and an output (member, feature, batch). An ensemble's parameters
share one flat tensor, so that Adam and the target update each take one call however many layers there are.

Only the networks are on the device. What goes in and comes out is NumPy, whose calls cost less than torch's.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

from quadtool.learning.activation import FusedSilu, Silu
from quadtool_bridge.autonomy.lanes import Array


def on_host(tensor: Tensor) -> bool:
    """Whether NumPy and Numba can work on its memory."""
    return tensor.is_cpu


class Network:
    """`members` perceptrons of the same shape, with SiLU between their layers."""

    def __init__(self, sizes: Sequence[int], members: int, device: torch.device | str) -> None:
        self.sizes, self.members = sizes, members
        self.parameters = torch.zeros(members * sum((n + 1) * m for n, m in pairwise(sizes)), device=device)
        self.gradient = torch.zeros_like(self.parameters)
        self.layers, self.layer_gradients = self._layers_in(self.parameters), self._layers_in(self.gradient)

    def randomise(self, rng: np.random.Generator, last_gain: float) -> None:
        for weight, _ in self.layers:
            weight.copy_(torch.from_numpy(rng.normal(0, 1 / math.sqrt(weight.shape[2]), tuple(weight.shape))))
        self.layers[-1][0].mul_(last_gain)

    def twin(self) -> "Network":
        """A copy, to serve as a target network."""
        twin = Network(self.sizes, self.members, self.parameters.device)
        twin.parameters.copy_(self.parameters)
        return twin

    def _layers_in(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        shapes = [(self.members, m, width) for n, m in pairwise(self.sizes) for width in (n, 1)]
        views = [part.view(shape) for part, shape in zip(flat.split(list(map(math.prod, shapes))), shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))


class _Mirror:
    """An array, and a tensor of it beside another. On a CPU they are the same memory."""

    def __init__(self, array: Array, beside: Tensor) -> None:
        self.array, self._host, self._apart = array, torch.from_numpy(array), not on_host(beside)
        self.tensor = self._host.to(beside.device, copy=self._apart)

    def upload(self) -> None:
        if self._apart:
            self.tensor.copy_(self._host)

    def download(self) -> Array:
        if self._apart:
            self._host.copy_(self.tensor)
        return self.array


class Pass:
    """The buffers for running a network, forward and backward, on one input array that the caller refills."""

    def __init__(self, network: Network, inputs: Array) -> None:
        self._network, own = network, network.parameters
        *hidden, last = ((network.members, size, inputs.shape[1]) for size in network.sizes[1:])
        self.output, self.output_gradient = np.zeros((2, *last), np.float32)
        self._in, self._out, self._back = (_Mirror(each, own) for each in (inputs, self.output, self.output_gradient))
        self._values = [self._in.tensor.expand(network.members, -1, -1), *map(own.new_empty, hidden)]
        self._errors = [*map(own.new_empty, hidden), self._back.tensor]
        self._rows = [tensor.mT for tensor in self._values]
        self._transposed = [weight.mT for weight, _ in network.layers]
        silu = FusedSilu if on_host(own) else Silu
        self._activations = [
            silu(self._values[k + 1], self._errors[k], network.layers[k][1], network.layer_gradients[k][1])
            for k in range(len(hidden))
        ]

    def forward(self) -> Array:
        self._in.upload()
        for k, activation in enumerate(self._activations):
            torch.bmm(self._network.layers[k][0], self._values[k], out=self._values[k + 1])
            activation.forward()
        weight, bias = self._network.layers[-1]
        torch.baddbmm(bias, weight, self._values[-1], out=self._out.tensor)
        return self._out.download()

    def backward(self) -> None:
        """From `output_gradient` to the network's `gradient`."""
        self._propagate()
        for error, rows, (weight, _) in zip(self._errors, self._rows, self._network.layer_gradients, strict=True):
            torch.bmm(error, rows, out=weight)
        torch.sum(self._errors[-1], 2, keepdim=True, out=self._network.layer_gradients[-1][1])

    def input_gradient(self, first_row: int) -> Array:
        """From `output_gradient` to that of the inputs from `first_row` on, over all members. It spoils `gradient`."""
        self._propagate()
        return torch.bmm(self._transposed[0][:, first_row:], self._errors[0]).cpu().numpy().sum(0)

    def _propagate(self) -> None:
        self._back.upload()
        for k in range(len(self._activations), 0, -1):
            torch.bmm(self._transposed[k], self._errors[k], out=self._errors[k - 1])
            self._activations[k - 1].backward()
