"""Training one policy of a run to its gate, with curves and checkpoints on the way."""

import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager

import numpy as np
from tensorboard.summary import Writer

from quadtool.console import say, tracked
from quadtool.learning.trainer import Trainer
from quadtool.training.names import Subject, title_of
from quadtool.training.run import Run

CHECKPOINT_INTERVAL, LARGE_CHECKPOINT_INTERVAL = 3.0, 20.0  # s
LARGE_REPLAY = 50e6  # bytes
CURVE_POINTS = 100


def train(run: Run, subject: Subject, device: str = "cpu") -> None:
    controller = run.policy("controller") if subject == "planner" else None
    trainer = run.bench.trainer(subject, run.record.stages[subject].settings, controller, device)
    if run.checkpoint(subject).exists():
        trainer.restore(run.checkpoint(subject))
        say(f"Resuming the {title_of(subject)} at update {trainer.learner.updates}")
    _learn(run, subject, trainer)
    policy = run.bench.frozen(subject, trainer)
    say(f"Flying the {title_of(subject)}'s gate")
    run.finish(subject, policy, run.bench.gate(subject, policy, controller))


def _learn(run: Run, subject: Subject, trainer: Trainer) -> None:
    saved, recent, learner = time.monotonic(), [], trainer.learner
    interval = LARGE_CHECKPOINT_INTERVAL if learner.replay.steps.nbytes > LARGE_REPLAY else CHECKPOINT_INTERVAL
    steps = tracked(trainer.steps(), f"Training the {title_of(subject)}", learner.step_count, trainer.steps_taken)
    with closing(Writer(str(run.curves(subject)))) as curves, _interrupts_held() as interrupts, closing(steps):
        for rewards, _ in steps:
            recent.append({"reward": rewards.mean()} | trainer.task.figures)
            if len(recent) >= learner.step_count / CURVE_POINTS:
                means = {name: np.mean([figures[name] for figures in recent]) for name in recent[0]}
                for name, value in (means | learner.figures).items():
                    curves.add_scalar(f"{subject}/{name}", value, learner.updates)
                recent.clear()
            if interrupts or time.monotonic() - saved > interval or trainer.steps_taken == learner.step_count:
                trainer.save(run.checkpoint(subject))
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
