"""A run's folder: its record, its policies, and the checkpoint of whatever is still in training."""

import fcntl
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from quadtool.learning.actor import FrozenActor
from quadtool.learning.sac import SacSettings
from quadtool_bridge.autonomy.perception import PROBES_AT
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Role
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_json, write_json
from quadtool_bridge.gate import Gate
from quadtool_bridge.schema import Schema
from quadtool_sim.airframe import Airframe

RECORD = "run.json"


class Stage(Schema):
    settings: SacSettings
    gate: Gate | None = None  # None until training has ended


class Record(Schema):
    version: Literal[2] = 2
    seed: int
    airframe: Airframe
    sensor: Sensor
    stages: dict[Role, Stage] = {}  # noqa: RUF012 (pydantic copies defaults)


class Run:
    def __init__(self, folder: Path, record: Record) -> None:
        self.folder, self.record = folder, record

    @classmethod
    def open(cls, folder: Path) -> "Run":
        if not (folder / RECORD).is_file():
            raise InputError(f"{folder} is not a run: it has no {RECORD}")
        return cls(folder, read_json(folder / RECORD, Record))

    @property
    def gates(self) -> dict[Role, Gate]:
        """Of the policies that are fully trained."""
        return {role: stage.gate for role, stage in self.record.stages.items() if stage.gate}

    @property
    def unfinished(self) -> list[Role]:
        """What is still to train. Nothing is trained over a controller that failed."""
        fit = all(gate.passed for gate in self.gates.values())
        return [role for role, stage in self.record.stages.items() if fit and not stage.gate]

    @property
    def resume_command(self) -> str:
        policy = [] if "planner" in self.record.stages else ["controller"]
        return shlex.join(["quadtool", "train", *policy, "--out", str(self.folder)])

    def set_stages(self, stages: dict[Role, Stage]) -> None:
        self.record = self.record.model_copy(update={"stages": self.record.stages | stages})
        write_json(self.folder / RECORD, self.record)

    def finish(self, role: Role, policy: FrozenActor, gate: Gate) -> None:
        """In this order, so that a kill at any point leaves a run that resumes."""
        policy.save(self._policy_file(role))
        self.set_stages({role: Stage(settings=self.record.stages[role].settings, gate=gate)})
        self.checkpoint(role).unlink(missing_ok=True)

    def policy(self, role: Role) -> FrozenActor:
        return FrozenActor.load(self._policy_file(role), PROBES_AT if role == "planner" else None)

    def checkpoint(self, role: Role) -> Path:
        return self.folder / f"{role}.checkpoint.npz"

    def curves(self, role: Role) -> Path:
        return self.folder / "curves" / role

    def _policy_file(self, role: Role) -> Path:
        return self.folder / f"{role}.npz"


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
