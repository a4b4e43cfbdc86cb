"""The task behind each Gymnasium id, and the options that it takes."""

from pathlib import Path
from typing import Any

from pydantic import Field

from quadtool_bridge.autonomy.lanes import CONTROL_HZ
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import validate
from quadtool_bridge.schema import Schema
from quadtool_bridge.shipped import bundle_named, shipped_bundle
from quadtool_sim.airframe import airframe_of, load_airframe
from quadtool_sim.tasks.exercises import Exercise, ExerciseName
from quadtool_sim.tasks.goto import Goto
from quadtool_sim.tasks.navigate import WORLDS, Navigate
from quadtool_sim.tasks.paper_goto import PaperGoto
from quadtool_sim.tasks.task import Task
from quadtool_sim.variant import Recipe, Variant
from quadtool_sim.world.lidar import load_sensor

POOL_SEED = 0  # of the pools of starts and worlds. Which of them an episode gets is up to the environment's own seed
_EXERCISES: dict[str, ExerciseName] = {
    "Track": "track",
    "Hover": "hover",
    "Height": "height",
    "Speed": "speed",
    "MultiTarget": "multi-target",
}


class _ExerciseOptions(Schema):
    recipe: Recipe = "fast"


class _GotoOptions(_ExerciseOptions):
    airframe: str = "x500"
    ticks: int = Field(default=1, ge=1, le=CONTROL_HZ)


class _NavigateOptions(Schema):
    bundle: Path | None = None
    sensor: str | None = None
    worlds: int = Field(default=WORLDS, ge=1, le=10_000)


def task_for(name: str, count: int, privileged: bool, **options: Any) -> Task:
    if count < 1:
        raise InputError("num_envs must be at least 1")
    source = f"quadtool/{name}-v0"
    if name in _EXERCISES:
        recipe = validate(options, _ExerciseOptions, source).recipe
        return Exercise(_EXERCISES[name], count, POOL_SEED, Variant(recipe=recipe))
    if name == "Goto":
        return _goto(count, privileged, validate(options, _GotoOptions, source))
    return _navigate(count, validate(options, _NavigateOptions, source))


def _goto(count: int, privileged: bool, options: _GotoOptions) -> Task:
    airframe, variant = load_airframe(options.airframe), Variant(recipe=options.recipe)
    if options.recipe == "fast":
        return Goto(airframe, count, POOL_SEED, variant, options.ticks, privileged)
    if options.ticks > 1:
        raise InputError("by the paper's recipe, a step is one tick")
    return PaperGoto(airframe, count, POOL_SEED, variant)


def _navigate(count: int, options: _NavigateOptions) -> Task:
    bundle, variant = (
        Bundle.load(bundle_named(options.bundle or shipped_bundle())),
        Variant(training_worlds=options.worlds),
    )
    sensor = load_sensor(options.sensor) if options.sensor else bundle.manifest.sensor
    return Navigate(airframe_of(bundle), sensor, bundle.policy("controller"), count, POOL_SEED, variant)
