"""Which run a `train` command means: a stopped one to resume, one to add a planner to, or a new one."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from quadtool.training.names import RECORD, Algorithm, Subject
from quadtool.training.run import Record, Run, Stage
from quadtool.training.subjects import settings_for
from quadtool.workspace import RUNS, claim_folder, latest, new_folder
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.tasks.exercises import EXERCISES
from quadtool_sim.variant import Recipe, Variant


@dataclass(frozen=True)
class Request:
    """None stands for an option that was left out: a continued run keeps its own, a new one takes the default."""

    policy: Subject | None = None
    airframe: Airframe | None = None
    sensor: Sensor | None = None
    seed: int | None = None
    budget: float | None = None
    algorithm: Algorithm | None = None
    recipe: Recipe | None = None
    changes: dict[str, Any] = field(default_factory=dict)  # to the learner's settings

    @property
    def subjects(self) -> list[Subject]:
        return ["controller", "planner"] if self.policy in (None, "planner") else [self.policy]

    def stages_of(self, record: Record) -> dict[Subject, Stage]:
        """Of what is asked for and not yet trained. A new planner takes its controller's algorithm."""
        stages, algorithm = {}, self.algorithm or "sac"
        for subject in self.subjects:
            stage = record.stages.get(subject)
            algorithm = stage.algorithm if stage and not self.algorithm else algorithm
            if not (stage and stage.gate):
                budget = self.budget or 1.0
                settings = settings_for(subject, record.airframe, algorithm, budget, record.variant, self.changes)
                stages[subject] = Stage(algorithm=algorithm, settings=settings)
        return stages

    def new_record(self) -> Record:
        airframe = self.airframe or load_airframe("kppo" if self.policy in EXERCISES else "x500")
        variant = Variant(recipe=self.recipe or "fast")
        return Record(seed=self.seed or 0, airframe=airframe, sensor=self.sensor or Sensor(), variant=variant)

    def apply_to(self, run: Run) -> None:
        """Add what the run lacks. Only a planner depends on the sensor, so that may come late."""
        run.record = run.record.model_copy(update={"sensor": self.sensor or run.record.sensor})
        run.set_stages(self.stages_of(run.record) | run.record.stages)

    def objection_to(self, run: Run) -> str | None:
        """Why this request cannot continue `run`."""
        stages = run.record.stages
        if stages and self.subjects[0] not in stages:
            return "is of another task"
        for name in "airframe", "seed", *["sensor"] * ("planner" in stages):
            if getattr(self, name) not in (None, getattr(run.record, name)):
                return f"was started with another {name}"
        if self.recipe not in (None, run.record.variant.recipe):
            return "was started with another recipe"
        if run.halted:
            return "has failed its gate"
        if set(self.subjects) <= run.gates.keys():
            return "is already trained"
        for subject, asked in self.stages_of(run.record).items():
            if stages.get(subject, asked).algorithm != asked.algorithm:
                return "was started with another algorithm"
            if (self.budget or self.changes) and stages.get(subject, asked) != asked:
                return "was started with other settings" if self.changes else "was started with another budget"
        return None


def run_for(request: Request, out: Path | None) -> Run:
    if out and (out / RECORD).exists():
        run = Run.open(out)
        if objection := request.objection_to(run):
            raise InputError(f"{out} {objection} and will not be overwritten: remove it, or choose another --out")
        return run
    if not out and (last := latest().run):
        if request.policy == "planner":
            if objection := request.objection_to(run := Run.open(last)):
                raise InputError(f"the last run, {last}, {objection}: name another with --out, or train both policies")
            return run
        with suppress(InputError):  # a damaged run is no reason not to start a new one
            if _repeats(request, run := Run.open(last)):
                return run
    record = request.new_record()
    request.stages_of(record)  # refuses bad settings before a folder is made
    if out:
        claim_folder(out)
    return Run(out or new_folder(RUNS, record.airframe.name), record)


def _repeats(request: Request, run: Run) -> bool:
    """Whether the request is the command that started a run which has stopped short."""
    stages, asked = run.record.stages, request.stages_of(request.new_record())
    same_work = all(stages.get(subject, stage).settings == stage.settings for subject, stage in asked.items())
    same_vehicle = run.record == request.new_record().model_copy(update={"stages": stages})
    return bool(run.unfinished) and same_work and same_vehicle and not request.objection_to(run)
