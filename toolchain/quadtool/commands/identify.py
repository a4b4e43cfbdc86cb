"""quadtool identify"""

import math
import shlex
from argparse import Namespace
from typing import Any

from quadtool.identification.assumptions import assume
from quadtool.identification.findings import Findings, find
from quadtool.identification.flight import SAMPLE_HZ, Flight, flight_of
from quadtool.identification.plot import plot_fit
from quadtool.identification.result import airframe_figures
from quadtool.identification.ulog import read_log
from quadtool.identification.unknowns import AXES
from quadtool.importing.airframe_file import airframe_from, airframe_name, write_airframe
from quadtool.importing.typical import Measured
from quadtool.workspace import claim_file
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError, printable
from quadtool_sim.airframe import Airframe, load_airframe

SIGMAS = 2  # standard errors in a stated uncertainty


def run(options: Namespace) -> Result:
    log, out = options.log, options.out
    claim_file(out)
    if (picture := out.with_suffix(".png")).name.lower() == out.name.lower():
        raise InputError(f"{out}: an airframe file is TOML, so name it .toml")
    claim_file(picture)
    given = load_airframe(options.airframe) if options.airframe else None
    flight = flight_of(read_log(log))
    try:
        assumptions = assume(flight, Measured(options.mass, options.wheelbase), given)
    except InputError as error:
        raise InputError(f"{log}: {error}") from None
    findings, name = find(flight, assumptions), airframe_name(out.stem)
    if why := findings.unidentified.get("hover_thrust"):
        raise InputError(f"{log}: not even the hover thrust can be told: {why}")
    figures = airframe_figures(findings, assumptions.straightening) | {"name": name}
    airframe = airframe_from(figures, f"as fitted to {log}")

    unidentified = _unmeasured(options, airframe) | findings.unidentified
    notes = [
        f"Identified from {len(flight.times) / SAMPLE_HZ:.0f} s of flight in {log}:",
        *(f"  {line}" for line in _identified(findings, airframe, flight)),
        "Held-out motion explained: "
        + ", ".join(f"{channel} {score['explained']:.0%}" for channel, score in findings.validation.items()),
        f"Unidentified, and taken from {options.airframe or 'a typical vehicle'} as far as the log allows:",
        *(f"  {quantity}: {why}" for quantity, why in unidentified.items()),
    ]
    plot_fit(picture, flight, findings, f"{name}: the simulator against the log")
    write_airframe(out, airframe, notes)
    lines = [*notes, f"Wrote {out} and {picture}. Next: quadtool train --airframe {shlex.quote(str(out))}"]
    summary = {"airframe": str(out), "plot": str(picture), "seconds_used": len(flight.times) / SAMPLE_HZ}
    summary |= _figures(findings, airframe) | {"validation": findings.validation}
    summary |= {"unidentified": list(unidentified), "reasons": unidentified}
    return Result(True, "\n".join(map(printable, lines)), summary)


def _unmeasured(options: Namespace, airframe: Airframe) -> dict[str, str]:
    """What no log tells."""
    reasons = {
        "mass": f"{airframe.mass:.3g} kg, which only scales the other figures; give --mass",
        "wheelbase": f"{2 * airframe.rotors.arm:.3g} m; give --wheelbase",
        "radius": f"{airframe.radius:.3g} m, which obstacles are kept clear of: CHECK that it takes in the vehicle",
        "link_delay": "the time from the companion to PX4 is in no log of PX4's",
    }
    return {name: why for name, why in reasons.items() if not getattr(options, name, None)}


def _figures(findings: Findings, airframe: Airframe) -> dict[str, Any]:
    def told(quantity: str, figure: float) -> float | None:
        return None if quantity in findings.unidentified else float(f"{figure:.4g}")

    def by_axis(figures: Any) -> list[float | None]:
        return [told(f"{axis}_response", figure) for axis, figure in zip(AXES, figures, strict=True)]

    values = findings.values
    return {
        "hover_thrust": told("hover_thrust", values["hover"]),
        "thrust_curve": told("thrust_curve", airframe.rotors.curve),
        "thrust_to_weight": told("thrust_curve", airframe.thrust_to_weight),
        "voltage_dependence": told("voltage_dependence", values["voltage"]),
        "rate_rise_time": by_axis(findings.rise_times),
        "rate_delay": by_axis(findings.rate_delays),
        "motor_lag": told("motor_lag", airframe.motor_lag),
        "drag": told("drag", values["drag"]),
    }


def _identified(findings: Findings, airframe: Airframe, flight: Flight) -> list[str]:
    values, rotors, battery = findings.values, airframe.rotors, airframe.battery
    margins = dict.fromkeys(values, 0.0) | {name: SIGMAS * error for name, (_, error) in findings.evidence.items()}
    highest = flight.sampled("setpoint")[:, 3].max()
    responses = zip(AXES, findings.rise_times, SIGMAS * findings.rise_errors, findings.rate_delays, strict=True)
    lines = {
        "hover_thrust": f"{values['hover']:.3f} ± {margins['hover']:.3f}",
        "thrust_curve": f"{rotors.curve:.2f} ± {margins['curve']:.2f}, flown up to a throttle of {highest:.2f}; "
        f"thrust-to-weight {airframe.thrust_to_weight:.2f}",
        "voltage_dependence": f"{values['voltage']:.2f} ± {margins['voltage']:.2f}; rotors lose {battery.sag:.1%} of "
        f"their speed at full load, and {battery.fade:.1%} once empty",
        **{
            f"{axis}_response": f"63 % after {1000 * rise:.0f} ± {math.ceil(1000 * margin)} ms, "
            f"of which {1000 * delay:.0f} ms are delay"
            for axis, rise, margin, delay in responses
        },
        "delay": f"{round(1000 * values['delay'])} ± {math.ceil(1000 * margins['delay'])} ms inside PX4",
        "motor_lag": f"{1000 * airframe.motor_lag:.0f} ± {math.ceil(1000 * airframe.motor_lag * margins['lag'])} ms",
        "motor_lag_asymmetry": f"{1000 * rotors.lag_up:.0f} ms up, {1000 * rotors.lag_down:.0f} ms down",
        "drag": f"{values['drag']:.2f} ± {margins['drag']:.2f} m/s² per m/s",
        "quadratic_drag": f"{values['quadratic']:.3f} ± {margins['quadratic']:.3f} m/s² per (m/s)²",
        "angular_drag": f"{values['damping']:.2f} ± {margins['damping']:.2f} rad/s² per rad/s of yaw",
    }
    return [f"{quantity}: {line}" for quantity, line in lines.items() if quantity not in findings.unidentified]
