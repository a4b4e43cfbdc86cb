"""Small networks with a hand-written backward pass: at this size, autograd's bookkeeping outweighs the sums.

Batches are columns: an input is (feature, batch), and an output (member, feature, batch). An ensemble's parameters
share one flat tensor, so that Adam and the target update each take one call however many layers there are.

Only the networks are on the device. What goes in and comes out is NumPy, whose calls cost less than torch's.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor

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


class Pass(ABC):
    """The buffers for running a network, forward and backward, on one input array that the caller refills."""

    def __init__(self, network: Network, inputs: Array) -> None:
        self._network = network
        shape = network.members, network.sizes[-1], inputs.shape[1]
        self.output, self.output_gradient = np.zeros((2, *shape), np.float32)

    @abstractmethod
    def forward(self) -> Array: ...

    @abstractmethod
    def backward(self) -> None:
        """From `output_gradient` to the network's `gradient`."""

    @abstractmethod
    def input_gradient(self, first_row: int) -> Array:
        """From `output_gradient` to that of the inputs from `first_row` on, over all members."""
