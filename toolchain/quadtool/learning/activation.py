"""A hidden layer's bias and SiLU, forward and backward. Tensors are (member, unit, batch)."""

import numpy as np
import torch
from torch import Tensor

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.series import exponential
from quadtool_bridge.autonomy.vectors import ONE, ZERO, F, clip
from quadtool_bridge.jit import kernel

SATURATION = F(30)  # of the logistic function; farther out its products would be denormal, and slow


@kernel
def _forward(values: Array, biases: Array, slopes: Array) -> None:
    for unit in range(len(values)):
        bias = biases[unit]
        for column in range(values.shape[1]):
            x = values[unit, column] + bias
            share = ONE / (ONE + exponential(clip(-x, -SATURATION, SATURATION)))
            values[unit, column], slopes[unit, column] = x * share, share + x * share * (ONE - share)


@kernel
def _backward(errors: Array, slopes: Array, bias_gradient: Array) -> None:
    for unit in range(len(errors)):
        total = ZERO
        for column in range(errors.shape[1]):
            error = errors[unit, column] * slopes[unit, column]
            errors[unit, column], total = error, total + error
        bias_gradient[unit] = total


class Silu:
    """Works in place, by torch's own operators."""

    def __init__(self, values: Tensor, errors: Tensor, bias: Tensor, bias_gradient: Tensor) -> None:
        self._values, self._errors, self._bias, self._bias_gradient = values, errors, bias, bias_gradient
        self._kept = torch.empty_like(values)

    def forward(self) -> None:
        torch.ops.aten.silu.out(torch.add(self._values, self._bias, out=self._kept), out=self._values)

    def backward(self) -> None:
        torch.ops.aten.silu_backward.grad_input(self._errors, self._kept, grad_input=self._errors)
        torch.sum(self._errors, 2, keepdim=True, out=self._bias_gradient)


class FusedSilu:
    """The same on a CPU, with one sweep of memory each way."""

    def __init__(self, values: Tensor, errors: Tensor, bias: Tensor, bias_gradient: Tensor) -> None:
        self._values, self._errors = (tensor.flatten(0, 1).numpy() for tensor in (values, errors))
        self._bias, self._bias_gradient = (tensor.view(-1).numpy() for tensor in (bias, bias_gradient))
        self._slopes = np.empty_like(self._values)

    def forward(self) -> None:
        _forward(self._values, self._bias, self._slopes)

    def backward(self) -> None:
        _backward(self._errors, self._slopes, self._bias_gradient)
