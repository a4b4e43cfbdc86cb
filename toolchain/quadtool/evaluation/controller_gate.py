"""The controller's gate, flown in the simulator on episodes that training never drew."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import TARGET, Array, blocks, get
from quadtool_bridge.gate import Check, Gate
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.conditions import (
    Conditions,
    attitudes,
    horizontal_vectors,
    randomised,
    spatial_vectors,
    standard,
)
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.score import settling_time

Course = Callable[[float], tuple[Array, Array, Array]]  # time to the target's position, velocity and acceleration

HOME = np.array([0.0, 0.0, -15.0])
SETTLING = 4.0  # s of hover before a step or a figure, in which the observer learns the tilt error
TRIALS, THROWS = 64, 1000

# The X500's limits. The step's and the figure's are 1.3 × the targets that the default run is tuned to.
HOVER_LIMIT, STEP_LIMIT, FIGURE_LIMIT = 0.02, 1.3 * 1.1, 1.3 * 0.1  # m, s, m


def controller_gate(policy: Policy, airframe: Airframe, seed: int, variant: Variant = FLIGHT) -> Gate:
    rng, allowance = np.random.default_rng([seed, 0, 1]), slowness(airframe)  # a stream that training does not use
    crashes, hover = recovery(policy, airframe, rng, variant)
    return Gate(
        checks=[
            Check(name="crashes", value=crashes, limit=0),
            Check(name="hover_error", value=hover, limit=HOVER_LIMIT, unit="m"),
            Check(
                name="step_time",
                value=step_time(policy, airframe, rng, variant),
                limit=STEP_LIMIT * allowance,
                unit="s",
            ),
            Check(
                name="figure_of_eight_error",
                value=figure_of_eight(policy, airframe, rng, variant),
                limit=FIGURE_LIMIT * allowance,
                unit="m",
            ),
        ]
    )


def slowness(airframe: Airframe) -> float:
    """How many times longer than the X500 an airframe needs to move a metre; from 1 to 3."""

    def seconds(frame: Airframe) -> float:
        return 2 / math.sqrt(frame.level_acceleration) + 4 * (frame.rate_lag + frame.motor_lag)

    return min(max(seconds(airframe) / seconds(load_airframe("x500")), 1.0), 3.0)


def _errors(
    policy: Policy, variant: Variant, fleet: Fleet, course: Course, seconds: float
) -> Iterator[tuple[float, Array]]:
    """Fly, yielding after each tick the time and each vehicle's true error."""
    law, targets = variant.law(fleet.airframe, fleet.count), blocks(TARGET, fleet.count)
    goal = course(0.0)
    for tick in range(1, round(seconds * fleet.hz) + 1):
        for name, rows in zip(("position", "velocity", "acceleration"), goal, strict=True):
            targets[name] = rows[..., None] if rows.ndim == 1 else rows.T
        fleet.tick(law.step(policy, fleet.estimate, targets))
        goal = course(tick / fleet.hz)
        yield tick / fleet.hz, get(fleet.truth["position"], fleet.count) - goal[0]


def _at(position: Array) -> tuple[Array, Array, Array]:
    return position, np.zeros(3), np.zeros(3)


def _hovering(airframe: Airframe, rng: np.random.Generator, variant: Variant) -> Fleet:
    fleet = Fleet(airframe, TRIALS, int(rng.integers(2**31)), variant.control_hz)
    fleet.reset(np.arange(TRIALS), standard(rng, TRIALS), HOME)
    return fleet


def _worst_rms(errors: list[Array]) -> float:
    return float(np.sqrt(np.square(errors).sum(axis=2).mean(axis=0)).max())


def recovery(
    policy: Policy, airframe: Airframe, rng: np.random.Generator, variant: Variant = FLIGHT
) -> tuple[int, float]:
    """Crashes, and the worst episode's RMS error from 8 to 10 s, after a throw at up to 60° and 3 m/s."""
    fleet = Fleet(airframe, THROWS, int(rng.integers(2**31)), variant.control_hz)
    tilts = horizontal_vectors(rng, rng.uniform(0, math.radians(60), THROWS))
    fleet.reset(
        np.arange(THROWS),
        replace(randomised(rng, THROWS, airframe), gust=0.0),
        HOME,
        velocity=spatial_vectors(rng, rng.uniform(0, 3, THROWS)),
        attitude=attitudes(tilts, rng.uniform(-np.pi, np.pi, THROWS)),
    )
    hover = [error for t, error in _errors(policy, variant, fleet, lambda t: _at(HOME), 10.0) if t > 8.0]
    crashed = (get(fleet.vehicles["body"]["impact"], THROWS) != 0) | ~np.isfinite(hover[-1]).all(axis=1)
    return int(crashed.sum()), _worst_rms(hover)


def step_time(policy: Policy, airframe: Airframe, rng: np.random.Generator, variant: Variant = FLIGHT) -> float:
    """Seconds until the slowest step of 1 m stays within 10 cm. One goes up, one down, and the rest all around."""
    steps = horizontal_vectors(rng, np.ones(TRIALS))
    steps[:2] = [0, 0, -1], [0, 0, 1]
    flight = _errors(
        policy, variant, _hovering(airframe, rng, variant), lambda t: _at(HOME + steps * (t >= SETTLING)), SETTLING + 5
    )
    settled = settling_time(*map(np.array, zip(*flight, strict=True)))
    return math.inf if settled is None else settled - SETTLING


def figure_of_eight(policy: Policy, airframe: Airframe, rng: np.random.Generator, variant: Variant = FLIGHT) -> float:
    """The worst vehicle's RMS error over the second lap of a 4 × 2 m figure, flown at up to 3 m/s."""
    size = np.array([2.0, 1.0, 0.0])
    pace = np.array([1, 2, 0]) * 3 / math.sqrt(8)
    lap = 2 * math.pi / pace[0]

    def course(t: float) -> tuple[Array, Array, Array]:
        offset = size * np.sin(pace * t)
        return HOME + offset, size * pace * np.cos(pace * t), -(pace**2) * offset

    return _worst_rms(
        [error for t, error in _errors(policy, variant, _hovering(airframe, rng, variant), course, 2 * lap) if t > lap]
    )


def final_error(policy: Policy, airframe: Airframe, rng: np.random.Generator, variant: Variant = FLIGHT) -> Array:
    """The largest error on each axis 10 s after a 1 m step, nominal and noise-free."""
    fleet, goal = Fleet(airframe, TRIALS, hz=variant.control_hz), np.array([0.0, 0.0, -2.0])
    fleet.reset(np.arange(TRIALS), Conditions(), goal + spatial_vectors(rng, np.ones(TRIALS)))
    *_, (_, error) = _errors(policy, variant, fleet, lambda t: _at(goal), 10.0)
    return np.abs(error).max(axis=0)
