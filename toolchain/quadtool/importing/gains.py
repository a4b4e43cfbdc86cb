"""The gains of PX4's rate loop: from its parameters, or to suit an airframe."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from quadtool.importing.airframe_file import airframe_from
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe, RateLoop

AXES = "ROLL", "PITCH", "YAW"
PX4_DEFAULTS = RateLoop()
UNFILTERED = 1000.0  # Hz; stands for a cutoff of 0, which turns PX4's filter off
UNSIMULATED = *(f"MC_{axis}RATE_FF" for axis in AXES), "MC_AIRMODE", "THR_MDL_FAC"

# What the presets' loops come to: roll and pitch respond about as fast as the motors, and yaw far more slowly.
FASTEST_RESPONSE, YAW_RESPONSE = 0.03, 0.22  # s
MAX_YAW_GAIN = 0.6  # PX4's limit for MC_YAWRATE_P
CLOSE_ENOUGH = 1.5  # factor
ASSUMED_GAINS = "Assumed: the rate loop has"


def rate_loop_from(parameters: Mapping[str, float]) -> RateLoop:
    """PX4's defaults stand for the parameters that are absent."""

    def value(name: str, default: float, may_be_zero: bool) -> float:
        found = float(parameters.get(name, default))
        if not (0 if may_be_zero else 1e-6) <= found <= UNFILTERED:
            raise InputError(f"{name} is {found:g}, with which PX4's rate loop cannot fly")
        return found

    def gains(term: str, defaults: tuple[float, float, float]) -> Any:
        products = (
            value(f"MC_{axis}RATE_K", 1, False) * value(f"MC_{axis}RATE_{term}", default, term != "P")
            for axis, default in zip(AXES, defaults, strict=True)
        )
        return tuple(float(f"{product:.6g}") for product in products)  # PX4 holds them as float32

    return RateLoop(
        p=gains("P", PX4_DEFAULTS.p),
        i=gains("I", PX4_DEFAULTS.i),
        d=gains("D", PX4_DEFAULTS.d),
        yaw_cutoff=value("MC_YAW_TQ_CUTOFF", PX4_DEFAULTS.yaw_cutoff, True) or UNFILTERED,
    )


def with_gains_of(airframe: Airframe, parameters: Mapping[str, float], path: Path) -> tuple[Airframe, list[str]]:
    """The airframe with the gains of a parameter file, and notes of what that file lacks or has besides."""
    if (count := parameters.get("CA_ROTOR_COUNT", 4)) != 4:
        raise InputError(f"{path}: CA_ROTOR_COUNT is {count:g}, and quadtool flies only quadrotors")
    try:
        loop = rate_loop_from(parameters).model_dump() | {"delay": airframe.rate_loop.delay}
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    result = airframe_from(airframe.model_dump() | {"rate_loop": loop}, f"with the gains of {path}")
    notes = [f"The rate gains are those of {path}."]
    if absent := [name for axis in AXES for term in "PID" if (name := f"MC_{axis}RATE_{term}") not in parameters]:
        notes.append(f"Assumed: PX4's defaults for {', '.join(absent)}, which that file lacks.")
    if ignored := [name for name in UNSIMULATED if parameters.get(name)]:
        notes.append(f"Not in the simulated rate loop: {', '.join(ignored)}, which that file sets.")
    if result.rate_lag < result.motor_lag / 4:
        notes.append("These gains are very high for this airframe, and may make it oscillate: are they its own?")
    return result, notes


def with_suitable_gains(figures: dict[str, Any], source: str) -> Airframe:
    """The airframe with PX4's default gains if they are close to suiting it, and otherwise with gains that do."""
    probe = airframe_from(figures | {"rate_loop": {"p": (1000, 1000, 1000)}}, source)
    lag_per_inertia = 1000 * probe.rate_lag / max(probe.inertia[:2])  # under a gain of 1
    response = max(probe.motor_lag, FASTEST_RESPONSE)
    roll, pitch = (lag_per_inertia * inertia / response for inertia in probe.inertia[:2])
    weakness = probe.rotors.arm / (2 * probe.rotors.torque_ratio)  # of yaw torque against roll torque
    yaw = min(lag_per_inertia * probe.inertia[2] * weakness / YAW_RESPONSE, MAX_YAW_GAIN)
    factors = [suitable / default for suitable, default in zip((roll, pitch, yaw), PX4_DEFAULTS.p, strict=True)]
    if all(abs(math.log(factor)) <= math.log(CLOSE_ENOUGH) for factor in factors):
        factors = [1.0] * 3
    loop = {
        term: [float(f"{factor * gain:.2g}") for factor, gain in zip(factors, getattr(PX4_DEFAULTS, term), strict=True)]
        for term in "pid"
    }
    return airframe_from(figures | {"rate_loop": loop}, source)


def gains_note(airframe: Airframe) -> str:
    """For gains that `with_suitable_gains` chose."""
    which = "PX4's default gains" if airframe.rate_loop == PX4_DEFAULTS else "gains that suit it, not PX4's defaults"
    return f"{ASSUMED_GAINS} {which}. Take those that it flies with from PX4, with `quadtool airframe --params`."
