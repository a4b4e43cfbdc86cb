"""Fitting a flight, and sorting what it tells from what it does not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from quadtool.identification.assumptions import Assumptions
from quadtool.identification.battery import battery_of
from quadtool.identification.fit import Problem, derivatives, held_out, scores
from quadtool.identification.flight import Flight
from quadtool.identification.replay import Candidate, replay, step_responses
from quadtool.identification.unknowns import AXES, UNKNOWNS, Family, Values
from quadtool_bridge.autonomy.lanes import Array

EXPLAINED = 0.6  # the share of a channel's held-out variance that a fit must explain, to be believed
FAST_ENOUGH = 40  # Hz of setpoints, to tell lag from delay
SIGMAS = 2  # standard errors in a stated uncertainty


class Quantity(NamedTuple):
    unknowns: tuple[str, ...]  # the first one's uncertainty decides
    tolerance: float  # the largest standard error that counts as identified
    channels: tuple[str, ...]  # the fit must explain one of these
    needs: str  # what a flight must hold to tell it
    is_quick: bool = False  # happens within tens of milliseconds


FLICKS = "sharp rolls and pitches"
QUANTITIES = {
    "hover_thrust": Quantity(("hover",), 0.02, (), "a steady hover"),
    "thrust_curve": Quantity(("curve",), 0.15, ("down",), "hard climbs and descents"),
    "voltage_dependence": Quantity(("voltage",), 0.2, (), "a longer flight, with a battery monitor"),
    "roll_response": Quantity(("roll",), 0.1, ("roll",), "sharp rolls"),
    "pitch_response": Quantity(("pitch",), 0.1, ("pitch",), "sharp pitches"),
    "yaw_response": Quantity(("yaw",), 0.1, ("yaw",), "sharp turns"),
    "delay": Quantity(("delay",), 0.005, ("roll", "pitch"), FLICKS, is_quick=True),
    "motor_lag": Quantity(("lag",), 0.2, ("roll", "pitch"), FLICKS, is_quick=True),
    "motor_lag_asymmetry": Quantity(("asymmetry",), 0.15, ("down",), "sharp changes of throttle", is_quick=True),
    "drag": Quantity(("drag", "vertical"), 0.05, ("forward", "right"), "fast passes both ways, with a position fix"),
    "quadratic_drag": Quantity(("quadratic",), 0.005, ("forward", "right"), "passes at several speeds"),
    "angular_drag": Quantity(("damping",), 0.25, ("yaw",), "long, fast turns"),
}


@dataclass(frozen=True)
class Findings:
    family: Family
    values: Values
    errors: Values  # standard errors
    unidentified: dict[str, str]  # why, for each such quantity
    rise_times: Array  # s, by axis
    rise_errors: Array
    rate_delays: Array
    predicted: Array  # the IMU, from the log's setpoints
    held_out: Array  # which samples
    validation: dict[str, dict[str, float]]


def find(flight: Flight, assumptions: Assumptions) -> Findings:
    battery, held, assumed = battery_of(flight), held_out(flight), assumptions.values
    base, discharged = assumptions.airframe, float(flight.steps["discharged"].mean())
    family = Family(base.model_copy(update={"battery": battery or base.battery}), discharged)
    problem, judged = Problem(flight, family, assumed, flight.settled & ~held), flight.settled & held

    def predict(values: Values) -> Array:
        return replay([problem.family.candidate(values)], flight.steps)[..., 0]

    def respond(candidates: Sequence[Candidate]) -> tuple[Array, Array]:
        return step_responses(candidates, values["hover"], discharged)

    values = problem.solve(assumed, [name for name in UNKNOWNS if battery or name != "voltage"])
    covariance = problem.covariance(values)
    errors = dict(zip(UNKNOWNS, np.sqrt(np.diag(covariance)).tolist(), strict=True))
    slopes = derivatives(lambda candidates: respond(candidates)[0], family, values, list(UNKNOWNS))
    rise_errors = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
    # An axis is told by its rise time, which can be sure while lag and inertia trade against each other.
    deciding = errors | dict(zip(AXES, rise_errors / respond([family.candidate(values)])[0][:, 0], strict=True))
    deciding |= {"voltage": errors["voltage"] if battery else np.inf}
    explained = {name: score["explained"] for name, score in scores(flight, predict(values), judged).items()}

    unidentified, pinned = {}, {}
    for name, quantity in QUANTITIES.items():
        doubt = _doubt(quantity, flight, explained)
        if doubt or not deciding[quantity.unknowns[0]] <= quantity.tolerance:
            unidentified[name] = f"{doubt or 'too uncertain'}; it needs {quantity.needs}"
            for unknown in quantity.unknowns:  # a sound fit still rules some values out
                reach = np.inf if doubt or unknown == "voltage" else SIGMAS * errors[unknown]
                pinned[unknown] = float(np.clip(assumed[unknown], values[unknown] - reach, values[unknown] + reach))
    if "voltage" in pinned:
        problem = replace(problem, family=Family(base, discharged))
    if pinned:
        values = problem.solve(values | pinned, [name for name in UNKNOWNS if name not in pinned])

    predicted, (rise_times, delays) = predict(values), respond([problem.family.candidate(values)])
    response = rise_times[:, 0], rise_errors, delays[:, 0]
    validation = scores(flight, predicted, judged)
    return Findings(problem.family, values, errors, unidentified, *response, predicted, held, validation)


def _doubt(quantity: Quantity, flight: Flight, explained: dict[str, float]) -> str | None:
    """Why a fit of it is not to be believed, however sure it seems."""
    if quantity.is_quick and flight.setpoint_hz < FAST_ENOUGH:
        return f"setpoints are logged at only {flight.setpoint_hz:.0f} Hz"
    if (best := max((explained[channel] for channel in quantity.channels), default=1)) < EXPLAINED:
        return f"a fit explains only {best:.0%} of the held-out motion"
    return None
