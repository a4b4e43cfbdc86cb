"""Fly a vehicle with hidden parameters on real PX4, identify it from PX4's log, train for that, and fly the result."""

import argparse
import os
from pathlib import Path
from unittest.mock import patch

import numpy as np

from measure import quadtool, row
from quadtool.console import say
from quadtool.sitl import session
from quadtool.sitl.session import Sortie, fly_sortie, prepared_field
from quadtool.workspace import claim_folder
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.shipped import shipped_bundle
from quadtool_sim.airframe import Airframe, Drag, Rotors, load_airframe
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.generators import open_field

ROLL, PITCH, YAW, CLIMB = np.eye(4)
CENTRE = np.zeros(4)


def flicks(stick: np.ndarray) -> list[tuple[np.ndarray, float]]:
    return [(stick, 0.5), (-stick, 1), (stick, 0.5), (CENTRE, 2)] * 5


def to_and_fro(stick: np.ndarray, seconds: float) -> list[tuple[np.ndarray, float]]:
    return [(stick, seconds), (-stick, seconds)]


# The flight of docs/identify.md: a mode, and then sticks with the seconds for which they are held.
MANOEUVRES = [
    (Mode.POSITION, [(CENTRE, 5)]),
    (Mode.ALTITUDE, flicks(0.6 * ROLL) + flicks(0.6 * PITCH)),
    (Mode.POSITION, to_and_fro(YAW, 1.5) * 5),
    (Mode.POSITION, [(CLIMB, 2), (-CLIMB, 3)] * 5),
    (Mode.POSITION, to_and_fro(0.8 * PITCH, 3) * 2 + to_and_fro(0.8 * ROLL, 3) * 2 + [(CENTRE, 11)]),
]


def hidden_vehicle(seed: int) -> Airframe:
    """One that PX4's default gains can fly."""
    draw = np.random.default_rng(seed).uniform
    mass, arm, lag = draw(0.8, 3), draw(0.17, 0.3), draw(0.02, 0.05)
    roll, pitch = mass * arm**2 * draw(0.2, 0.35, 2)
    rotors = Rotors(
        arm=arm,
        max_thrust=draw(1.8, 3.2) * mass * GRAVITY / 4,
        torque_ratio=draw(0.012, 0.025),
        curve=draw(0.3, 1),
        lag_up=lag,
        lag_down=lag * draw(1, 1.6),
    )
    drag = Drag(rotor=mass * draw(0.1, 0.4), linear=mass * draw(0, 0.1), quadratic=mass * draw(0, 0.02))
    inertia = roll, pitch, (roll + pitch) * draw(0.75, 0.95)
    return Airframe(name="hidden", mass=mass, inertia=inertia, radius=1.55 * arm, rotors=rotors, drag=drag)


def hold(autopilot: Autopilot, sticks: np.ndarray, seconds: float) -> None:
    roll, pitch, yaw, climb = np.rint(1000 * sticks).astype(int).tolist()
    end, sent = autopilot.estimate.stamp + seconds, 0.0
    while (now := autopilot.estimate.stamp) < end:
        if now >= sent + 0.02:
            sent = now
            autopilot.transport.mav.manual_control_send(autopilot.address[0], pitch, roll, 500 + climb // 2, yaw, 0)
        autopilot.wait(0.005)


def sortie_of(bundle: Bundle, seed: int = 0) -> Sortie:
    world = open_field(5)
    orders = Orders(bundle, world.briefing(bundle.manifest.envelope.radius), Conduct(from_start=True, step=True))
    return Sortie(orders, world, options.out / "logs", options.px4, seed=seed)


def record() -> Path:
    """PX4's own controllers fly this. The bundle only gives the field a LiDAR."""
    folder = options.out / "ulogs"
    with (
        patch.dict(os.environ, QUADTOOL_ULOGS=str(folder)),
        prepared_field(sortie_of(Bundle.load(shipped_bundle()))) as field,
    ):
        pilot = field.pilot
        pilot.arm()
        pilot.take_off(10)
        for mode, moves in MANOEUVRES:
            pilot.select(mode)
            for sticks, seconds in moves:
                hold(pilot.autopilot, sticks, seconds)
        pilot.land()
        pilot.wait(lambda: False, 3)  # for the logger to close its file
    (log,) = folder.rglob("*.ulg")
    return log


def figures(airframe: Airframe) -> dict[str, float]:
    rotors = airframe.rotors
    return {
        "Hover throttle": Fleet(airframe, 1).hover_throttle,
        "Thrust-to-weight": airframe.thrust_to_weight,
        "Thrust curve": rotors.curve,
        "Motor lag up, s": rotors.lag_up,
        "Motor lag down, s": rotors.lag_down,
        "Roll inertia, kg·m²": airframe.inertia[0],
        "Pitch inertia, kg·m²": airframe.inertia[1],
        "Torque ratio over yaw inertia": rotors.torque_ratio / airframe.inertia[2],
        "Drag at hover, 1/s": airframe.hover_drag,
        "Quadratic drag, N/(m/s)²": airframe.drag.quadratic,
    }


def main(hidden: Airframe) -> None:
    file, run, bundle = (options.out / name for name in ("identified.toml", "run", "bundle"))
    scales_and_ruler = "--mass", round(hidden.mass, 2), "--wheelbase", round(2 * hidden.rotors.arm, 2)
    found = quadtool("identify", options.log or record(), *scales_and_ruler, "--out", file)
    row("", "True", "Identified")
    identified = figures(load_airframe(file))
    for name, true in figures(hidden).items():
        row(name, f"{true:.3g}", f"{identified[name]:.3g}")
    row("Unidentified", "", ", ".join(found["unidentified"]))
    row("Seconds to identify", "", f"{found['wall']:.1f}")
    trained = quadtool("train", "controller", "--airframe", file, "--out", run)
    row("Gates passed: train, export", trained["passed"], quadtool("export", run, "--out", bundle)["passed"])
    row("5 m step on the hidden vehicle", "Stays within 10 cm after, s", "Final error, m", "Landed")
    for seed in range(options.flights):
        flown = fly_sortie(sortie_of(Bundle.load(bundle), seed), say)
        row(*map(flown.get, ("outcome", "settling_time", "final_error", "landed", "cause")))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("px4", type=Path, help="the px4 executable")
    parser.add_argument("--out", type=Path, required=True, help="a folder for the log, the airframe and the bundle")
    parser.add_argument("--seed", type=int, default=0, help="of the hidden vehicle")
    parser.add_argument("--log", type=Path, help="this vehicle's log from an earlier run, in place of a new flight")
    parser.add_argument("--flights", type=int, default=1, help="with the trained controller")
    options = parser.parse_args()
    claim_folder(options.out)
    vehicle = hidden_vehicle(options.seed)
    # A sortie simulates the airframe that its bundle was trained for. Here it must not.
    with patch.object(session, "airframe_of", lambda _: vehicle):
        main(vehicle)
