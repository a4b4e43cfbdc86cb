"""A hidden layer's bias and SiLU, forward and backward. Tensors are (member, unit, batch)."""

import math

import numpy as np
import torch
from torch import Tensor

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.scene import real_of
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, Real, clip
from quadtool_bridge.jit import inline, kernel

SATURATION = F(30)  # of the logistic function; farther out its products would be denormal, and slow


@inline
def _exp(x: Real) -> Real:
    """To a few parts in ten million, as a power of two times a polynomial, since the library's does not vectorise."""
    power = x * F(1 / math.log(2))
    whole = np.floor(power + HALF)
    f = power - whole
    series = F(0.05550713) + f * (F(0.009675541) + f * F(0.001327647))
    series = F(1.00000007) + f * (F(0.69314697) + f * (F(0.24022120) + f * series))
    return series * real_of(np.int32(whole + F(127)) << np.int32(23))


@kernel
def _forward(values: Array, biases: Array, slopes: Array) -> None:
    for unit in range(len(values)):
        bias = biases[unit]
        for column in range(values.shape[1]):
            x = values[unit, column] + bias
            share = ONE / (ONE + _exp(clip(-x, -SATURATION, SATURATION)))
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
