from argparse import Namespace
from typing import Any

from quadtool.console import gate_report, gate_summary, say
from quadtool.export.bundling import build_bundle, write_bundle
from quadtool.training.run import Run
from quadtool.workspace import BUNDLES, claim_folder, latest, new_folder, note_latest
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError


def run(options: Namespace) -> Result:
    folder = options.run or latest().run
    if not folder:
        raise InputError("nothing has been trained here: run `quadtool train`, or name a run")
    run = Run.open(folder)
    if run.unfinished:
        raise InputError(f"{folder} has not finished training: resume it with `{run.resume_command}`")
    if "controller" not in run.gates:
        raise InputError(f"{folder} holds one of the KPPO paper's tasks, and no policy that PX4 can fly")
    if options.out:
        claim_folder(options.out)
    say(f"Exporting {folder}" if options.run else f"Taking the last run, {folder}")
    manifest, graphs = build_bundle(run)
    out = options.out or new_folder(BUNDLES, run.record.airframe.name)
    write_bundle(out, manifest, graphs)
    note_latest(folder, out)

    gates = {
        (role, kind): graph.gate for role, entry in manifest.policies.items() for kind, graph in entry.graphs.items()
    }
    passed = all(gate.passed for gate in gates.values()) and run.record.variant.recipe == "fast"
    lines = [gate_report(f"{kind} {role}", gate) for (role, kind), gate in gates.items()]
    lines.append(f"Wrote {out}. " + ("Next: quadtool sitl" if passed else "It will refuse to fly."))
    summary: dict[str, Any] = {"run": str(folder), "bundle": str(out), "passed": passed}
    for (role, kind), gate in gates.items():
        summary.setdefault(role, {})[kind] = gate_summary(gate)
    return Result(passed, "\n".join(lines), summary)
