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

EXPLAINED = 0.5  # the share of a channel's held-out variance that a fit must explain, to be believed
SMALL_DRAG = 0.2  # 1/s; an error in a smaller one counts as a share of this


class Quantity(NamedTuple):
    unknowns: tuple[str, ...]  # the first one's uncertainty decides
    tolerance: float  # the largest standard error that counts as identified
    channels: tuple[str, ...]  # the fit must explain one of these
    needs: str  # what a flight must hold to tell it
    setpoint_hz: float = 0  # the least


# These are settled in turn. Left free where the log is silent on them, the earlier would blur the later.
RESPONSES = {
    "roll_response": Quantity(("roll",), 0.1, ("roll",), "sharp rolls", 40),
    "pitch_response": Quantity(("pitch",), 0.1, ("pitch",), "sharp pitches", 40),
    "yaw_response": Quantity(("yaw",), 0.1, ("yaw",), "sharp turns", 40),
}
DETAILS = {
    "voltage_dependence": Quantity(("voltage",), 0.2, (), "a longer flight, with a battery monitor"),
    "motor_lag_asymmetry": Quantity(("asymmetry",), 0.15, ("down",), "sharp changes of throttle", 90),
    "quadratic_drag": Quantity(("quadratic",), 0.005, ("forward", "right"), "passes at several speeds"),
    "angular_drag": Quantity(("damping",), 0.2, ("yaw",), "long, fast turns"),
}
MAIN = {
    "hover_thrust": Quantity(("hover",), 0.02, (), "a steady hover"),
    "thrust_curve": Quantity(("curve",), 0.12, ("down",), "hard climbs and descents"),
    "delay": Quantity(("delay",), 0.005, ("roll", "pitch"), "sharp rolls and pitches", 90),
    "motor_lag": Quantity(("lag",), 0.15, ("roll", "pitch"), "sharp rolls and pitches", 90),
    "drag": Quantity(("drag", "vertical"), 0.15, ("forward", "right"), "fast passes both ways, with a position fix"),
}


@dataclass(frozen=True)
class Findings:
    family: Family
    values: Values
    evidence: dict[str, tuple[float, float]]  # estimate and standard error, of each unknown whose fit is believed
    unidentified: dict[str, str]  # why, for each such quantity
    rise_times: Array  # s, by axis
    rise_errors: Array
    rate_delays: Array
    predicted: Array  # the IMU, from the log's setpoints
    held_out: Array  # which samples
    validation: dict[str, dict[str, float]]


def find(flight: Flight, assumptions: Assumptions) -> Findings:
    battery, held, assumed = battery_of(flight), held_out(flight), assumptions.values
    plain = Family(assumptions.airframe, float(flight.steps["discharged"].mean()))
    family = replace(plain, base=plain.base.model_copy(update={"battery": battery})) if battery else plain
    problem, judged = Problem(flight, family, assumed, flight.settled & ~held), flight.settled & held
    free = [name for name in UNKNOWNS if battery or name != "voltage"]
    values = problem.solve(assumed, free)
    evidence: dict[str, tuple[float, float]] = {}
    unidentified: dict[str, str] = {}

    def predict() -> Array:
        return replay([problem.family.candidate(values)], flight.steps)[..., 0]

    def respond(candidates: Sequence[Candidate]) -> tuple[Array, Array]:
        return step_responses(candidates, values["hover"], plain.discharged)

    for quantities in RESPONSES, DETAILS, MAIN:
        covariance = problem.covariance(values, free)
        errors = {"voltage": np.inf} | dict(zip(free, np.sqrt(np.diag(covariance)).tolist(), strict=True))
        deciding = errors | {"drag": errors["drag"] / max(values["drag"], SMALL_DRAG)}
        if quantities is RESPONSES:  # a rise time can be sure while lag and inertia trade against each other
            slopes = derivatives(lambda candidates: respond(candidates)[0], family, values, free)
            rise_errors = np.sqrt(np.diag(slopes @ covariance @ slopes.T))
            deciding = dict(zip(AXES, rise_errors / respond([family.candidate(values)])[0][:, 0], strict=True))
        validation, pinned = scores(flight, predict(), judged), {}
        for name, quantity in quantities.items():
            explained = max((validation[channel]["explained"] for channel in quantity.channels), default=1)
            if explained >= EXPLAINED:
                evidence |= {unknown: (values[unknown], errors[unknown]) for unknown in quantity.unknowns}
            if why := _doubt(quantity, explained, flight.setpoint_hz, deciding[quantity.unknowns[0]]):
                unidentified[name] = why
                for unknown in quantity.unknowns[:1] if explained >= EXPLAINED else quantity.unknowns:
                    pinned[unknown] = _nearest(assumed[unknown], evidence.get(unknown))
        if "voltage" in pinned:
            problem, pinned["voltage"] = replace(problem, family=plain), assumed["voltage"]
        free = [name for name in free if name not in pinned]
        values = problem.solve(values | pinned, free) if pinned else values

    values = {name: round(value, 5) for name, value in values.items()}
    predicted, (rise_times, delays) = predict(), respond([problem.family.candidate(values)])
    unidentified = {name: unidentified[name] for name in RESPONSES | MAIN | DETAILS if name in unidentified}
    response, validation = (rise_times[:, 0], rise_errors, delays[:, 0]), scores(flight, predicted, judged)
    return Findings(problem.family, values, evidence, unidentified, *response, predicted, held, validation)


def _doubt(quantity: Quantity, explained: float, setpoint_hz: float, error: float) -> str | None:
    if setpoint_hz < quantity.setpoint_hz:
        return f"setpoints are logged at only {setpoint_hz:.0f} Hz; it needs SDLOG_PROFILE 17"
    if explained < EXPLAINED:
        return f"a fit explains only {explained:.0%} of the held-out motion; it needs {quantity.needs}"
    return None if error <= quantity.tolerance else f"too uncertain; it needs {quantity.needs}"


def _nearest(assumed: float, evidence: tuple[float, float] | None) -> float:
    """Even a fit that is too unsure to report rules some values out."""
    estimate, error = evidence or (assumed, 0)
    return min(max(assumed, estimate - error), estimate + error)
