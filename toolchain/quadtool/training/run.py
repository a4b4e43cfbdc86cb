"""A run's folder: its record, its policies, and the checkpoint of whatever is still in training."""

import fcntl
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from quadtool.learning.actor import FrozenActor
from quadtool.learning.settings import Settings
from quadtool.training.names import RECORD, Algorithm, Subject
from quadtool.training.subjects import Bench, shares_from
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_json, write_json
from quadtool_bridge.gate import Gate
from quadtool_bridge.schema import Schema
from quadtool_sim.airframe import Airframe
from quadtool_sim.variant import FLIGHT, Variant


class Stage(Schema):
    algorithm: Algorithm = "sac"
    settings: Settings
    gate: Gate | None = None  # None until training has ended


class Record(Schema):
    version: Literal[2] = 2
    seed: int
    airframe: Airframe
    sensor: Sensor
    variant: Variant = FLIGHT
    stages: dict[Subject, Stage] = {}  # noqa: RUF012 (pydantic copies defaults)


class Run:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        if not (folder / RECORD).is_file():
            raise InputError(f"{folder} is not a run: it has no {RECORD}")
        return cls(folder, read_json(folder / RECORD, Record))

    @property
    def bench(self) -> Bench:
        return Bench(self.record.airframe, self.record.sensor, self.record.variant, self.record.seed)

    @property
    def halted(self) -> bool:
        """Nothing is trained over a controller that failed, except by the paper's recipe, which has no gate."""
        return self.record.variant.recipe == "fast" and not all(gate.passed for gate in self.gates.values())

    @property
    def gates(self) -> dict[Subject, Gate]:
        """Of the policies that are fully trained."""
        return {subject: stage.gate for subject, stage in self.record.stages.items() if stage.gate}

    @property
    def unfinished(self) -> list[Subject]:
        return [subject for subject, stage in self.record.stages.items() if not (self.halted or stage.gate)]

    @property
    def resume_command(self) -> str:
        policy = [] if "planner" in self.record.stages else list(self.record.stages)
        return shlex.join(["quadtool", "train", *policy, "--out", str(self.folder)])

    def set_stages(self, stages: dict[Subject, Stage]) -> None:
        self.record = self.record.model_copy(update={"stages": self.record.stages | stages})
        write_json(self.folder / RECORD, self.record)

    def finish(self, subject: Subject, policy: FrozenActor, gate: Gate) -> None:
        """In this order, so that a kill at any point leaves a run that resumes."""
        policy.save(self._policy_file(subject))
        self.set_stages({subject: self.record.stages[subject].model_copy(update={"gate": gate})})
        self.checkpoint(subject).unlink(missing_ok=True)

    def policy(self, subject: Subject) -> FrozenActor:
        return FrozenActor.load(self._policy_file(subject), shares_from(subject, self.record.variant))

    def checkpoint(self, subject: Subject) -> Path:
        return self.folder / f"{subject}.checkpoint.npz"

    def curves(self, subject: Subject) -> Path:
        return self.folder / "curves" / subject

    def _policy_file(self, subject: Subject) -> Path:
        return self.folder / f"{subject}.npz"


@contextmanager
def exclusively(folder: Path) -> Iterator[None]:
    """The lock goes with the process, so a kill leaves none behind."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"{folder} is being trained by another process: wait, or choose another --out") from None
        yield
    finally:
        os.close(handle)
