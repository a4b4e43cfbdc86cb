"""Airframes, vehicle models and sensors."""

from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import RootModel

from quadtool.importing.xml_tree import Node, read_xml
from quadtool.inspection.description import Description
from quadtool.inspection.pictures import BLUE, GREEN, GREY
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.files import read_toml, validate
from quadtool_sim.airframe import Airframe


def describe_settings(path: Path) -> Description:
    """Airframes and sensors are both TOML, and are told apart by their keys."""
    table = read_toml(path, RootModel[dict[str, Any]]).root
    if len(table.keys() & Sensor.model_fields) > len(table.keys() & Airframe.model_fields):
        sensor = validate(table, Sensor, str(path))
        facts = sensor.model_dump(mode="json")
        return Description("sensor", "sensor", sensor_lines(sensor), facts, partial(draw_sensor, sensor))
    return _described("airframe", validate(table, Airframe, str(path)), [])


def describe_model(path: Path) -> Description:
    return model_described(read_xml(path))


def model_described(root: Node) -> Description:
    from quadtool.importing.vehicles import vehicle_in  # slow to import

    return _described("vehicle model", *vehicle_in(root))


def _described(kind: str, airframe: Airframe, notes: list[str]) -> Description:
    facts = airframe.model_dump(mode="json") | airframe_facts(airframe) | {"notes": notes}
    return Description(kind, kind, [*airframe_lines(airframe), *notes], facts, partial(draw_airframe, airframe))


def airframe_facts(airframe: Airframe) -> dict[str, Any]:
    return {"mass": airframe.mass, "wheelbase": 2 * airframe.rotors.arm, "thrust_to_weight": airframe.thrust_to_weight}


def airframe_lines(airframe: Airframe) -> list[str]:
    rotors, envelope = airframe.rotors, airframe.envelope
    inertia, gains = (", ".join(f"{value:.3g}" for value in axes) for axes in (airframe.inertia, airframe.rate_loop.p))
    return [
        f"{airframe.name}: {airframe.mass:.4g} kg, wheelbase {2 * rotors.arm:.3g} m, radius {airframe.radius:.3g} m",
        f"4 × {rotors.max_thrust:.3g} N, thrust-to-weight {airframe.thrust_to_weight:.2f}; inertia {inertia} kg·m²",
        f"rate gains {gains}; the planner may fly it at {envelope.speed:.2g} m/s and {envelope.acceleration:.2g} m/s²",
    ]


def sensor_lines(sensor: Sensor) -> list[str]:
    up, down, side = sensor.view_ahead
    return [
        f"{sensor.name}: {sensor.width:g}° × {sensor.height:g}° at {sensor.rate:g} Hz, trusted to {sensor.range:g} m",
        f"as mounted, it sees {up:g}° above the nose, {down:g}° below, and at least {side:g}° to each side",
    ]


def draw_airframe(airframe: Airframe, figure: Any) -> None:
    from matplotlib.patches import Circle

    axes, lever = figure.subplots(), airframe.lever
    for right, ahead in product((-lever, lever), repeat=2):
        axes.plot([0, right], [0, ahead], "o-", color=BLUE, linewidth=4, markersize=14, markevery=[1], label="rotors")
    axes.add_patch(Circle((0, 0), airframe.radius, fill=False, color=GREY, linestyle="--", label="must touch nothing"))
    axes.plot(0, lever / 2, "^", color=GREEN, markersize=14, label="nose")
    axes.set(title=airframe_lines(airframe)[0], xlabel="right, m", ylabel="forward, m", aspect="equal")


def draw_sensor(sensor: Sensor, figure: Any) -> None:
    from matplotlib.patches import Wedge

    (up, down, side), (plan, profile) = sensor.view_ahead, figure.subplots(1, 2)
    plan.set(title="From above", xlabel="right, m", ylabel="forward, m")
    profile.set(title="From the right, ahead of the nose", xlabel="forward, m", ylabel="up, m")
    for axes, angles in (plan, (90 - side, 90 + side)), (profile, (-down, up)):
        axes.add_patch(Wedge((0, 0), sensor.range, *angles, color=BLUE, alpha=0.35, label="in view, as mounted"))
        reach = -1.05 * sensor.range, 1.05 * sensor.range
        axes.set(xlim=reach, ylim=reach, aspect="equal")
