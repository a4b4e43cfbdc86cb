"""Which run a `train` command means: a stopped one to resume, one to add a planner to, or a new one."""

from dataclasses import dataclass
from pathlib import Path

from quadtool.training.recipe import settings_for
from quadtool.training.run import RECORD, Record, Run, Stage
from quadtool.workspace import RUNS, latest, new_folder, require_unused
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
    def stages(self) -> dict[Role, Stage]:
        roles: list[Role] = ["controller"] if self.policy == "controller" else ["controller", "planner"]
        return {role: Stage(settings=settings_for(role, self.budget or 1.0)) for role in roles}

    def new_record(self) -> Record:
        return Record(
            seed=self.seed or 0, airframe=self.airframe or load_airframe("x500"), sensor=self.sensor or Sensor()
        )

    def objection_to(self, run: Run) -> str | None:
        """Why this request cannot continue `run`."""
        for name in "airframe", "sensor", "seed":
            if getattr(self, name) not in (None, getattr(run.record, name)):
                return f"was started with another {name}"
        if not all(gate.passed for gate in run.gates.values()) or self.stages.keys() <= run.gates.keys():
            return "is already trained"
        stopped = self.stages.keys() & run.unfinished
        if self.budget and any(run.record.stages[role] != self.stages[role] for role in stopped):
            return "was started with another budget"
        return None


def run_for(request: Request, out: Path | None) -> Run:
    if out and (out / RECORD).exists():
        run = Run.open(out)
        if objection := request.objection_to(run):
            raise InputError(f"{out} {objection} and will not be overwritten: remove it, or choose another --out")
        return run
    record = request.new_record()
    if out:
        require_unused(out)
        out.mkdir(parents=True, exist_ok=True)
    elif last := _last_run(request):
        return last
    return Run(out or new_folder(RUNS, record.airframe.name), record)


def _last_run(request: Request) -> Run | None:
    """The last run, if the request is the command that started it or asks for its missing planner."""
    folder = latest().run
    if not folder or request.objection_to(run := Run.open(folder)):
        return None
    repeats = run.unfinished and run.record == request.new_record().model_copy(update={"stages": run.record.stages})
    same_work = all(
        run.record.stages.get(role, Stage(settings=s.settings)).settings == s.settings
        for role, s in request.stages.items()
    )
    return run if request.policy == "planner" or (repeats and same_work) else None
