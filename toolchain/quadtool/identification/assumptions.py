"""The vehicle that a fit starts from, and that stands in for whatever the log cannot tell."""

import math
from dataclasses import dataclass

from quadtool.identification.flight import Flight
from quadtool.identification.unknowns import AXES, Values, values_of
from quadtool.importing.gains import rate_loop_from
from quadtool.importing.typical import Measured, typical_airframe
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.airframe import Airframe, load_airframe


@dataclass(frozen=True)
class Assumptions:
    airframe: Airframe  # with the log's gains
    values: Values
    straightening: float  # THR_MDL_FAC: how much of the thrust curve PX4 undoes


def assume(flight: Flight, measured: Measured, given: Airframe | None) -> Assumptions:
    parameters = {"MC_YAW_TQ_CUTOFF": 0.0} | flight.parameters  # older versions have no such filter
    loop, factor = rate_loop_from(parameters), parameters.get("THR_MDL_FAC", 0.0)
    factor = factor if 0 < factor <= 1 else 0.0
    hover = min(max(float(flight.sampled("setpoint")[:, 3].mean()), 0.05), 0.85)
    like = given or _typical(measured, float(throttle_for(F(hover), F(1), F(factor))))
    rotors = like.rotors.model_copy(update={"curve": max(like.rotors.curve - factor, 0.0)})
    values = values_of(like.model_copy(update={"rotors": rotors}), hover)
    if not given:  # its owner has tuned the real vehicle, so that responds as a well-tuned one does
        for axis, suitable, flown in zip(AXES, like.rate_loop.p, loop.p, strict=True):
            values[axis] += math.log(suitable / flown)
    airframe = like.model_copy(update={"rate_loop": loop.model_copy(update={"delay": like.rate_loop.delay})})
    return Assumptions(_scaled(airframe, measured), values, factor)


def _typical(measured: Measured, hover: float) -> Airframe:
    """A mass or a size that was not measured follows from the other, as for an X500 scaled up or down."""
    x500 = load_airframe("x500")
    wheelbase = measured.wheelbase or 2 * x500.rotors.arm * ((measured.mass or x500.mass) / x500.mass) ** (1 / 3)
    mass = measured.mass or x500.mass * (wheelbase / (2 * x500.rotors.arm)) ** 3
    return typical_airframe(mass, wheelbase, min(hover, 0.85))


def _scaled(airframe: Airframe, measured: Measured) -> Airframe:
    """Only what a fit keeps of it is scaled."""
    size = (measured.wheelbase or 2 * airframe.rotors.arm) / (2 * airframe.rotors.arm)
    rotors = airframe.rotors.model_copy(update={"arm": size * airframe.rotors.arm})
    changes = {"mass": measured.mass or airframe.mass, "radius": size * airframe.radius, "rotors": rotors}
    return airframe.model_copy(update=changes)
