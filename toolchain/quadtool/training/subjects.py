"""For each thing that can be trained: its settings, its task and its gate."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from quadtool.evaluation.controller_gate import controller_gate
from quadtool.evaluation.course import Entrant
from quadtool.evaluation.planner_gate import planner_gate
from quadtool.learning.actor import FrozenActor
from quadtool.learning.settings import DdpgSettings, PpoSettings, SacSettings, Settings
from quadtool.learning.trainer import Trainer
from quadtool.training.names import Algorithm, Subject
from quadtool.training.paper_recipe import as_printed
from quadtool.training.recipe import PPO_FORMS, SINGLE_LAYER_PPO, tuned
from quadtool_bridge.autonomy.lanes import PLAN_HZ
from quadtool_bridge.autonomy.perception import PROBES_AT
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import validate
from quadtool_bridge.gate import Check, Gate
from quadtool_sim.airframe import Airframe
from quadtool_sim.tasks.exercises import Exercise, solved_share
from quadtool_sim.tasks.goto import Goto
from quadtool_sim.tasks.navigate import Navigate
from quadtool_sim.tasks.paper_goto import PaperGoto
from quadtool_sim.tasks.paper_navigate import PaperNavigate
from quadtool_sim.tasks.single_layer import SingleLayer
from quadtool_sim.tasks.task import Task
from quadtool_sim.variant import FLIGHT, Variant

LEAST_SOLVED = 0.95
_MODELS: dict[str, Any] = {"sac": SacSettings, "ddpg": DdpgSettings, "ppo": PpoSettings}


def settings_for(
    subject: Subject,
    airframe: Airframe,
    algorithm: Algorithm = "sac",
    budget: float = 1.0,
    variant: Variant = FLIGHT,
    changes: Mapping[str, Any] | None = None,
) -> Settings:
    kind = subject if subject in ("controller", "planner") else "exercise"
    if variant.recipe == "paper":
        values = as_printed(kind, algorithm)
    else:
        values = tuned(kind, algorithm, airframe)
        if kind == "planner":  # so that it looks as many seconds ahead
            values["gamma"] **= PLAN_HZ / variant.plan_hz
        if variant.single_layer and algorithm in PPO_FORMS:
            values |= SINGLE_LAYER_PPO
    if "learner" in (changes or {}):
        raise InputError("the learner is chosen by its algo")
    settings = validate(values | dict(changes or {}), _MODELS[values.get("learner", "sac")], f"{algorithm}'s settings")
    return settings.model_copy(update={"updates": max(round(settings.updates * budget), 1)})


def shares_from(subject: Subject, variant: Variant) -> int | None:
    """Where a policy's features that run from 0 to 1 begin."""
    return PROBES_AT if subject == "planner" and variant.recipe == "fast" and not variant.single_layer else None


@dataclass(frozen=True)
class Bench:
    """All that a policy is trained and judged on."""

    airframe: Airframe
    sensor: Sensor
    variant: Variant
    seed: int

    def trainer(self, subject: Subject, settings: Settings, controller: FrozenActor | None, device: str) -> Trainer:
        """A planner needs the `controller` that it flies over."""
        # The products are too small to share, and the result then does not depend on the cores.
        torch.set_num_threads(1)
        return Trainer(self._task(subject, settings.environments, controller), settings, self.seed, device)

    def frozen(self, subject: Subject, trainer: Trainer) -> FrozenActor:
        return replace(trainer.policy(), shares_from=shares_from(subject, self.variant))

    def gate(self, subject: Subject, policy: FrozenActor, controller: FrozenActor | None) -> Gate:
        if subject == "controller":
            return controller_gate(policy, self.airframe, self.seed, self.variant)
        if subject == "planner":
            return planner_gate(self.entrant(controller, policy), self.seed)
        solved = solved_share(lambda scaled: policy(scaled / Exercise.feature_scale), subject, self.seed, self.variant)
        return Gate(checks=[Check(name="success_rate", value=solved, limit=LEAST_SOLVED, at_least=True)])

    def entrant(self, controller: FrozenActor | None, planner: FrozenActor | None) -> Entrant:
        """A single layer flies in the controller's place. With no planner, the MPC baseline steers."""
        from quadtool.export.graphs import to_onnx  # slow to import, for a controller alone

        if self.variant.single_layer:
            controller, planner = planner, None
        assert controller
        graphs = to_onnx(controller), to_onnx(planner) if planner else None
        return Entrant(self.airframe, self.sensor, *graphs, shielded=False, variant=self.variant)

    def _task(self, subject: Subject, count: int, controller: FrozenActor | None) -> Task:
        airframe, variant, paper = self.airframe, self.variant, self.variant.recipe == "paper"
        if subject == "controller":
            return (PaperGoto if paper else Goto)(airframe, count, self.seed, variant)
        if subject != "planner":
            return Exercise(subject, count, self.seed, variant)
        if variant.single_layer:
            return SingleLayer(airframe, self.sensor, count, self.seed, variant)
        assert controller
        return (PaperNavigate if paper else Navigate)(airframe, self.sensor, controller, count, self.seed, variant)
