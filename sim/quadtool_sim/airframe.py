"""Airframe files: an X-shaped quadrotor, its PX4 rate gains, and how much of each is uncertain."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import AfterValidator, Field, NonNegativeFloat, PositiveFloat, model_validator

from quadtool_bridge.autonomy.controller import AMPLE_THRUST, ControlModel
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.autonomy.throttle import throttle_for
from quadtool_bridge.autonomy.vectors import GRAVITY, F, G
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_toml, validate
from quadtool_bridge.schema import Schema
from quadtool_sim.vehicle.rate_loop import YAW_CEILING

if TYPE_CHECKING:
    from quadtool_bridge.bundle import Bundle

PRESETS = Path(__file__).with_name("presets")
MIN_THRUST_TO_WEIGHT = 1.25
MAX_DELAY = 0.1  # s
MAX_RATE_LAG = 0.5  # s
BRISK, SLUGGISH = 0.05, 0.14  # s that the rate loop and the motors lag together
DOUBTFUL_DRAG = 0.25  # 1/s
SLOWEST_TURNING = 0.3
PLANNER_SPEED = 4.0  # m/s
PLANNER_ACCELERATION = 6.0  # m/s²


def _ordered(span: tuple[float, float]) -> tuple[float, float]:
    if span[0] > span[1]:
        raise ValueError("a range is [low, high]")
    return span


Gains = tuple[NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
PositiveTriple = tuple[PositiveFloat, PositiveFloat, PositiveFloat]
Factors = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ordered)]
Delay = Annotated[float, Field(ge=0, le=MAX_DELAY)]
Loss = Annotated[float, Field(ge=0, le=0.3)]


class Rotors(Schema):
    arm: float = Field(gt=0, le=2)  # m from the centre to each rotor
    max_thrust: PositiveFloat  # N, each
    torque_ratio: PositiveFloat = 0.016  # N·m of yaw torque per N of thrust
    curve: float = Field(default=1.0, ge=0, le=1)  # 0: thrust is linear in throttle; 1: quadratic
    lag_up: float = Field(default=0.03, ge=0, le=0.5)  # s
    lag_down: float = Field(default=0.03, ge=0, le=0.5)  # s
    momentum: NonNegativeFloat = 0.0  # N·m·s; one rotor's inertia times its full speed


class Drag(Schema):
    rotor: NonNegativeFloat = 0.0  # N per m/s, in the rotors' plane, at full rotor speed
    linear: NonNegativeFloat = 0.0  # N per m/s
    quadratic: NonNegativeFloat = 0.0  # N per (m/s)²
    angular: NonNegativeFloat = 0.0  # N·m per rad/s


class Battery(Schema):
    sag: Loss = 0.0  # share of rotor speed lost at full load
    fade: Loss = 0.0  # share of rotor speed lost once empty
    endurance: PositiveFloat = 600.0  # s at full load


class RateLoop(Schema):
    """PX4's MC_*RATE_P, _I and _D for roll, pitch and yaw. The defaults are PX4's."""

    p: PositiveTriple = (0.15, 0.15, 0.2)
    i: Gains = (0.2, 0.2, 0.1)
    d: Gains = (0.003, 0.003, 0.0)
    yaw_cutoff: PositiveFloat = 2.0  # Hz; MC_YAW_TQ_CUTOFF
    delay: Delay = 0.01  # s from sending a command to the rate loop using it


class Randomisation(Schema):
    """What each training vehicle draws from. Factors multiply the airframe's figure."""

    mass: Factors = (0.75, 1.25)
    inertia: Factors = (0.75, 1.5)
    motor_lag: Factors = (0.7, 1.6)
    drag: Factors = (0.5, 2.0)
    rotor_thrust: Factors = (0.97, 1.03)  # for each rotor separately
    delay: Annotated[tuple[Delay, Delay], AfterValidator(_ordered)] = (0.005, 0.04)  # s
    battery_sag: Loss = 0.04  # up to this much on top of the airframe's
    wind: float = Field(default=5.0, ge=0, le=30)  # m/s, at most
    gust: float = Field(default=0.5, ge=0, le=10)  # m/s RMS, at most


