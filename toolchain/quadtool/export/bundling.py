"""Turning a run into a bundle. Each graph flies its gate itself, in onnxruntime."""

from pathlib import Path

import numpy as np

from quadtool.console import say
from quadtool.evaluation.controller_gate import controller_gate
from quadtool.evaluation.course import Entrant
from quadtool.evaluation.planner_gate import planner_gate
from quadtool.export.graphs import CHANNELS_OF, to_onnx
from quadtool.learning.actor import FrozenActor
from quadtool.training.run import Run
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.bundle import (
    MANIFEST,
    PRECISIONS,
    Graph,
    Manifest,
    OnnxPolicy,
    PolicyEntry,
    Precision,
    Role,
    graph_name,
    sha256,
)
from quadtool_bridge.files import replacing, write_json
from quadtool_bridge.gate import Check, Gate

Graphs = dict[tuple[Role, Precision], bytes]

TORCH_TOLERANCE = 1e-5
HOVER_TOLERANCE = 0.005  # m that int8 may add
SUCCESS_TOLERANCE = 0.01  # that int8 may lose
SPREADS = 0.0, 0.01, 0.3, 1.0, 3.0, 1000.0  # of the scaled inputs: from equilibrium to far past the clipping


def build_bundle(run: Run) -> tuple[Manifest, Graphs]:
    record, airframe, variant = run.record, run.record.airframe, run.record.variant
    actors = {role: run.policy(role) for role in CHANNELS_OF[variant.recipe] if role in run.gates}
    graphs = {
        (role, kind): to_onnx(actor, kind, role, variant.recipe)
        for role, actor in actors.items()
        for kind in PRECISIONS
    }
    policies = {key: OnnxPolicy(graph) for key, graph in graphs.items()}

    def flown(role: Role, kind: Precision) -> Gate:
        say(f"Flying the {kind} {role}'s gate")
        if role == "controller":
            return controller_gate(policies[role, kind], airframe, record.seed, variant)
        entrant = Entrant(airframe, record.sensor, graphs["controller", kind], graphs[role, kind], variant=variant)
        return planner_gate(entrant, record.seed)

    entries = {}
    for role, actor in actors.items():
        gates = {kind: flown(role, kind) for kind in PRECISIONS}
        extras = {"fp32": _beside_torch(actor, policies[role, "fp32"]), "int8": _beside_fp32(role, gates)}
        references = probe_inputs(actor, 1)
        described = {
            kind: Graph(
                sha256=sha256(graphs[role, kind]),
                reference_outputs=policies[role, kind](references).tolist(),
                gate=Gate(checks=[*gates[kind].checks, extras[kind]]),
            )
            for kind in PRECISIONS
        }
        inputs, outputs = CHANNELS_OF[variant.recipe][role]
        entries[role] = PolicyEntry(
            inputs=inputs, outputs=outputs, reference_inputs=references.tolist(), graphs=described
        )
    manifest = Manifest(
        seed=record.seed,
        airframe=airframe.model_dump(mode="json"),
        sensor=record.sensor,
        control_model=airframe.control_model,
        thrust_curve=airframe.rotors.curve,
        envelope=airframe.envelope,
        policies=entries,
    )
    return manifest.sealed(), graphs


def write_bundle(folder: Path, manifest: Manifest, graphs: Graphs) -> None:
    """The manifest goes last: without it, a folder is not a bundle."""
    for (role, kind), graph in graphs.items():
        with replacing(folder / graph_name(role, kind)) as file:
            file.write(graph)
    write_json(folder / MANIFEST, manifest)


def probe_inputs(actor: FrozenActor, rows_for_each_spread: int) -> Array:
    spreads = np.repeat(SPREADS, rows_for_each_spread)[:, None]
    scaled = spreads * np.random.default_rng(0).normal(size=(len(spreads), len(actor.scale)))
    return (scaled / np.where(actor.scale == 0, 1, actor.scale)).astype(np.float32)  # a scale of 0 hides a feature


def _beside_torch(actor: FrozenActor, policy: OnnxPolicy) -> Check:
    inputs = probe_inputs(actor, 500)
    return Check(
        name="difference_from_torch", value=np.abs(policy(inputs) - actor(inputs)).max(), limit=TORCH_TOLERANCE
    )


def _beside_fp32(role: Role, gates: dict[Precision, Gate]) -> Check:
    if role == "controller":
        added = gates["int8"]["hover_error"] - gates["fp32"]["hover_error"]
        return Check(name="hover_error_over_fp32", value=added, limit=HOVER_TOLERANCE, unit="m")
    lost = gates["fp32"]["success_rate"] - gates["int8"]["success_rate"]
    return Check(name="success_rate_under_fp32", value=round(lost, 9), limit=SUCCESS_TOLERANCE)
