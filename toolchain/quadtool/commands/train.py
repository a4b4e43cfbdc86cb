import time
from argparse import Namespace
from pathlib import Path

import torch

from quadtool.console import gate_report, gate_summary, say
from quadtool.importing.airframe_file import printable
from quadtool.importing.vehicles import is_vehicle, read_vehicle
from quadtool.training.request import Request, run_for
from quadtool.training.run import exclusively
from quadtool.training.session import train
from quadtool.workspace import note_latest
from quadtool_bridge.autonomy.surfaces import WIDEST_VEHICLE
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.world.lidar import load_sensor


def _airframe(name_or_file: str) -> Airframe:
    if not is_vehicle(name_or_file):
        return load_airframe(name_or_file)
    airframe, notes = read_vehicle(Path(name_or_file))
    say("\n".join(map(printable, notes)))
    return airframe


def _refuse_if_too_wide(airframe: Airframe | None, request: Request) -> None:
    if airframe and airframe.radius > WIDEST_VEHICLE and "planner" in request.roles:
        raise InputError(f"the planner is for a radius of up to {WIDEST_VEHICLE} m: use `quadtool train controller`")


def run(options: Namespace) -> Result:
    began = time.monotonic()
    if options.device == "cuda" and not torch.cuda.is_available():
        raise InputError(f"--device cuda: torch {torch.__version__} finds no CUDA GPU")
    airframe = None if options.airframe is None else _airframe(options.airframe)
    sensor = None if options.sensor is None else load_sensor(options.sensor)
    request = Request(options.policy, airframe, sensor, options.seed, options.budget)
    _refuse_if_too_wide(airframe, request)  # before a folder is made for it
    run = run_for(request, options.out)
    _refuse_if_too_wide(run.record.airframe, request)
    with exclusively(run.folder):
        verb = "Continuing" if run.record.stages else "Starting"
        say(f"{verb} {run.folder}: {run.record.airframe.name}, seed {run.record.seed}")
        request.apply_to(run)
        note_latest(run.folder)
        try:
            for role in request.roles:
                if role in run.unfinished:
                    train(run, role, options.device)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"interrupted: resume with `{run.resume_command}`") from None

    seconds, passed = round(time.monotonic() - began, 1), all(gate.passed for gate in run.gates.values())
    lines = [gate_report(role, gate) for role, gate in run.gates.items()]
    advice = "Next: quadtool export --onnx" if passed else "Check the airframe's figures, or try a larger --budget."
    lines.append(f"Wrote {run.folder} in {seconds:.0f} s. {advice}")
    summary = {"run": str(run.folder), "seed": run.record.seed, "seconds": seconds, "passed": passed}
    return Result(passed, "\n".join(lines), summary | {role: gate_summary(gate) for role, gate in run.gates.items()})
