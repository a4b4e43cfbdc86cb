"""What a fit varies, and the vehicle that each choice stands for.

A log shows accelerations, never forces. So the unknowns are free of mass and size, which only scale the airframe.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

from quadtool.identification.battery import MAX_LOSS
from quadtool.identification.replay import Candidate
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.airframe import Airframe, Battery, Drag

AXES = "roll", "pitch", "yaw"
Values = dict[str, float]


class Unknown(NamedTuple):
    low: float
    high: float
    spread: float  # how far from the assumed value it is likely to be


UNKNOWNS = {
    "hover": Unknown(0.03, 0.97, 0.2),  # throttle, on the battery as it was in the mean
    "curve": Unknown(0, 1, 0.5),
    "voltage": Unknown(0, 1.5, 1),  # 1: rotor speed follows the voltage; 0: it does not depend on it
    # The logarithm of the angular acceleration, in rad/s², for a unit of the rate loop's output in a hover.
    **dict.fromkeys(AXES, Unknown(0, 9, 1)),
    "lag": Unknown(math.log(0.004), math.log(0.25), 0.7),  # logarithm of s
    "asymmetry": Unknown(-0.7, 1.3, 0.4),  # logarithm of lag_down over lag_up
    "delay": Unknown(-0.02, 0.06, 0.02),  # s
    "damping": Unknown(0, 10, 1),  # 1/s, of yaw
    "drag": Unknown(0, 3, 0.5),  # 1/s, in the rotors' plane in a hover
    "vertical": Unknown(0, 1, 0.5),  # the share of that which also acts along the thrust
    "quadratic": Unknown(0, 0.5, 0.03),  # 1/m
    **dict.fromkeys(("wind_north", "wind_east"), Unknown(-30, 30, 3)),  # m/s
    **dict.fromkeys(("bias_forward", "bias_right"), Unknown(-3, 3, 0.3)),  # m/s²
}


@dataclass(frozen=True)
class Family:
    """The vehicles that share the mass, size, gains and battery of `base`."""

    base: Airframe
    discharged: float  # the battery's mean state in the log

    def candidate(self, values: Values) -> Candidate:
        base, curve, hover = self.base, values["curve"], values["hover"]
        mass, rotors = base.mass, base.rotors
        sag, fade = (min(values["voltage"] * loss, MAX_LOSS) for loss in (base.battery.sag, base.battery.fade))
        speed = hover * (1 - sag * hover**3 - fade * self.discharged)
        max_thrust = mass * GRAVITY / (4 * speed * (1 - curve + curve * speed))
        slope = _slope(max_thrust, curve, speed) * speed / hover
        roll, pitch = (2 * rotors.arm * slope / math.exp(values[axis]) for axis in AXES[:2])
        yaw = base.inertia[2] * (roll + pitch) / sum(base.inertia[:2])  # the log tells only torque over it
        lag_up = 2 * math.exp(values["lag"]) / (1 + math.exp(values["asymmetry"]))
        fitted = {
            "max_thrust": max_thrust,
            "curve": curve,
            "torque_ratio": math.exp(values["yaw"]) * yaw / (4 * slope),
            "lag_up": lag_up,
            "lag_down": lag_up * math.exp(values["asymmetry"]),
        }
        drag = Drag.model_construct(
            rotor=mass * values["drag"] * (1 - values["vertical"]) / speed,
            linear=mass * values["drag"] * values["vertical"],
            quadratic=mass * values["quadratic"],
            angular=yaw * values["damping"],
        )
        battery = Battery.model_construct(sag=sag, fade=fade, endurance=base.battery.endurance)
        # Unchecked, because a fit may pass through vehicles that cannot fly.
        parts = {"rotors": rotors.model_copy(update=fitted), "drag": drag, "battery": battery}
        airframe = base.model_copy(update=parts | {"inertia": (roll, pitch, yaw)})
        wind, bias = (values["wind_north"], values["wind_east"]), (values["bias_forward"], values["bias_right"])
        return Candidate(airframe, values["delay"], wind, bias)


def values_of(airframe: Airframe, hover: float) -> Values:
    """Those of an airframe that hovers at this throttle, in still air."""
    rotors, drag, mass = airframe.rotors, airframe.drag, airframe.mass
    max_thrust = mass * GRAVITY / (4 * hover * (1 - rotors.curve + rotors.curve * hover))
    levers = 2 * rotors.arm, 2 * rotors.arm, 4 * rotors.torque_ratio
    slope, in_plane = _slope(max_thrust, rotors.curve, hover), drag.rotor * hover + drag.linear
    lag_up, lag_down = max(rotors.lag_up, 1e-3), max(rotors.lag_down, 1e-3)
    values = dict.fromkeys(UNKNOWNS, 0.0) | {
        "hover": hover,
        "curve": rotors.curve,
        "voltage": 1.0,
        **{axis: math.log(levers[k] * slope / airframe.inertia[k]) for k, axis in enumerate(AXES)},
        "lag": math.log((lag_up + lag_down) / 2),
        "asymmetry": math.log(lag_down / lag_up),
        "damping": drag.angular / airframe.inertia[2],
        "drag": in_plane / mass,
        "vertical": drag.linear / in_plane if in_plane else 0.0,
        "quadratic": drag.quadratic / mass,
    }
    return {name: min(max(values[name], low), high) for name, (low, high, _) in UNKNOWNS.items()}


def _slope(max_thrust: float, curve: float, speed: float) -> float:
    """Of one rotor's thrust against its speed."""
    return max_thrust * (1 - curve + 2 * curve * speed)
