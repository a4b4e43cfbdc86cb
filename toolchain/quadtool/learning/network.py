"""Small networks with a hand-written backward pass: at this size, autograd's bookkeeping outweighs the sums.

Batches are columns: an input is (member, feature, batch). An ensemble's parameters share one flat tensor, so that Adam
and the target update take a few calls however many layers there are.
"""

import math
from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor

_silu = torch.ops.aten.silu.out
_silu_backward = torch.ops.aten.silu_backward.grad_input


class Network:
    """`members` perceptrons of the same shape, with SiLU between their layers, on the generator's device."""

    def __init__(self, sizes: Sequence[int], members: int, generator: torch.Generator, last_gain: float = 1.0) -> None:
        self.sizes, self.members = sizes, members
        self.parameters = torch.zeros(members * sum((n + 1) * m for n, m in pairwise(sizes)), device=generator.device)
        self.gradient = torch.zeros_like(self.parameters)
        self.layers, self.layer_gradients = self._layers_in(self.parameters), self._layers_in(self.gradient)
        for weight, _ in self.layers:
            weight.normal_(0, 1 / math.sqrt(weight.shape[2]), generator=generator)
        self.layers[-1][0].mul_(last_gain)

    def twin(self, generator: torch.Generator) -> "Network":
        """A copy, to serve as a target network."""
        twin = Network(self.sizes, self.members, generator)
        twin.parameters.copy_(self.parameters)
        return twin

    def _layers_in(self, flat: Tensor) -> list[tuple[Tensor, Tensor]]:
        shapes = [(self.members, m, width) for n, m in pairwise(self.sizes) for width in (n, 1)]
        views = [part.view(shape) for part, shape in zip(flat.split(list(map(math.prod, shapes))), shapes, strict=True)]
        return list(zip(views[::2], views[1::2], strict=True))


class Pass:
    """The buffers for running a network, forward and backward, on one input tensor that the caller refills."""

    def __init__(self, network: Network, inputs: Tensor) -> None:
        self._network = network
        shapes = [(network.members, size, inputs.shape[1]) for size in network.sizes[1:]]
        self._sums = [inputs.new_empty(shape) for shape in shapes]
        self._errors = [inputs.new_empty(shape) for shape in shapes]
        self._inputs = [inputs.expand(network.members, -1, -1), *map(inputs.new_empty, shapes[:-1])]
        self._input_rows = [tensor.mT for tensor in self._inputs]
        self._transposed = [weight.mT for weight, _ in network.layers]
        self.output, self.output_gradient = self._sums[-1], self._errors[-1]

    def forward(self) -> Tensor:
        for k, (weight, bias) in enumerate(self._network.layers):
            if k:
                _silu(self._sums[k - 1], out=self._inputs[k])
            torch.baddbmm(bias, weight, self._inputs[k], out=self._sums[k])
        return self.output

    def backward(self) -> None:
        """From `output_gradient` to the network's `gradient`."""
        self._propagate()
        layers = zip(self._errors, self._input_rows, self._network.layer_gradients, strict=True)
        for error, rows, (weight, bias) in layers:
            torch.bmm(error, rows, out=weight)
            torch.sum(error, 2, keepdim=True, out=bias)

    def input_gradient(self, first_row: int) -> Tensor:
        """From `output_gradient` to the gradient of the inputs from `first_row` on, summed over the members."""
        self._propagate()
        return torch.bmm(self._transposed[0][:, first_row:], self._errors[0]).sum(0)

    def _propagate(self) -> None:
        for k in range(len(self._sums) - 1, 0, -1):
            error = torch.bmm(self._transposed[k], self._errors[k], out=self._errors[k - 1])
            _silu_backward(error, self._sums[k - 1], grad_input=error)


class Adam:
    def __init__(self, parameters: Tensor, betas: tuple[float, float]) -> None:
        self._parameters, self._betas = parameters, betas
        self.mean, self.square = torch.zeros_like(parameters), torch.zeros_like(parameters)

    def step(self, gradient: Tensor, rate: float, number: int) -> None:
        """Take step `number`, counted from 1."""
        first, second = self._betas
        self.mean.lerp_(gradient, 1 - first)
        self.square.lerp_(gradient.square(), 1 - second)
        rate *= math.sqrt(1 - second**number) / (1 - first**number)
        self._parameters.addcdiv_(self.mean, self.square.sqrt().add_(1e-8), value=-rate)
