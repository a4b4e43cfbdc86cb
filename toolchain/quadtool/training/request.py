"""Which run a `train` command means: a stopped one to resume, one to add a planner to, or a new one."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quadtool.training.recipe import settings_for
from quadtool.training.run import RECORD, Record, Run, Stage
from quadtool.workspace import RUNS, claim_folder, latest, new_folder
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Role
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import Airframe, load_airframe


@dataclass(frozen=True)
class Request:
    """None stands for an option that was left out: a continued run keeps its own, a new one takes the default."""

    policy: Role | None = None
    airframe: Airframe | None = None
    sensor: Sensor | None = None
    seed: int | None = None
    budget: float | None = None

    @property
    def roles(self) -> list[Role]:
        return ["controller"] if self.policy == "controller" else ["controller", "planner"]

    def stages_of(self, run: Run) -> dict[Role, Stage]:
        airframe, budget = run.record.airframe, self.budget or 1.0
        return {role: Stage(settings=settings_for(role, airframe, budget)) for role in self.roles}

    def new_record(self) -> Record:
        return Record(
            seed=self.seed or 0, airframe=self.airframe or load_airframe("x500"), sensor=self.sensor or Sensor()
        )

    def apply_to(self, run: Run) -> None:
        """Add what the run lacks. Only a planner depends on the sensor, so that may come late."""
        run.record = run.record.model_copy(update={"sensor": self.sensor or run.record.sensor})
        run.set_stages(self.stages_of(run) | run.record.stages)

    def objection_to(self, run: Run) -> str | None:
        """Why this request cannot continue `run`."""
        for name in "airframe", "seed", *["sensor"] * ("planner" in run.record.stages):
            if getattr(self, name) not in (None, getattr(run.record, name)):
                return f"was started with another {name}"
        if not all(gate.passed for gate in run.gates.values()):
            return "has failed its gate"
        if set(self.roles) <= run.gates.keys():
            return "is already trained"
        stopped = set(self.roles).intersection(run.unfinished)
        if self.budget and any(run.record.stages[role] != self.stages_of(run)[role] for role in stopped):
            return "was started with another budget"
        return None


def run_for(request: Request, out: Path | None) -> Run:
    if out and (out / RECORD).exists():
        run = Run.open(out)
        if objection := request.objection_to(run):
            raise InputError(f"{out} {objection} and will not be overwritten: remove it, or choose another --out")
        return run
    if out:
        claim_folder(out)
    elif last := latest().run:
        if request.policy == "planner":
            if objection := request.objection_to(run := Run.open(last)):
                raise InputError(f"the last run, {last}, {objection}: name another with --out, or train both policies")
            return run
        with suppress(InputError):  # a damaged run is no reason not to start a new one
            if _repeats(request, run := Run.open(last)):
                return run
    record = request.new_record()
    return Run(out or new_folder(RUNS, record.airframe.name), record)


def _repeats(request: Request, run: Run) -> bool:
    """Whether the request is the command that started a run which has stopped short."""
    stages, asked = run.record.stages, request.stages_of(run)
    same_work = all(stages.get(role, stage).settings == stage.settings for role, stage in asked.items())
    same_vehicle = run.record == request.new_record().model_copy(update={"stages": stages})
    return bool(run.unfinished) and same_work and same_vehicle and not request.objection_to(run)
