"""The airframe that some findings come to, randomised over what remains unsure."""

import math
from typing import Any

from quadtool.identification.findings import Findings
from quadtool.identification.unknowns import AXES, Values
from quadtool.importing.typical import WIDE
from quadtool_bridge.autonomy.throttle import throttle_for, thrust_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.airframe import MAX_DELAY, Randomisation

COVERED = 3  # standard errors
WIDEST = math.log(2.5)  # no policy is of use over more than this factor either way
MEASURED_DRAG = 0.8, 1.25  # the least range, since the air changes
UNKNOWN_SAG = 0.08


def physical_values(findings: Findings, straightening: float) -> Values:
    """A fit sees the thrust curve through THR_MDL_FAC. An airframe holds the motors' own, and the runtime undoes it."""
    values = findings.values
    curve, share = min(values["curve"] + straightening, 1), thrust_for(F(values["hover"]), F(1), F(values["curve"]))
    return values | {"curve": curve, "hover": float(throttle_for(F(share), F(1), F(curve)))}


def airframe_figures(findings: Findings, straightening: float) -> dict[str, Any]:
    """The keys of an airframe file."""
    figures = findings.family.candidate(physical_values(findings, straightening)).airframe.model_dump()
    figures["rate_loop"]["delay"] = min(figures["rate_loop"]["delay"] + max(findings.values["delay"], 0), MAX_DELAY)
    return figures | {"randomisation": _randomisation(findings)}


def _randomisation(findings: Findings) -> dict[str, Any]:
    values, errors, unidentified = findings.values, findings.errors, findings.unidentified
    usual, assumed = Randomisation().model_dump() | {"drag": MEASURED_DRAG}, findings.family.base.randomisation

    def factors(key: str, relative_errors: dict[str, float]) -> tuple[float, float]:
        spans = [usual[key]]
        for quantity, error in relative_errors.items():
            reach = math.exp(min(COVERED * error, WIDEST))
            spans += [getattr(assumed, key), WIDE[key]] if quantity in unidentified else [(1 / reach, reach)]
        return round(min(low for low, _ in spans), 2), round(max(high for _, high in spans), 2)

    delay, margin = max(values["delay"], 0), 0 if "delay" in unidentified else COVERED * errors["delay"]
    delays = assumed.delay[0] + delay - margin, assumed.delay[1] + delay + margin  # the link's, and PX4's own
    return assumed.model_dump() | {
        "mass": factors("mass", {"hover_thrust": (1 + values["curve"]) * errors["hover"] / values["hover"]}),
        "inertia": factors("inertia", {f"{axis}_response": errors[axis] for axis in AXES}),
        "motor_lag": factors("motor_lag", {"motor_lag": errors["lag"]}),
        "drag": factors("drag", {"drag": errors["drag"] / max(values["drag"], 1e-3)}),
        "delay": [round(min(max(seconds, 0), MAX_DELAY), 3) for seconds in delays],
        "battery_sag": max(assumed.battery_sag, UNKNOWN_SAG * ("voltage_dependence" in unidentified)),
    }
