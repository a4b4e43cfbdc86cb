"""The task behind each Gymnasium id, and the options that it takes."""

from pathlib import Path
from typing import Any

from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import validate
from quadtool_sim.airframe import airframe_of, load_airframe
from quadtool_sim.shipped import shipped_bundle
from quadtool_sim.tasks.exercises import Exercise, ExerciseName
from quadtool_sim.tasks.goto import Goto
from quadtool_sim.tasks.navigate import WORLDS, Navigate
from quadtool_sim.tasks.paper_goto import PaperGoto
from quadtool_sim.tasks.task import Task
from quadtool_sim.variant import Variant
from quadtool_sim.world.lidar import load_sensor

POOL_SEED = 0  # of the pools of starts and worlds. Which of them an episode gets is up to the environment's own seed
_EXERCISES: dict[str, ExerciseName] = {
    "Track": "track",
    "Hover": "hover",
    "Height": "height",
    "Speed": "speed",
    "MultiTarget": "multi-target",
}


def task_for(name: str, count: int, **options: Any) -> Task:
    if count < 1:
        raise InputError("num_envs must be at least 1")
    if name in _EXERCISES:
        return _exercise(_EXERCISES[name], count, **options)
    return _goto(count, **options) if name == "Goto" else _navigate(count, **options)


def _variant(**options: Any) -> Variant:
    return validate(options, Variant, "the options")


def _exercise(name: ExerciseName, count: int, recipe: str = "fast") -> Task:
    return Exercise(name, count, POOL_SEED, _variant(recipe=recipe))


def _goto(count: int, airframe: str | Path = "x500", recipe: str = "fast", ticks: int = 1) -> Task:
    variant = _variant(recipe=recipe)
    if ticks < 1 or (recipe == "paper" and ticks > 1):
        raise InputError("ticks must be at least 1, and by the paper's recipe it is 1")
    if recipe == "paper":
        return PaperGoto(load_airframe(airframe), count, POOL_SEED, variant)
    return Goto(load_airframe(airframe), count, POOL_SEED, variant, ticks)


def _navigate(count: int, bundle: str | Path | None = None, sensor: str | None = None, worlds: int = WORLDS) -> Task:
    loaded = Bundle.load(bundle or shipped_bundle())
    lidar: Sensor = load_sensor(sensor) if sensor else loaded.manifest.sensor
    return Navigate(
        airframe_of(loaded), lidar, loaded.policy("controller"), count, POOL_SEED, _variant(training_worlds=worlds)
    )
