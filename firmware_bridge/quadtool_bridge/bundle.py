"""A bundle: ONNX graphs and the manifest that says what they are. Nothing in it is used before it is verified."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnxruntime
from pydantic import Field

from quadtool_bridge.autonomy import controller, perception, planner
from quadtool_bridge.autonomy.controller import ControlModel
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_bytes, read_json
from quadtool_bridge.gate import Gate
from quadtool_bridge.schema import Schema

Role = Literal["controller", "planner"]
Precision = Literal["fp32", "int8"]

PRECISIONS: tuple[Precision, ...] = "fp32", "int8"

MANIFEST = "manifest.json"
INPUT, OUTPUT = "features", "actions"
REFERENCE_TOLERANCE = 1e-4  # processors differ in the last bits

Channel = tuple[str, int, str, str]  # name, width, unit, frame
CHANNELS: dict[Role, tuple[tuple[Channel, ...], tuple[Channel, ...]]] = {
    "controller": (controller.FEATURES, controller.ACTIONS),
    "planner": (perception.FEATURES, planner.ACTIONS),
}


class Graph(Schema):
    sha256: str
    reference_outputs: list[list[float]]
    gate: Gate  # what this very graph did in closed loop


class PolicyEntry(Schema):
    inputs: tuple[Channel, ...]
    outputs: tuple[Channel, ...]
    reference_inputs: list[list[float]]
    graphs: dict[Precision, Graph]


class Manifest(Schema):
    version: Literal[2] = 2
    seed: int
    airframe: dict[str, Any]  # the airframe file, for the simulator
    sensor: Sensor
    control_model: ControlModel
    thrust_curve: float = Field(ge=0, le=1)
    envelope: Envelope
    policies: dict[Role, PolicyEntry]
    sha256: str = ""  # of all the rest

    def sealed(self) -> "Manifest":
        written = Manifest.model_validate_json(self.model_dump_json())
        return written.model_copy(update={"sha256": written.digest()})

    def digest(self) -> str:
        """Of the keys that the file has, so that a key added in a later release leaves it unchanged."""
        keys = self.model_dump(mode="json", exclude={"sha256"}, exclude_unset=True)
        return sha256(json.dumps(keys, sort_keys=True).encode())


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def graph_name(role: Role, precision: Precision) -> str:
    return f"{role}.{precision}.onnx"


class OnnxPolicy:
    """Rows of features to rows of actions, on one thread."""

    def __init__(self, graph: bytes) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Turn int8 weights into floats once, when loading, and never quantise the activations.
        options.add_session_config_entry("session.disable_quant_qdq", "1")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])

    def __call__(self, features: Array) -> Array:
        return self._session.run([OUTPUT], {INPUT: features})[0]

    def bound(self, features: Array) -> Callable[[Array], Array]:
        """A quicker policy, for this one array of features. Each call overwrites the actions of the last."""
        actions, binding = self(features), self._session.io_binding()
        binding.bind_input(INPUT, "cpu", 0, np.float32, features.shape, features.ctypes.data)
        binding.bind_output(OUTPUT, "cpu", 0, np.float32, actions.shape, actions.ctypes.data)

        def policy(given: Array) -> Array:
            assert given is features
            self._session.run_with_iobinding(binding)
            return actions

        return policy


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest
    graphs: dict[Role, bytes]  # of one precision

    @classmethod
    def load(cls, path: str | Path, precision: Precision = "fp32") -> "Bundle":
        """Refuses a bundle that was altered, that failed a gate, or that computes something else on this computer."""
        path = Path(path)
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} is not a bundle: it has no {MANIFEST}")
        manifest = read_json(path / MANIFEST, Manifest)
        if manifest.sha256 != manifest.digest():
            raise InputError(f"{path / MANIFEST} was altered after export: its hash does not match")
        graphs = {}
        for role, entry in manifest.policies.items():
            if (entry.inputs, entry.outputs) != CHANNELS[role]:
                raise InputError(
                    f"{path}: the {role}'s inputs and outputs are not the ones that this release computes: "
                    "it is of another release, or of `--recipe paper`, which is not for flight"
                )
            files = {kind: _checked(path / graph_name(role, kind), graph) for kind, graph in entry.graphs.items()}
            if precision not in files:
                raise InputError(f"{path} has no {precision!r} {role}")
            outputs = OnnxPolicy(files[precision])(np.array(entry.reference_inputs, np.float32))
            if not np.abs(outputs - entry.graphs[precision].reference_outputs).max() <= REFERENCE_TOLERANCE:
                raise InputError(f"{path}: the {role} does not reproduce its reference vectors on this computer")
            graphs[role] = files[precision]
        return cls(path, manifest, graphs)

    def graph(self, role: Role) -> bytes:
        if role not in self.graphs:
            raise InputError(f"{self.path} has no {role}: train one with `quadtool train`")
        return self.graphs[role]

    def policy(self, role: Role) -> OnnxPolicy:
        return OnnxPolicy(self.graph(role))


def _checked(file: Path, graph: Graph) -> bytes:
    data = read_bytes(file)
    if sha256(data) != graph.sha256:
        raise InputError(f"{file} was altered after export: its hash does not match")
    if not graph.gate.passed:
        raise InputError(f"{file} is not fit to fly: it failed its gate ({graph.gate.failures})")
    return data
