"""An evaluation's stored results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from pydantic import Field

from quadtool.evaluation.course import Entrant, Verdict
from quadtool.evaluation.worst import Ranking
from quadtool.reporting.model import Flight, Text
from quadtool.reporting.simulated import replay_of
from quadtool_bridge.schema import Schema
from quadtool_sim.world.world import World

RESULTS = "evaluation.json"
SCAN_COUNT, SCANS_EACH = 1500, 200  # in all the replays, and at most in one


class Summary(Schema):
    """As `eval --json` prints it."""

    bundle: Text
    precision: Text
    planner: Text
    shield: bool
    success_rate: float
    success_interval: tuple[float, float]
    collision_rate: float
    collision_interval: tuple[float, float]
    mean_time: float | None
    mean_detour: float | None
    shielded_share: float
    interventions: dict[str, int]


class Outcome(Schema):
    world: Text
    outcome: Text
    cause: Text | None
    time: float  # s
    length: float | None  # m; these two are None if they are not finite
    clearance: float | None
    plans: int
    shielded: int  # plans
    replay: int | None = None  # its place among the replays

    @classmethod
    def of(cls, verdict: Verdict, replay: int | None) -> "Outcome":
        score = verdict.score
        length, clearance = (
            round(value, 4) if math.isfinite(value) else None for value in (score.length, score.clearance)
        )
        return cls(
            world=verdict.world,
            outcome=score.outcome,
            cause=verdict.cause,
            time=round(score.time, 4),
            length=length,
            clearance=clearance,
            plans=verdict.steps,
            shielded=len(verdict.interventions),
            replay=replay,
        )


class Results(Schema):
    version: Literal[1] = 1
    source: Text  # of the worlds
    seed: int
    summary: Summary
    flights: list[Outcome] = Field(min_length=1)  # the worst first
    replays: list[Flight]


def results_of(
    entrant: Entrant, worlds: Sequence[World], ranking: Ranking, summary: Mapping[str, Any], source: str, seed: int
) -> Results:
    traces, verdicts = ranking.traces(), ranking.verdicts
    places, scans = {number: place for place, number in enumerate(traces)}, min(SCAN_COUNT // len(traces), SCANS_EACH)
    return Results(
        source=source,
        seed=seed,
        summary=Summary(**{name: summary[name] for name in Summary.model_fields}),
        flights=[Outcome.of(verdicts[k], places.get(k)) for k in ranking.worst_first()],
        replays=[replay_of(entrant, worlds[k], verdicts[k], trace, scans) for k, trace in traces.items()],
    )
