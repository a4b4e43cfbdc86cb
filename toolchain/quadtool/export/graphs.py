"""A frozen actor as an ONNX graph, with its input scaling and clipping inside."""

import json

import numpy as np
import torch
from onnx import NodeProto, TensorProto, checker, helper, numpy_helper

from quadtool.learning.actor import FrozenActor
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.bundle import CHANNELS, INPUT, OUTPUT, Channel, Precision, Role
from quadtool_sim.paper import law, planner
from quadtool_sim.variant import Recipe

OPSET, IR_VERSION = 17, 8  # old enough for the onnxruntime that JetPack's Python 3.10 gets
CHANNELS_OF: dict[Recipe, dict[Role, tuple[tuple[Channel, ...], tuple[Channel, ...]]]] = {
    "fast": CHANNELS,
    "paper": {"controller": (law.FEATURES, law.ACTIONS), "planner": (planner.FEATURES, planner.ACTIONS)},
}


class _Builder:
    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, kind: str, *inputs: str | Array | float, name: str = "", **attributes: int) -> str:
        """Append a node and return its output. An input is another node's output, or a constant."""
        name = name or f"{kind.lower()}_{len(self.nodes)}"
        names = [x if isinstance(x, str) else self._constant(x) for x in inputs]
        self.nodes.append(helper.make_node(kind, names, [name], **attributes))  # type: ignore[arg-type]
        return name

    def _constant(self, value: Array | float) -> str:
        array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
        self.constants.append(numpy_helper.from_array(array, f"constant_{len(self.constants)}"))
        return self.constants[-1].name


def _quantised(weight: Array) -> tuple[Array, Array]:
    """Symmetric int8, with a step of its own for each output."""
    steps = np.maximum(np.abs(weight).max(axis=1) / np.float32(127), np.finfo(np.float32).tiny)
    return np.rint(weight / steps[:, None]).astype(np.int8), steps


def to_onnx(
    actor: FrozenActor, precision: Precision = "fp32", role: Role | None = None, recipe: Recipe = "fast"
) -> bytes:
    """int8 quantises the weights only: rounded activations would leave a dead band around the target.

    Given its role, a graph names its inputs and outputs.
    """
    graph, layers = _Builder(), []
    x = graph.add("Mul", INPUT, actor.scale.numpy())
    x = graph.add("Min", graph.add("Max", x, actor.low.numpy()), actor.high.numpy())
    for depth, (weight, bias) in enumerate(actor.layers):
        stored: str | Array = weight.numpy()
        if precision == "int8":
            whole, steps = _quantised(weight.numpy())
            stored, weight = (
                graph.add("DequantizeLinear", whole, steps, axis=0),
                torch.from_numpy(whole * steps[:, None]),
            )
        if depth:
            x = graph.add("Mul", x, graph.add("Sigmoid", x))
        x = graph.add("Gemm", x, stored, bias.numpy(), transB=1)
        layers.append((weight, bias))
    if actor.centred:  # on these very weights, so that rounding them adds no steady error
        x = graph.add("Sub", x, FrozenActor(actor.scale, layers, centred=True).centre.numpy())
    graph.add("Clip", graph.add("Tanh", x), -1.0, 1.0, name=OUTPUT)  # a runtime's tanh may overshoot by a bit

    widths = {INPUT: len(actor.scale), OUTPUT: len(layers[-1][1])}
    inputs, outputs = ([helper.make_tensor_value_info(n, TensorProto.FLOAT, ["batch", w])] for n, w in widths.items())
    model = helper.make_model(
        helper.make_graph(graph.nodes, role or "policy", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        ir_version=IR_VERSION,
        producer_name="quadtool",
    )
    if role:
        helper.set_model_props(model, dict(zip(widths, map(json.dumps, CHANNELS_OF[recipe][role]), strict=True)))
    checker.check_model(model)
    return model.SerializeToString()