class Airframe(Schema):
    version: Literal[1] = 1
    name: str = Field(default="custom", pattern=r"^\w[\w .+-]{0,63}$")
    mass: PositiveFloat  # kg
    inertia: PositiveTriple  # kg·m² about the forward, right and down axes
    radius: float = Field(gt=0, le=3)  # m; the sphere that must touch nothing
    rotors: Rotors
    drag: Drag = Drag()
    battery: Battery = Battery()
    rate_loop: RateLoop = RateLoop()
    randomisation: Randomisation = Randomisation()

    @model_validator(mode="after")
    def _can_fly(self) -> "Airframe":
        if self.thrust_to_weight < MIN_THRUST_TO_WEIGHT:
            verdict = "cannot lift itself" if self.thrust_to_weight <= 1 else "has too little thrust to manoeuvre"
            raise ValueError(
                f"the airframe {verdict}: thrust-to-weight is {self.thrust_to_weight:.2f} and must be at least "
                f"{MIN_THRUST_TO_WEIGHT} (mass is in kg, rotors.max_thrust in N for each rotor)"
            )
        if self.rate_lag > MAX_RATE_LAG:
            raise ValueError(
                f"the rate loop would take {self.rate_lag:.2g} s to respond, and may take {MAX_RATE_LAG} s at most: "
                "check inertia (in kg·m²) and rate_loop.p"
            )
        if self.radius < self.rotors.arm:
            raise ValueError("radius is less than rotors.arm, but must take in the whole vehicle")
        return self

    @property
    def max_thrust(self) -> float:
        """Collective thrust over mass at full throttle on a full battery, in m/s²."""
        speed, curve = 1 - self.battery.sag, self.rotors.curve
        return 4 * self.rotors.max_thrust * speed * (1 - curve + curve * speed) / self.mass

    @property
    def thrust_to_weight(self) -> float:
        return self.max_thrust / GRAVITY

    @property
    def lever(self) -> float:
        """Each rotor's distance from the roll and pitch axes."""
        return self.rotors.arm / math.sqrt(2)

    @property
    def motor_lag(self) -> float:
        return (self.rotors.lag_up + self.rotors.lag_down) / 2

    @property
    def rate_lag(self) -> float:
        """The time constant of the slower of the roll and pitch rate loops at hover, in s."""
        curve, share = self.rotors.curve, self.mass * GRAVITY / (4 * self.rotors.max_thrust)
        slope = math.sqrt((1 - curve) ** 2 + 4 * curve * share)  # of thrust against throttle
        torque = 2 * self.rotors.arm * self.rotors.max_thrust * slope  # N·m for a unit of the loop's output
        return max(self.inertia[k] / (self.rate_loop.p[k] * torque) for k in (0, 1))

    @property
    def sluggishness(self) -> float:
        """From 0 to 1: how easily it is set swinging, because it responds slowly or has little thrust to spare."""
        slow = (self.rate_lag + self.motor_lag - BRISK) / (SLUGGISH - BRISK)
        weak = 2 * (1 - (self.max_thrust - GRAVITY) / float(AMPLE_THRUST))
        return min(max(slow, weak, 0.0), 1.0)

    @property
    def may_lack_damping(self) -> bool:
        """Whether it is sluggish and may have far less drag than the controller makes up for, which feeds a swing."""
        return self.sluggishness > 0 and self.hover_drag * (1 - self.randomisation.drag[0]) > DOUBTFUL_DRAG

    @property
    def hover_drag(self) -> float:
        """In the rotors' plane, in 1/s."""
        return (self.drag.rotor / math.sqrt(self.thrust_to_weight) + self.drag.linear) / self.mass

    @property
    def control_model(self) -> ControlModel:
        # PX4's mixer turns with the throttle between a hover and either end. Past that it costs tilt or height.
        hover = float(throttle_for(G, F(self.max_thrust), F(self.rotors.curve)))
        room = 0.6 * min(hover, float(YAW_CEILING) - hover) / self.rate_loop.p[2]
        turning = min(1 - self.sluggishness / 2, max(room, SLOWEST_TURNING))
        return ControlModel(max_thrust=self.max_thrust, drag=self.hover_drag, motor_lag=self.motor_lag, turning=turning)

    @property
    def level_acceleration(self) -> float:
        """The most that it can accelerate without losing height, in m/s²."""
        return math.sqrt(self.max_thrust**2 - GRAVITY**2)

    @property
    def envelope(self) -> Envelope:
        """Half the acceleration that it has, and a speed at which drag takes no more than half of that."""
        acceleration = min(self.level_acceleration / 2, PLANNER_ACCELERATION)
        speed = min(PLANNER_SPEED, 0.5 * acceleration / max(self.hover_drag, 1e-3))
        return Envelope(radius=self.radius, speed=speed, acceleration=acceleration)


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def load_airframe(name_or_file: str | Path) -> Airframe:
    if name_or_file in preset_names():
        return read_toml(PRESETS / f"{name_or_file}.toml", Airframe)
    if not Path(name_or_file).exists():
        raise InputError(f"airframe {str(name_or_file)!r} is neither a file nor a preset ({', '.join(preset_names())})")
    return read_toml(Path(name_or_file), Airframe)


def airframe_of(bundle: "Bundle") -> Airframe:
    return validate(bundle.manifest.airframe, Airframe, f"{bundle.path}: airframe")
