import time
from argparse import Namespace
from pathlib import Path

from quadtool.console import gate_report, gate_summary, say
from quadtool.learning.trainer import require_device
from quadtool.training.assignments import values_in
from quadtool.training.names import title_of
from quadtool.training.request import Request, run_for
from quadtool.training.run import exclusively
from quadtool.training.session import train
from quadtool.workspace import note_latest
from quadtool_bridge.autonomy.surfaces import WIDEST_VEHICLE
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError, printable
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.tasks.exercises import EXERCISES
from quadtool_sim.world.lidar import load_sensor


def _airframe(name_or_file: str) -> Airframe:
    from quadtool.importing.vehicles import is_vehicle, read_vehicle  # slow to import

    if not is_vehicle(name_or_file):
        return load_airframe(name_or_file)
    airframe, notes = read_vehicle(Path(name_or_file))
    say("\n".join(map(printable, notes)))
    return airframe


def _refuse_if_too_wide(airframe: Airframe | None, request: Request) -> None:
    if airframe and airframe.radius > WIDEST_VEHICLE and "planner" in request.subjects:
        raise InputError(f"the planner is for a radius of up to {WIDEST_VEHICLE} m: use `quadtool train controller`")


def run(options: Namespace) -> Result:
    began = time.monotonic()
    require_device(options.device)
    if options.policy in EXERCISES and (options.airframe or options.sensor):
        raise InputError(f"{options.policy} is flown on the KPPO paper's vehicle, and takes no --airframe or --sensor")
    airframe = None if options.airframe is None else _airframe(options.airframe)
    sensor = None if options.sensor is None else load_sensor(options.sensor)
    choices = options.seed, options.budget, options.algo, options.recipe, values_in(options.set)
    request = Request(options.policy, airframe, sensor, *choices)
    _refuse_if_too_wide(airframe, request)  # before a folder is made for it
    run = run_for(request, options.out)
    _refuse_if_too_wide(run.record.airframe, request)
    with exclusively(run.folder):
        verb = "Continuing" if run.record.stages else "Starting"
        say(f"{verb} {run.folder}: {run.record.airframe.name}, seed {run.record.seed}")
        request.apply_to(run)
        note_latest(run.folder)
        try:
            for subject in request.subjects:
                if subject in run.unfinished:
                    train(run, subject, options.device)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"interrupted: resume with `{run.resume_command}`") from None

    seconds, passed = round(time.monotonic() - began, 1), all(gate.passed for gate in run.gates.values())
    lines = [gate_report(title_of(subject), gate) for subject, gate in run.gates.items()]
    advice = "Next: quadtool export --onnx" if passed else "Check the airframe's figures, or try a larger --budget."
    flies = run.record.variant.recipe == "fast" and options.policy not in EXERCISES
    lines.append(f"Wrote {run.folder} in {seconds:.0f} s. {advice if flies else 'Next: quadtool report'}")
    summary = {"run": str(run.folder), "seed": run.record.seed, "seconds": seconds, "passed": passed}
    return Result(passed, "\n".join(lines), summary | {role: gate_summary(gate) for role, gate in run.gates.items()})
