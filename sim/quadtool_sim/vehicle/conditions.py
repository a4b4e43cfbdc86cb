"""How the vehicles of a fleet differ from their airframe, and where they start."""

from dataclasses import dataclass

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.airframe import MIN_THRUST_TO_WEIGHT, Airframe
from quadtool_sim.vehicle.estimator import MAX_TILT_ERROR

Values = Array | float  # one for each vehicle, or one for all


@dataclass(frozen=True)
class Conditions:
    """The defaults are the nominal vehicle in still air, with a noise-free estimate."""

    mass: Values = 1.0  # factors on the airframe's figures
    inertia: Values = 1.0
    motor_lag: Values = 1.0
    drag: Values = 1.0
    rotor_thrust: Values = 1.0
    battery_sag: Values = 0.0  # on top of the airframe's
    delay: Values | None = None  # s; None takes the airframe's
    wind: Values = 0.0  # m/s, NED
    gust: Values = 0.0  # m/s RMS
    noise: Values = 0.0  # 1 is the standard estimate's
    tilt_error: Values = 0.0  # rad, FRD


def horizontal_vectors(rng: np.random.Generator, lengths: Array) -> Array:
    angle = rng.uniform(0, 2 * np.pi, len(lengths))
    return lengths[:, None] * np.column_stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)])


def spatial_vectors(rng: np.random.Generator, lengths: Array) -> Array:
    directions = rng.normal(size=(len(lengths), 3))
    return directions * (lengths / np.linalg.norm(directions, axis=1))[:, None]


def standard(rng: np.random.Generator, count: int) -> Conditions:
    """Nominal vehicles with the standard estimate."""
    return Conditions(noise=1.0, tilt_error=horizontal_vectors(rng, rng.uniform(0, MAX_TILT_ERROR, count)))


def randomised(rng: np.random.Generator, count: int, airframe: Airframe) -> Conditions:
    """Vehicles drawn from the airframe's ranges, none so heavy that its thrust-to-weight falls under the minimum."""
    ranges = airframe.randomisation
    rotor_thrust = rng.uniform(*ranges.rotor_thrust, (count, 4))
    sag = rng.uniform(0, ranges.battery_sag, count)
    heaviest = airframe.thrust_to_weight * rotor_thrust.mean(axis=1) * (1 - sag) ** 2 / MIN_THRUST_TO_WEIGHT
    return Conditions(
        mass=rng.uniform(*(np.minimum(factor, heaviest) for factor in ranges.mass)),
        inertia=rng.uniform(*ranges.inertia, (count, 1)) * rng.uniform(0.95, 1.05, (count, 3)),
        motor_lag=rng.uniform(*ranges.motor_lag, count),
        drag=rng.uniform(*ranges.drag, count),
        rotor_thrust=rotor_thrust,
        battery_sag=sag,
        delay=rng.uniform(*ranges.delay, count),
        wind=horizontal_vectors(rng, rng.uniform(0, ranges.wind, count)),
        gust=rng.uniform(0, ranges.gust, count),
        noise=1.0,
        tilt_error=standard(rng, count).tilt_error,
    )


def attitudes(tilts: Array, headings: Values) -> Array:
    """Quaternions from headings and from horizontal rotation vectors in the frame of each heading."""
    angle = np.linalg.norm(tilts, axis=1)
    w, (x, y, _) = np.cos(angle / 2), tilts.T * np.sinc(angle / (2 * np.pi)) / 2
    c, s = np.cos(np.divide(headings, 2)), np.sin(np.divide(headings, 2))
    return np.column_stack([c * w, c * x - s * y, c * y + s * x, s * w])
