"""The Adam optimiser, on one flat tensor of parameters."""

import math

import torch
from torch import Tensor
from torch.optim.adam import adam

from quadtool.learning import network
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.jit import lean_kernel

EPSILON = 1e-8


@lean_kernel
def _step(parameters: Array, gradient: Array, mean: Array, square: Array, settings: tuple[float, ...]) -> None:
    first, second, rate, correction = F(settings[0]), F(settings[1]), F(settings[2]), F(settings[3])
    for k in range(len(parameters)):
        slope = gradient[k]
        new_mean, new_square = slope + first * (mean[k] - slope), slope**2 + second * (square[k] - slope**2)
        mean[k], square[k] = new_mean, new_square
        parameters[k] -= rate * new_mean / (math.sqrt(new_square) * correction + F(EPSILON))


class Adam:
    """On a CPU it is one sweep of memory, where torch's own makes several."""

    def __init__(self, parameters: Tensor, gradient: Tensor, betas: tuple[float, float]) -> None:
        self.mean, self.square = torch.zeros_like(parameters), torch.zeros_like(parameters)
        self._betas, self._tensors = betas, (parameters, gradient, self.mean, self.square)
        self._arrays = tuple(tensor.view(-1).numpy() for tensor in self._tensors if network.on_host(tensor))

    def step(self, rate: float, number: int) -> None:
        """Take step `number`, counted from 1."""
        first, second = self._betas
        if self._arrays:
            _step(*self._arrays, (first, second, rate / (1 - first**number), (1 - second**number) ** -0.5))
            return
        parameters, gradients, means, squares = ([tensor] for tensor in self._tensors)
        plain = {"amsgrad": False, "maximize": False, "weight_decay": 0, "eps": EPSILON, "foreach": False}
        taken = [torch.tensor(number - 1.0)]
        adam(parameters, gradients, means, squares, [], taken, beta1=first, beta2=second, lr=rate, **plain)  # type: ignore[arg-type]
