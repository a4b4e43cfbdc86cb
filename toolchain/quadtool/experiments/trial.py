"""A trial: one policy to train and judge, with every setting spelled out."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field

from quadtool.learning.settings import Settings
from quadtool.training.names import Algorithm, Subject, title_of
from quadtool.training.subjects import Bench, settings_for
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.surfaces import WIDEST_VEHICLE
from quadtool_bridge.bundle import sha256
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import validate
from quadtool_bridge.schema import Schema
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.variant import Variant
from quadtool_sim.world.generators import require_suite
from quadtool_sim.world.lidar import load_sensor

Options = Mapping[str, Any]
UNDERNEATH = "controller."  # begins the names of the options of a planner's controller


class _Learning(Schema):
    algo: Algorithm | Literal["mpc"] = "sac"
    budget: float = Field(default=1.0, ge=0.0001, le=100)


class _Place(Schema):
    airframe: str = "x500"
    sensor: str = "paper"
    suite: str = "mixed"
    flights: int = Field(default=200, ge=1, le=100_000)


class Trial(Schema):
    subject: Subject
    seed: int
    airframe: Airframe
    sensor: Sensor
    variant: Variant
    settings: Settings | None  # None for the MPC baseline
    controller: Settings | None = None  # what a planner flies over
    suite: str | None = None  # where a planner is judged: generated worlds, or a hash of world files
    flights: int | None = None

    @property
    def bench(self) -> Bench:
        return Bench(self.airframe, self.sensor, self.variant, self.seed)

    @property
    def key(self) -> str:
        return sha256(json.dumps(self.model_dump(mode="json", exclude_defaults=True), sort_keys=True).encode())[:16]


def trial_of(subject: Subject, options: Options, seed: int) -> Trial:
    """An option is a field of `_Learning`, `_Place`, `Variant`, or the learner's settings."""
    own = {name: value for name, value in options.items() if not name.startswith(UNDERNEATH)}
    lower = {name.removeprefix(UNDERNEATH): value for name, value in options.items() if name not in own}
    given, place, variant = set(own), _taken(own, _Place), _taken(own, Variant)
    unused = given - _options_of(subject) - own.keys()
    if subject != "planner" or variant.single_layer:
        unused |= options.keys() - given
    unused |= given & {"distance_weight"} if variant.single_layer else set()
    unused |= given & {"budget", "progress_weight", "training_worlds"} if own.get("algo") == "mpc" else set()
    if unused:
        raise InputError(f"{min(unused)} has no bearing on this {title_of(subject)}")
    require_suite(place.suite)
    airframe = load_airframe(place.airframe)
    common = dict(subject=subject, seed=seed, airframe=airframe, sensor=load_sensor(place.sensor), variant=variant)
    settings = _settings(subject, own, airframe, variant)
    if subject != "planner":
        return Trial.model_validate(common | {"settings": settings})
    if airframe.radius > WIDEST_VEHICLE:
        raise InputError(f"the planner is for a radius of up to {WIDEST_VEHICLE} m")
    if settings is None and (variant.recipe == "paper" or variant.plan_hz != 10):
        raise InputError("mpc plans at 10 Hz, over the fast recipe's controller")
    controller = None if variant.single_layer else _settings("controller", lower, airframe, variant)
    judged = {"suite": place.suite, "flights": place.flights}
    return Trial.model_validate(common | judged | {"settings": settings, "controller": controller})


def _options_of(subject: Subject) -> set[str]:
    if subject == "planner":
        return {*_Place.model_fields, *Variant.model_fields} - {"control_hz"}
    return {"recipe", *(["airframe", "control_hz", "distance_weight"] if subject == "controller" else [])}


def _taken(options: dict[str, Any], model: Any) -> Any:
    return validate({name: options.pop(name) for name in model.model_fields if name in options}, model, "the options")


def _settings(subject: Subject, options: Options, airframe: Airframe, variant: Variant) -> Settings | None:
    changes = dict(options)
    learning = _taken(changes, _Learning)
    if learning.algo != "mpc":
        return settings_for(subject, airframe, learning.algo, learning.budget, variant, changes)
    if subject != "planner" or changes:
        raise InputError("mpc is a planner, and has none of a learner's settings")
    return None
