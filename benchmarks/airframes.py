"""Train the presets and 20 random airframes with the default settings, and report their gates."""

import argparse
import math
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.stats import qmc

from measure import row
from quadtool.importing.airframe_file import airframe_from
from quadtool.importing.gains import with_suitable_gains
from quadtool.importing.typical import typical_figures
from quadtool.training.request import Request, run_for
from quadtool.training.session import train
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.airframe import Airframe, load_airframe, preset_names

MASSES, THRUSTS_TO_WEIGHT = (0.03, 10.0), (1.5, 8.0)
COUNT = 20


def random_airframes(seed: int) -> list[Airframe]:
    """The four corners of the ranges, and then a Latin hypercube of their logarithms."""
    rng = np.random.default_rng(seed)
    shares = [(0, 0), (0, 1), (1, 0), (1, 1), *qmc.LatinHypercube(2, seed=rng).random(COUNT - 4)]
    low, high = np.transpose([MASSES, THRUSTS_TO_WEIGHT])
    return [_airframe(f"random-{k}", *(low * (high / low) ** share).tolist(), rng) for k, share in enumerate(shares)]


def _airframe(name: str, mass: float, thrust_to_weight: float, rng: np.random.Generator) -> Airframe:
    """Each figure strays from what is typical of the size, and the gains from a good tune."""

    def between(low: float, high: float) -> float:
        return low * (high / low) ** rng.random()

    arm = 0.19 * mass**0.42 * between(0.7, 1.35)  # a Crazyflie's is 0.95 of this law, and an X500's 0.96
    typical = typical_figures(mass, arm, thrust_to_weight**-0.5)
    roll = between(0.17, 0.35) * mass * arm**2
    pitch = roll * between(0.9, 1.3)
    curve, sag = rng.uniform(0.5, 1), rng.uniform(0, 0.08)
    lag = typical["rotors"]["lag_up"] * between(0.6, 1.4)
    figures = {
        "name": name,
        "mass": mass,
        "inertia": [roll, pitch, (roll + pitch) * between(0.65, 0.95)],
        "radius": arm * between(1.5, 1.8),
        "rotors": {
            "arm": arm,
            "max_thrust": thrust_to_weight * mass * GRAVITY / (4 * (1 - sag) * (1 - curve * sag)),
            "torque_ratio": typical["rotors"]["torque_ratio"] * between(0.7, 1.6),
            "curve": curve,
            "lag_up": lag,
            "lag_down": lag * between(1, 1.8),
        },
        "drag": {key: value * between(0.5, 2) for key, value in typical["drag"].items()},
        "battery": {"sag": sag, "fade": rng.uniform(0, 0.1)},
    }
    loop, tune = with_suitable_gains(figures, name).rate_loop, between(0.75, 1.33)
    gains = {term: [tune * gain for gain in getattr(loop, term)] for term in "pid"}
    return airframe_from(figures | {"rate_loop": gains | {"delay": rng.uniform(0.005, 0.02)}}, name)


def passes(airframe: Airframe, seed: int, both: bool, folder: Path) -> bool:
    began, request = time.perf_counter(), Request(None if both else "controller", airframe, seed=seed)
    run = run_for(request, folder / airframe.name)
    request.apply_to(run)
    while run.unfinished:
        train(run, run.unfinished[0])
    checks = [check for gate in run.gates.values() for check in gate.checks]
    passed = all(check.passed for check in checks)
    row(
        airframe.name,
        f"{airframe.mass:.3g} kg",
        f"{airframe.thrust_to_weight:.2f}",
        f"{2 * airframe.rotors.arm:.2f} m",
        f"{math.ceil(time.perf_counter() - began)} s",
        "passed" if passed else "failed",
        *(f"{check.value:.3g} of {check.limit:.3g} {check.unit}".strip() for check in checks),
    )
    return passed


if __name__ == "__main__":  # the planner's gate starts processes, which import this file
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="only these, such as x500 or random-2")
    parser.add_argument("--seed", type=int, default=0, help="of the airframes, and of their training")
    parser.add_argument("--planner", action="store_true", help="train both policies")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    options = parser.parse_args()
    airframes = {frame.name: frame for frame in (*random_airframes(options.seed), *map(load_airframe, preset_names()))}
    if unknown := set(options.names) - set(airframes):
        parser.error(f"there is no airframe {min(unknown)!r}")

    limits = "Crashes", "Hover", "1 m step", "Figure of eight", *["Planner's success"] * options.planner
    row("Airframe", "Mass", "Thrust-to-weight", "Wheelbase", "Time", "Gate", *limits)
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.out or Path(scratch)
        results = [passes(airframes[k], options.seed, options.planner, folder) for k in options.names or airframes]
    print(f"{sum(results)} of {len(results)} passed")
    sys.exit(not all(results))
