import math
import time
from argparse import Namespace
from itertools import product
from pathlib import Path

from pydantic_core import to_json

from quadtool.experiments import summary
from quadtool.experiments.campaign import MOST_TRIALS, SEEDS, Campaign, Case
from quadtool.experiments.table import Row, Table, write_tables
from quadtool.training.assignments import choices_in
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError

COLUMNS = {
    "controller": [summary.HOVER, summary.PASSED, summary.STEP_TIME, summary.FINAL_ERROR],
    "planner": [summary.SUCCESS, summary.AVOIDANCE, summary.PATH, summary.FLIGHT_TIME],
}


def run(options: Namespace) -> Result:
    began, grid, subject = time.monotonic(), choices_in(options.grid), options.policy
    if (count := math.prod(map(len, grid.values()))) > MOST_TRIALS:
        raise InputError(f"that is {count:,} combinations, and the limit is {MOST_TRIALS:,} trials")
    if options.worlds and subject != "planner":
        raise InputError("--worlds is for planners")
    rows = {}
    for values in product(*grid.values()):
        chosen = dict(zip(grid, values, strict=True))
        varied = [f"{name}={to_json(value).decode()}" for name, value in chosen.items() if len(grid[name]) > 1]
        label = " ".join(varied).replace('"', "") or subject
        rows[label] = Row(label, Case(subject, chosen))
    folder, cases = options.out or Path("sweeps") / subject, [row.case for row in rows.values()]
    campaign = Campaign(cases, folder, options.seeds or SEEDS, options.worlds)
    campaign.run(cases, options.device, options.ray)

    columns = [*COLUMNS.get(subject, [summary.SUCCESS, summary.RETURN]), summary.EPISODES, summary.SECONDS]
    table = Table("sweep", subject.capitalize(), columns, columns[0], list(rows.values()))
    write_tables(folder / "sweep.md", "# A sweep", [table], campaign)
    trials = [
        {"subject": subject, "options": case.options, "seed": entry.seed, "figures": entry.figures}
        for case in cases
        for entry in filter(None, campaign.entries_of(case))
    ]
    lines = [table.markdown(campaign).split("\n\n")[1], *campaign.failures, f"Wrote {folder / 'sweep.md'}"]
    result = {"out": str(folder), "seconds": round(time.monotonic() - began, 1), "trials": trials}
    return Result(not campaign.failures, "\n".join(lines), result | {"failures": campaign.failures})
