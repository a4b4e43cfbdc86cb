"""Running whichever of many trials have no result yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from quadtool.console import say
from quadtool.experiments.results import Entry, Results
from quadtool.experiments.running import attempt
from quadtool.experiments.trial import Options, Trial, trial_of
from quadtool.jobs import workers
from quadtool.learning.trainer import require_device
from quadtool.training.names import Subject
from quadtool.training.run import exclusively
from quadtool.workspace import make_folder
from quadtool_bridge.bundle import sha256
from quadtool_bridge.errors import InputError
from quadtool_sim.world.world import World, load_world, world_files

SEEDS = 3
MOST_TRIALS = 10_000


@dataclass(frozen=True)
class Case:
    """A trial for each seed."""

    subject: Subject
    options: Options

    def __str__(self) -> str:
        return " ".join([self.subject, *(f"{name}={value}" for name, value in self.options.items())])


class Campaign:
    def __init__(self, cases: Sequence[Case], folder: Path, seeds: int, world_folder: Path | None = None) -> None:
        """Every case is checked before any is run. Planners fly the first files of `world_folder`, if there is one."""
        if len(cases) * seeds > MOST_TRIALS:
            raise InputError(f"that is {len(cases) * seeds:,} trials, and the limit is {MOST_TRIALS:,}")
        self._folder, self._worlds = folder, list[World]()
        self._trials = {str(case): [trial_of(case.subject, case.options, s) for s in range(seeds)] for case in cases}
        if world_folder:
            self._fly_through(world_folder)
        self.results, self.failures = Results(folder), list[str]()

    def entries_of(self, case: Case) -> list[Entry | None]:
        """By seed; None for a trial that has not been run."""
        return [self.results.entries.get(trial.key) for trial in self._trials[str(case)]]

    def missing(self, cases: Sequence[Case]) -> list[tuple[Case, Trial]]:
        """A seed of every case comes before the next seed of any, so that an unfinished campaign already tells much."""
        unique = {trial.key: (case, trial) for case in cases for trial in self._trials[str(case)]}
        left = [pair for key, pair in unique.items() if key not in self.results.entries]
        return sorted(left, key=lambda pair: pair[1].seed)

    def run(self, cases: Sequence[Case], device: str, ray: str | None) -> None:
        if not ray:
            require_device(device)
        make_folder(self._folder)
        with exclusively(self._folder):
            self.results = Results(self._folder)
            if not (missing := self.missing(cases)):
                return
            say(f"Running {len(missing)} trials into {self._folder}")
            trials = [trial for _, trial in missing]
            worlds = (self._worlds[: trial.flights or 0] for trial in trials)
            try:
                with workers(len(trials), __name__, ray, gpu=device == "cuda") as spread:
                    finished = spread.finished(partial(attempt, device=device), trials, worlds)
                    for count, (number, outcome) in enumerate(finished, 1):
                        case, trial = missing[number]
                        if isinstance(outcome, str):
                            self.failures.append(f"{case}, seed {trial.seed}, gave no result: {outcome}")
                            say(self.failures[-1])
                            continue
                        named = {"subject": case.subject, "options": dict(case.options), "seed": trial.seed}
                        self.results.add(trial.key, Entry.model_validate(outcome.model_dump() | named))
                        say(f"{count} of {len(trials)}: {case}, seed {trial.seed}")
            except KeyboardInterrupt:
                raise KeyboardInterrupt("interrupted: the same command goes on from here") from None

    def _fly_through(self, folder: Path) -> None:
        planners = [trial for trials in self._trials.values() for trial in trials if trial.flights]
        files = world_files(folder)[: max((trial.flights or 0 for trial in planners), default=0)]
        self._worlds, hashes = list(map(load_world, files)), [sha256(file.read_bytes()) for file in files]
        for radius in {trial.airframe.radius for trial in planners}:
            for world in self._worlds:
                world.require_room(radius)
        for trials in self._trials.values():
            if flown := hashes[: trials[0].flights or 0]:
                change = {"suite": sha256("".join(flown).encode()), "flights": len(flown)}
                trials[:] = [trial.model_copy(update=change) for trial in trials]
