"""Runs and bundles."""

from functools import partial
from pathlib import Path
from typing import Any

from quadtool.inspection.description import Description
from quadtool.inspection.vehicles import airframe_facts, airframe_lines, draw_airframe, sensor_lines
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.gate import Gate
from quadtool_sim.airframe import Airframe, airframe_of


def describe_bundle(path: Path) -> Description:
    manifest = (bundle := Bundle.load(path)).manifest
    gates: dict[str, Gate | None] = {
        f"{role} ({precision})": graph.gate
        for role, entry in manifest.policies.items()
        for precision, graph in entry.graphs.items()
    }
    return _described("bundle", airframe_of(bundle), manifest.sensor, manifest.seed, gates)


def describe_run(path: Path) -> Description:
    from quadtool.training.run import Run  # it imports torch

    record = Run.open(path).record
    gates: dict[str, Gate | None] = {role: stage.gate for role, stage in record.stages.items()}
    return _described("run", record.airframe, record.sensor, record.seed, gates)


def _described(kind: str, airframe: Airframe, sensor: Sensor, seed: int, gates: dict[str, Gate | None]) -> Description:
    lines = [f"airframe {airframe_lines(airframe)[0]}", f"sensor {sensor_lines(sensor)[0]}", f"seed {seed}"]
    lines += [f"{name}: {_verdict(gate)}" for name, gate in gates.items()]
    verdicts = {name: gate and gate.passed for name, gate in gates.items()}
    facts: dict[str, Any] = {"airframe": airframe.name, "sensor": sensor.name, "seed": seed, "policies": verdicts}
    facts |= airframe_facts(airframe) | {"passed": bool(verdicts) and all(verdicts.values())}
    return Description(kind, kind, lines, facts, partial(draw_airframe, airframe))


def _verdict(gate: Gate | None) -> str:
    if gate is None:
        return "not yet trained"
    return "passed its gate" if gate.passed else f"FAILED its gate ({gate.failures})"
