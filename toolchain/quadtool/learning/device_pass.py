"""A pass by torch's own operators, for a GPU."""

import torch
from torch import Tensor

from quadtool.learning.network import Network, Pass
from quadtool_bridge.autonomy.lanes import Array


class _Mirror:
    """An array, and a tensor of it beside another."""

    def __init__(self, array: Array, beside: Tensor) -> None:
        self._host = torch.from_numpy(array)
        self.tensor = self._host.to(beside.device, copy=True)

    def upload(self) -> None:
        self.tensor.copy_(self._host)

    def download(self) -> None:
        self._host.copy_(self.tensor)


class DevicePass(Pass):
    def __init__(self, network: Network, inputs: Array) -> None:
        super().__init__(network, inputs)
        own, hidden = network.parameters, [(network.members, size, inputs.shape[1]) for size in network.sizes[1:-1]]
        self._in, self._out, self._back = (_Mirror(each, own) for each in (inputs, self.output, self.output_gradient))
        self._values = [self._in.tensor.expand(network.members, -1, -1), *map(own.new_empty, hidden)]
        self._sums = [*map(own.new_empty, hidden), self._out.tensor]
        self._errors = [*map(own.new_empty, hidden), self._back.tensor]

    def forward(self) -> Array:
        self._in.upload()
        for k, (weight, bias) in enumerate(self._network.layers):
            if k:
                torch.ops.aten.silu.out(self._sums[k - 1], out=self._values[k])
            torch.baddbmm(bias, weight, self._values[k], out=self._sums[k])
        self._out.download()
        return self.output

    def backward(self) -> None:
        self._propagate()
        for error, values, (weight, bias) in zip(
            self._errors, self._values, self._network.layer_gradients, strict=True
        ):
            torch.bmm(error, values.mT, out=weight)
            torch.sum(error, 2, keepdim=True, out=bias)

    def input_gradient(self, first_row: int) -> Array:
        self._propagate()
        return torch.bmm(self._network.layers[0][0].mT[:, first_row:], self._errors[0]).cpu().numpy().sum(0)

    def _propagate(self) -> None:
        self._back.upload()
        for k in range(len(self._errors) - 1, 0, -1):
            earlier = torch.bmm(self._network.layers[k][0].mT, self._errors[k], out=self._errors[k - 1])
            torch.ops.aten.silu_backward.grad_input(earlier, self._sums[k - 1], grad_input=earlier)
