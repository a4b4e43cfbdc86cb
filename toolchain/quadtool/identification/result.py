"""The airframe that some findings come to, randomised over what remains unsure."""

import math
from typing import Any

import numpy as np

from quadtool.identification.findings import Findings
from quadtool.identification.unknowns import Values
from quadtool.importing.typical import WIDE
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.throttle import throttle_for, thrust_for
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.airframe import MAX_DELAY, Randomisation

COVERED = 3  # standard errors
WIDEST = 3.0  # no policy is of use over more than this factor either way
MEASURED_DRAG = 0.8, 1.25  # the least range, since the air changes
UNKNOWN_SAG = 0.08
GUESSED = WIDE | {"inertia": (0.65, 2.5)}  # many fly on PX4's default gains, and respond slowly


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
    """The usual ranges, widened to all that the log leaves open."""
    values, evidence, assumed = findings.values, findings.evidence, findings.family.base.randomisation
    usual = Randomisation().model_dump() | {"drag": MEASURED_DRAG}

    def offsets(unknown: str) -> Array:
        estimate, error = evidence.get(unknown, (values[unknown], 0))
        return estimate - values[unknown] + COVERED * np.array([-error, error])

    def factors(key: str, **open_factors: Array) -> list[float]:
        guessed = [] if open_factors.keys() <= evidence.keys() else [getattr(assumed, key), GUESSED[key]]
        ends = np.concatenate([usual[key], *guessed, np.clip([*open_factors.values()], 1 / WIDEST, WIDEST).ravel()])
        return [math.floor(100 * ends.min() + 1e-6) / 100, math.ceil(100 * ends.max() - 1e-6) / 100]

    own_delay = (values["delay"] + offsets("delay")).clip(0)  # PX4's, on top of the link's
    return assumed.model_dump() | {
        "mass": factors("mass", hover=(1 + offsets("hover") / values["hover"]) ** (1 + values["curve"])),
        # One factor scales all three axes, so a doubtful yaw must not widen it: roll and pitch would oscillate.
        "inertia": factors("inertia", roll=np.exp(-offsets("roll")), pitch=np.exp(-offsets("pitch"))),
        "motor_lag": factors("motor_lag", lag=np.exp(offsets("lag"))),
        "drag": factors("drag", drag=1 + offsets("drag") / max(values["drag"], 1e-3)),
        "delay": np.minimum(own_delay + assumed.delay, MAX_DELAY).round(3).tolist(),
        "battery_sag": max(assumed.battery_sag, UNKNOWN_SAG * ("voltage_dependence" in findings.unidentified)),
    }
