"""Carrying out a trial. This is the job that a worker runs."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

import numpy as np

from quadtool.evaluation.controller_gate import final_error
from quadtool.evaluation.parallel import fly_worlds
from quadtool.experiments.convergence import History, levelled_at, train
from quadtool.experiments.results import Outcome
from quadtool.experiments.trial import Trial
from quadtool.jobs import Workers
from quadtool.learning.actor import FrozenActor
from quadtool.learning.settings import Settings
from quadtool.training.names import Subject
from quadtool.training.subjects import Bench, shares_from
from quadtool_sim.variant import Variant
from quadtool_sim.world.generators import EVALUATION, suite
from quadtool_sim.world.world import World

Figures = dict[str, float | None]


def run_trial(trial: Trial, worlds: Sequence[World] = (), device: str = "cpu") -> Outcome:
    """A planner is flown through `worlds`, if there are any, in place of its suite."""
    bench, figures, curve, controller, policy = trial.bench, Figures(), list[float](), None, None
    if trial.controller:
        variant = Variant(recipe=trial.variant.recipe, distance_weight=trial.variant.distance_weight)
        controller, found = _controller(replace(bench, variant=variant), trial.controller, device)
        figures |= {f"controller_{name}": value for name, value in found.items()}
    if trial.settings:
        policy, found, curve = _trained(bench, trial.subject, trial.settings, controller, device)
        figures |= found
    if trial.subject == "planner":
        assert trial.suite and trial.flights
        worlds = worlds or suite(trial.suite, EVALUATION, trial.flights, trial.airframe.radius)
        figures |= _flown(bench, controller, policy, worlds)
    else:
        assert policy
        figures |= _gated(bench, trial.subject, policy)
    return Outcome(figures={name: _rounded(x) for name, x in figures.items()}, curve=[*map(_rounded, curve)])


@lru_cache
def _controller(bench: Bench, settings: Settings, device: str) -> tuple[FrozenActor, Figures]:
    """Many planners share one, and a seed always gives the same."""
    policy, figures, _ = _trained(bench, "controller", settings, None, device)
    figures |= _gated(bench, "controller", policy)
    return policy, {name: figures[name] for name in ("episodes_to_converge", "hover_error", "final_error")}


def _trained(
    bench: Bench, subject: Subject, settings: Settings, controller: FrozenActor | None, device: str
) -> tuple[FrozenActor, Figures, list[float]]:
    began, trainer = time.process_time(), bench.trainer(subject, settings, controller, device)
    history: History = train(trainer)
    # The tuned rewards are shaped for each step, and an episode's return mostly tells its length. The papers' are not.
    curve = history.episode_returns if bench.variant.recipe == "paper" else history.step_rewards
    level, returns = levelled_at(curve), history.returns
    figures: Figures = {
        "seconds": time.process_time() - began,
        "steps": trainer.steps_taken * settings.environments,
        "converged": level is not None,
        "episodes_to_converge": None if level is None else history.episodes[level],
        "mean_return": returns.mean() if len(returns) else None,
        "return_deviation": returns.std() if len(returns) else None,
    }
    return replace(trainer.policy(), shares_from=shares_from(subject, bench.variant)), figures, curve.tolist()


def _gated(bench: Bench, subject: Subject, policy: FrozenActor) -> Figures:
    gate = bench.gate(subject, policy, None)
    figures: Figures = {"passed": gate.passed, **{check.name: check.value for check in gate.checks}}
    if subject == "controller":
        errors = final_error(policy, bench.airframe, np.random.default_rng(bench.seed), bench.variant)
        figures |= dict(zip(("error_north", "error_east", "error_down"), errors.tolist(), strict=True))
        figures["final_error"] = errors.max()
    return figures


def _flown(
    bench: Bench, controller: FrozenActor | None, policy: FrozenActor | None, worlds: Sequence[World]
) -> Figures:
    scores = [v.score for v in fly_worlds(Workers(), bench.entrant(controller, policy), worlds, bench.seed)]
    good = [score for score in scores if score.outcome == "success"]
    return {
        "success_rate": len(good) / len(scores),
        "avoidance_rate": fmean(score.outcome != "collision" for score in scores),
        "path_length": fmean(score.length for score in good) if good else None,
        "flight_time": fmean(score.time for score in good) if good else None,
    }


def _rounded(value: float | None) -> float | None:
    """JSON has no infinity, so a figure that was never reached is null."""
    return float(f"{float(value):.5g}") if value is not None and math.isfinite(value) else None
