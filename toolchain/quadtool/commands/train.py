import time
from argparse import Namespace

from quadtool.console import gate_report, gate_summary, say
from quadtool.training.request import Request, run_for
from quadtool.training.run import exclusively
from quadtool.training.session import train
from quadtool.workspace import note_latest
from quadtool_bridge.autonomy.surfaces import WIDEST_VEHICLE
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import load_airframe
from quadtool_sim.world.lidar import load_sensor


def run(options: Namespace) -> Result:
    began = time.monotonic()
    airframe = None if options.airframe is None else load_airframe(options.airframe)
    sensor = None if options.sensor is None else load_sensor(options.sensor)
    if airframe and airframe.radius > WIDEST_VEHICLE and options.policy != "controller":
        raise InputError(f"the planner is for a radius of up to {WIDEST_VEHICLE} m: use `quadtool train controller`")
    request = Request(options.policy, airframe, sensor, options.seed, options.budget)
    run = run_for(request, options.out)
    with exclusively(run.folder):
        verb = "Continuing" if run.record.stages else "Starting"
        say(f"{verb} {run.folder}: {run.record.airframe.name}, seed {run.record.seed}")
        request.apply_to(run)
        note_latest(run.folder)
        try:
            for role in request.stages:
                if role in run.unfinished:
                    train(run, role)
        except KeyboardInterrupt:
            raise KeyboardInterrupt(f"interrupted: resume with `{run.resume_command}`") from None

    seconds, passed = round(time.monotonic() - began, 1), all(gate.passed for gate in run.gates.values())
    lines = [gate_report(role, gate) for role, gate in run.gates.items()]
    advice = "Next: quadtool export --onnx" if passed else "Check the airframe's figures, or try a larger --budget."
    lines.append(f"Wrote {run.folder} in {seconds:.0f} s. {advice}")
    summary = {"run": str(run.folder), "seed": run.record.seed, "seconds": seconds, "passed": passed}
    return Result(passed, "\n".join(lines), summary | {role: gate_summary(gate) for role, gate in run.gates.items()})
