"""The report of a training run."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np
from tensorboard.backend.event_processing.event_file_loader import EventFileLoader
from tensorboard.util.tensor_util import make_ndarray

from quadtool.reporting.model import XY, Chart, Event, Figure, Listing, Page, Row, Section, Series, Table
from quadtool.training.names import Subject
from quadtool.training.run import Run
from quadtool_bridge.gate import Check

TITLES = {
    "reward": "Reward for a step",
    "distance": "Distance from the target, m",
    "collisions": "Collisions in a step, for each vehicle",
    "arrivals": "Arrivals in a step, for each vehicle",
    "pace": "Speed along the route, m/s",
    "miss": "Distance from the target, m or m/s",
    "temperature": "SAC's temperature",
    "spread": "Standard deviation of the actions",
    "divergence": "KL divergence in a round of updates",
}


def run_page(run: Run) -> Page:
    record = run.record
    checks = [(role, check) for role, gate in run.gates.items() for check in gate.checks]
    rows = [_check_row(*pair) for pair in sorted(checks, key=lambda pair: pair[1].passed)]
    gates = Listing(
        title="Gates, the failures first", heads=["Policy", "Check", "Result", "Measured", "Limit"], rows=rows
    )
    curves = {role: _curves(run.curves(role)) for role in record.stages}
    return Page(
        title=str(run.folder),
        subtitle=f"Training run · airframe {record.airframe.name} · sensor {record.sensor.name} · seed {record.seed}",
        verdict=_verdict(run),
        figures=[_stage_figure(run, role, curves[role]) for role in record.stages],
        opening=Section(listings=[gates]) if rows else None,
        sections=[
            *(Section(title=f"Learning curves of the {role}", charts=_charts(c)) for role, c in curves.items() if c),
            Section(title="Settings", listings=[_settings(run)]),
        ],
    )


def _verdict(run: Run) -> Event:
    for role, gate in run.gates.items():
        if not gate.passed:
            return Event(time=0, text=f"the {role} failed its gate: {gate.failures}", level="failure")
    if run.unfinished or not run.gates:
        return Event(time=0, text=f"unfinished: resume with {run.resume_command}", level="warning")
    return Event(time=0, text="passed its gate" + "s" * (len(run.gates) > 1), level="success")


def _stage_figure(run: Run, role: Subject, curves: dict[str, dict[int, float]]) -> Figure:
    stage = run.record.stages[role]
    if stage.gate:
        value = "passed" if stage.gate.passed else "failed"
        return Figure(name=role.capitalize(), value=value, note=f"after {stage.settings.updates:,} updates")
    done = max((max(points) for points in curves.values()), default=0)
    return Figure(name=role.capitalize(), value="unfinished", note=f"{done:,} of {stage.settings.updates:,} updates")


def _check_row(role: Subject, check: Check) -> Row:
    bound = "at least" if check.at_least else "at most"
    value = f"{check.value:.4g} {check.unit}" if math.isfinite(check.value) else "never reached"
    measures = value, f"{bound} {check.limit:.4g} {check.unit}"
    cells = [role, check.name.replace("_", " "), "passed" if check.passed else "failed", *measures]
    return Row(cells=cells, level="success" if check.passed else "failure")


def _curves(folder: Path) -> dict[str, dict[int, float]]:
    """Values by name and update. A resumed run goes over some updates again, and what it replaced is dropped."""
    curves: dict[str, dict[int, float]] = defaultdict(dict)
    for path in sorted(folder.glob("*tfevents*")):
        for event in EventFileLoader(str(path)).Load():
            for value in event.summary.value:
                points = curves[value.tag.removeprefix(f"{folder.name}/")]
                while points and next(reversed(points)) >= event.step:
                    points.popitem()
                points[event.step] = float(make_ndarray(value.tensor))
    return curves


def _charts(curves: dict[str, dict[int, float]]) -> list[Chart]:
    return [
        Chart(
            title=TITLES.get(name, name),
            x_label="updates",
            series=[Series(name=name, points=Table.of(XY, np.array(list(curves[name].items()))))],
        )
        for name in dict.fromkeys([*TITLES, *curves])
        if name in curves
    ]


def _settings(run: Run) -> Listing:
    settings = [{"algorithm": stage.algorithm} | stage.settings.model_dump() for stage in run.record.stages.values()]
    names = dict.fromkeys(name for each in settings for name in each if name != "learner")
    rows = [Row(cells=[name, *(str(each.get(name, "")) for each in settings)]) for name in names]
    heads = ["Setting", *map(str.capitalize, run.record.stages)]
    return Listing(title=f"The {run.record.variant.recipe} recipe", heads=heads, rows=rows)
