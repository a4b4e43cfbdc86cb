"""Training one policy of a run to its gate, with curves and checkpoints on the way."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
import torch
from tensorboard.summary import Writer

from quadtool.console import say, tracked
from quadtool.evaluation.controller_gate import controller_gate
from quadtool.evaluation.course import Entrant
from quadtool.evaluation.planner_gate import planner_gate
from quadtool.export.graphs import to_onnx
from quadtool.learning.trainer import Task, Trainer
from quadtool.training.run import Run
from quadtool_bridge.bundle import Role
from quadtool_sim.tasks.goto import Goto
from quadtool_sim.tasks.navigate import Navigate

CHECKPOINT_INTERVAL = {"controller": 3.0, "planner": 20.0}  # s; the planner's replay is large
CURVE_POINTS = 100


def train(run: Run, role: Role, device: str = "cpu") -> None:
    torch.set_num_threads(1)  # the products are too small to share, and the result then does not depend on the cores
    record = run.record
    trainer = Trainer(_task(run, role), record.stages[role].settings, record.seed, device)
    if run.checkpoint(role).exists():
        trainer.restore(run.checkpoint(role))
        say(f"Resuming the {role} at update {trainer.updates}")
    _learn(run, role, trainer)
    policy = trainer.policy()
    say(f"Flying the {role}'s gate")
    if role == "controller":
        gate = controller_gate(policy, record.airframe, record.seed)
    else:
        graphs = to_onnx(run.policy("controller"), "controller", "fp32"), to_onnx(policy, role, "fp32")
        gate = planner_gate(Entrant(record.airframe, record.sensor, *graphs), record.seed)
    run.finish(role, policy, gate)


def _task(run: Run, role: Role) -> Task:
    record, count = run.record, run.record.stages[role].settings.environments
    if role == "controller":
        return Goto(record.airframe, count, record.seed)
    return Navigate(record.airframe, record.sensor, run.policy("controller"), count, record.seed)


def _learn(run: Run, role: Role, trainer: Trainer) -> None:
    saved, recent = time.monotonic(), []
    steps = tracked(trainer.steps(), f"Training the {role}", trainer.step_count, trainer.steps_taken)
    with closing(Writer(str(run.curves(role)))) as curves, _interrupts_held() as interrupts, closing(steps):
        for figures in steps:
            recent.append(figures)
            if len(recent) >= trainer.step_count / CURVE_POINTS:
                for name in figures:
                    curves.add_scalar(f"{role}/{name}", np.mean([f[name] for f in recent]), trainer.updates)
                recent.clear()
            if (
                interrupts
                or time.monotonic() - saved > CHECKPOINT_INTERVAL[role]
                or trainer.steps_taken == trainer.step_count
            ):
                trainer.save(run.checkpoint(role))
                curves.flush()
                saved = time.monotonic()
            if interrupts:
                raise KeyboardInterrupt


@contextmanager
def _interrupts_held() -> Iterator[list[int]]:
    """Note Ctrl-C and SIGTERM instead of raising them, since a checkpoint is whole only between steps."""
    noted: list[int] = []
    previous = {
        kind: signal.signal(kind, lambda number, _: noted.append(number)) for kind in (signal.SIGINT, signal.SIGTERM)
    }
    try:
        yield noted
    finally:
        for kind, handler in previous.items():
            signal.signal(kind, handler)
