"""An airframe from a vehicle model in Gazebo's SDF or in URDF, with notes of what had to be assumed."""

import math
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from quadtool.importing.airframe_file import airframe_name
from quadtool.importing.gains import gains_note, with_suitable_gains
from quadtool.importing.rotor_layout import Layout, UnflyableError, layout_of
from quadtool.importing.typical import RADIUS, UNMEASURED, WIDE, Measured, remeasure, typical_figures
from quadtool.importing.vehicle_parts import Parts, sdf_parts, urdf_parts
from quadtool.importing.xml_tree import Node, read_xml
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe, Randomisation

VEHICLE_SUFFIXES = ".sdf", ".urdf"
MAX_MOTOR_SPREAD = 1.1  # the strongest motor's thrust over the weakest's
MAX_COUPLING = 0.25  # a product of inertia, over the geometric mean of its two moments


def is_vehicle(path: str | Path) -> bool:
    return Path(path).suffix.lower() in VEHICLE_SUFFIXES


def read_vehicle(path: Path, measured: Measured = UNMEASURED) -> tuple[Airframe, list[str]]:
    """What was measured on the real vehicle takes the place of the model's figure."""
    return vehicle_in(read_xml(path), measured)


def vehicle_in(root: Node, measured: Measured = UNMEASURED) -> tuple[Airframe, list[str]]:
    path = root.path
    if root.tag != "robot" and not root.all("model"):
        found = "a world" if root.all("world") else "no SDF <model> and no URDF <robot>"
        raise InputError(f"{path}: holds {found}, where a vehicle is needed")
    parts = urdf_parts(root) if root.tag == "robot" else sdf_parts(root.need("model"))
    notes = [f"Imported from {path}: {len(parts.links)} links, taken as one rigid body with x forward and z up."]
    try:
        figures = _figures(parts, measured, path, notes)
    except UnflyableError as error:
        raise InputError(f"{path}: {parts.name[:80]!r} {error}; quadtool flies symmetric X-shaped quadrotors") from None
    notes += remeasure(figures, measured, path)
    airframe = with_suitable_gains(figures | {"name": airframe_name(parts.name or path.stem)}, str(path))
    return airframe, [*notes, gains_note(airframe)]


def _figures(parts: Parts, measured: Measured, path: Path, notes: list[str]) -> dict[str, Any]:
    mass, centre, inertia = _rigid_body(parts, path)
    motor = _mean_motor(parts)
    if parts.rotors:
        layout = layout_of(parts.rotors, centre)
    elif arm := (measured.wheelbase or 0) / 2 or motor.get("arm"):
        layout = Layout(arm, (1.0, 1.0), 0.0)
        notes.append("Assumed: the rotors make a square X, since the model does not place them.")
    else:
        raise InputError(f"{path}: has no motor plugins and no rotor links: use `quadtool airframe` with --wheelbase")
    if "max_thrust" not in motor and not measured.hover_throttle:
        raise InputError(f"{path}: does not give the motors' thrust: use `quadtool airframe` with --hover-throttle")

    hover = measured.hover_throttle or math.sqrt(mass * GRAVITY / (4 * motor["max_thrust"]))
    figures = typical_figures(mass, layout.arm, min(hover, 0.95))
    rotors, given = figures["rotors"], motor.keys() - {"arm", "drag", "prop_radius"}
    rotors |= {key: motor[key] for key in given} | ({"curve": 1.0} if "max_thrust" in motor else {})
    assumed = [f"rotors.{key}" for key in ("torque_ratio", "lag_up", "lag_down") if key not in motor]
    if "drag" in motor:
        figures["drag"]["rotor"] = 4 * motor["drag"]
    assumed += ["drag.rotor"] * ("drag" not in motor) + ["drag.quadratic"]
    notes.append(f"Assumed, as typical of this size: {', '.join(assumed)}. The battery is taken not to sag.")
    ranges = {key: WIDE[key] for key, known in (("motor_lag", "lag_up"), ("drag", "drag")) if known not in motor}
    return figures | {
        "inertia": inertia,  # the moments are the same about forward-right-down as about forward-left-up
        "radius": _radius(parts, centre, layout.arm, motor.get("prop_radius"), notes),
        "randomisation": ranges | _ranges_for(layout, notes),
    }


def _rigid_body(parts: Parts, path: Path) -> tuple[float, Array, list[float]]:
    """The mass, its centre, and the moments of inertia about that, by the parallel-axis theorem."""
    mass = sum(link.mass for link in parts.links)
    if mass < 1e-3:
        raise InputError(f"{path}: its links weigh {mass:g} kg in all")
    centre = np.sum([link.mass * link.centre for link in parts.links], axis=0) / mass
    tensor = np.zeros((3, 3))
    for link in parts.links:
        offset = link.centre - centre
        tensor += link.inertia + link.mass * (offset @ offset * np.eye(3) - np.outer(offset, offset))
    moments = tensor.diagonal()
    if moments.min() < 1e-12:
        raise InputError(f"{path}: its links have no inertia about one axis")
    if (abs(np.triu(tensor, 1)) > MAX_COUPLING * np.sqrt(np.outer(moments, moments))).any():
        raise UnflyableError(f"is asymmetric: a product of inertia is over {MAX_COUPLING:.0%} of its moments")
    return mass, centre, moments.tolist()


def _mean_motor(parts: Parts) -> dict[str, float]:
    thrusts = [motor.get("max_thrust", 0.0) for motor in parts.motors]
    if len(thrusts) == 4 and max(thrusts) > MAX_MOTOR_SPREAD * min(thrusts):
        raise UnflyableError(f"is asymmetric: its motors give from {min(thrusts):.3g} to {max(thrusts):.3g} N")
    keys = {key for motor in parts.motors for key in motor}
    return {key: fmean(motor[key] for motor in parts.motors if key in motor) for key in keys}


def _radius(parts: Parts, centre: Array, arm: float, prop_radius: float | None, notes: list[str]) -> float:
    """Takes in every collision shape, and the disc that each propeller sweeps."""
    reaches = [solid.reach_from(centre) for link in parts.links for solid in link.solids]
    blades = [max((s.reach_from(rotor.position) for s in rotor.link.solids), default=0) for rotor in parts.rotors]
    blade = prop_radius or (max(blades) if blades and all(blades) else 0)
    if not blade or any(link.has_mesh for link in parts.links):
        reaches.append(RADIUS * arm)
        notes.append("Assumed: radius. The model has meshes, or no size for its propellers, so measure the vehicle.")
    for x, y, z in (rotor.position - centre for rotor in parts.rotors):
        reaches.append(math.hypot(math.hypot(x, y) + blade, z))
    return max([*reaches, arm + blade])


def _ranges_for(layout: Layout, notes: list[str]) -> dict[str, tuple[float, float]]:
    """An airframe is square and balanced, so training must draw from as far around it as the model is not."""
    usual, ranges = Randomisation(), {}
    if max(layout.levers) > 1.02:
        ranges["inertia"] = usual.inertia[0] / max(layout.levers), usual.inertia[1] / min(layout.levers)
        notes.append("The rotors' rectangle is flown as a square, and randomisation.inertia covers the difference.")
    if 1 + layout.imbalance > usual.rotor_thrust[1]:
        ranges["rotor_thrust"] = 1 - layout.imbalance, 1 + layout.imbalance
        notes.append("The centre of mass is off centre, and randomisation.rotor_thrust covers the uneven load.")
    return ranges
