import shlex
from argparse import Namespace
from pathlib import Path

from quadtool.importing.airframe_file import airframe_from, airframe_name, write_airframe
from quadtool.importing.gains import ASSUMED_GAINS, gains_note, with_gains_of
from quadtool.importing.typical import Measured, remeasure, typical_airframe
from quadtool.importing.vehicles import is_vehicle, read_vehicle
from quadtool.workspace import claim_file
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError, printable
from quadtool_bridge.params_file import read_params
from quadtool_sim.airframe import Airframe, load_airframe


def run(options: Namespace) -> Result:
    if is_vehicle(options.out):
        raise InputError(f"{options.out}: an airframe file is TOML, so name it .toml")
    parameters = read_params(options.params).values if options.params else {}
    hover = options.hover_throttle
    if hover and (factor := parameters.get("THR_MDL_FAC", 0)) and 0 < factor <= 1:
        hover = float(throttle_for(F(hover), F(1), F(factor)))  # PX4 straightens the curve before the motors get it
    measured = Measured(options.mass, options.wheelbase, hover)
    airframe, notes = _from_file(options.model, measured) if options.model else _typical(measured, options.out)
    if options.params:
        airframe, more = with_gains_of(airframe, parameters, options.params)
        notes = [note for note in notes if not note.startswith(ASSUMED_GAINS)] + more
    claim_file(options.out)
    write_airframe(options.out, airframe, notes)

    wheelbase, thrust_to_weight = 2 * airframe.rotors.arm, airframe.thrust_to_weight
    lines = [
        f"{airframe.name}: {airframe.mass:.4g} kg, wheelbase {wheelbase:.3g} m, radius {airframe.radius:.3g} m, "
        f"thrust-to-weight {thrust_to_weight:.2f}, rate gains {', '.join(f'{p:g}' for p in airframe.rate_loop.p)}",
        *(f"  {note}" for note in notes),
        f"Wrote {options.out}. Next: quadtool train --airframe {shlex.quote(str(options.out))}",
    ]
    summary = {"airframe": str(options.out), "name": airframe.name, "mass": airframe.mass, "wheelbase": wheelbase}
    summary |= {"thrust_to_weight": thrust_to_weight, "notes": notes}
    return Result(True, "\n".join(map(printable, lines)), summary)


def _typical(measured: Measured, out: Path) -> tuple[Airframe, list[str]]:
    mass, wheelbase, hover = measured
    if not (mass and wheelbase and hover):
        missing = [f"--{name.replace('_', '-')}" for name, value in measured._asdict().items() if not value]
        raise InputError(f"name a vehicle model, or give all three measurements: {', '.join(missing)} missing")
    airframe = typical_airframe(mass, wheelbase, hover).model_copy(update={"name": airframe_name(out.stem)})
    return airframe, [
        f"From measurements: {mass:g} kg, a wheelbase of {wheelbase:g} m, and a motor command of {hover:.3g} at hover.",
        "Assumed, as typical of this size: inertia, radius, and the rotors' curve, torque, lag and drag. The "
        "randomisation is wide to match. Check that radius takes in the whole vehicle.",
        gains_note(airframe),
    ]


def _from_file(model: Path, measured: Measured) -> tuple[Airframe, list[str]]:
    if (model / "model.sdf").is_file():
        model /= "model.sdf"
    if is_vehicle(model) or model.suffix.lower() in (".world", ".xacro", ".xml"):
        return read_vehicle(model, measured)
    figures = load_airframe(str(model)).model_dump()
    notes = [f"From {model}.", *remeasure(figures, measured, model)]
    return airframe_from(figures, str(model)), notes
