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
from quadtool.training.subjects import Bench
from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.variant import Variant
from quadtool_sim.world.generators import EVALUATION, suite
from quadtool_sim.world.world import World

Figures = dict[str, float | None]
OF_THE_CONTROLLER = "converged", "episodes_to_converge", "hover_error", "final_error"  # in a planner's figures


def attempt(trial: Trial, worlds: Sequence[World], device: str) -> Outcome | str:
    """Or why there is none: one trial that breaks must not cost the others."""
    try:
        return run_trial(trial, worlds, device)
    except Exception as error:
        return str(error) or repr(error)


def run_trial(trial: Trial, worlds: Sequence[World] = (), device: str = "cpu") -> Outcome:
    """A planner is flown through `worlds`, if there are any, in place of its suite."""
    bench, figures, history, controller, policy = trial.bench, Figures(), None, None, None
    if trial.controller:
        variant = Variant(recipe=trial.variant.recipe, distance_weight=trial.variant.distance_weight)
        controller, found, _ = _controller(replace(bench, variant=variant), trial.controller, device)
        figures |= {f"controller_{name}": found[name] for name in OF_THE_CONTROLLER}
    if trial.settings and trial.subject == "controller":
        policy, figures, history = _controller(bench, trial.settings, device)
    elif trial.settings:
        policy, found, history = _trained(bench, trial.subject, trial.settings, controller, device)
        figures |= found
    if trial.subject == "planner":
        assert trial.suite and trial.flights
        worlds = worlds or suite(trial.suite, EVALUATION, trial.flights, trial.airframe.radius)
        figures |= _flown(bench, controller, policy, worlds)
        both = [figures.get("episodes_to_converge"), figures.get("controller_episodes_to_converge", 0)]
        figures["episodes_in_all"] = None if None in both else sum(filter(None, both))
    return Outcome(
        figures={name: _rounded(value) for name, value in figures.items()},
        curve=[*map(_rounded, _curve(bench, history))] if history else [],
        episodes=history.episodes.tolist() if history else [],
    )


@lru_cache
def _controller(bench: Bench, settings: Settings, device: str) -> tuple[FrozenActor, Figures, History]:
    """Many trials share one, and a seed always gives the same."""
    return _trained(bench, "controller", settings, None, device)


def _curve(bench: Bench, history: History) -> Array:
    """By the tuned rewards, an episode's return mostly tells its length."""
    return history.episode_returns if bench.variant.recipe == "paper" else history.step_rewards


def _trained(
    bench: Bench, subject: Subject, settings: Settings, controller: FrozenActor | None, device: str
) -> tuple[FrozenActor, Figures, History]:
    began, trainer = time.process_time(), bench.trainer(subject, settings, controller, device)
    history, steps = train(trainer), trainer.learner.step_count * settings.environments
    figures: Figures = {"seconds": time.process_time() - began, "steps": steps}
    policy = bench.frozen(subject, trainer)
    figures |= {} if subject == "planner" else _gated(bench, subject, policy)
    # The tuned recipe's falling rate levels any curve, so there a policy must also be good enough for its gate.
    unfinished = bench.variant.recipe == "fast" and not figures.get("passed", True)
    level, returns = None if unfinished else levelled_at(_curve(bench, history)), history.returns
    ended = [0, *history.episodes]
    figures |= {
        "converged": level is not None,
        "episodes_to_converge": level and round(float(np.interp(level, range(len(ended)), ended))),
        "steps_to_converge": level and round(steps * level / len(history.episodes)),
        "mean_return": returns.mean() if len(returns) else None,
        "return_deviation": returns.std() if len(returns) else None,
    }
    return policy, figures, history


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
        "avoidance_rate": fmean(score.outcome not in ("collision", "out of bounds") for score in scores),
        "path_length": fmean(score.length for score in good) if good else None,
        "flight_time": fmean(score.time for score in good) if good else None,
    }


def _rounded(value: float | None) -> float | None:
    """JSON has no infinity, so a figure that was never reached is null."""
    if value is None or not math.isfinite(value):
        return None
    return float(value if value == round(value) else f"{float(value):.5g}")
