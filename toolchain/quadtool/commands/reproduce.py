import time
from argparse import Namespace
from dataclasses import replace
from pathlib import Path

from quadtool.experiments.campaign import SEEDS, Campaign, Case
from quadtool.experiments.papers import tables
from quadtool.experiments.table import Table, write_tables
from quadtool_bridge.cli import Result
from quadtool_bridge.errors import InputError

PAGE = "tables.md"
OPENING = """# The papers' tables

Made by `quadtool reproduce`. A cell is the mean of {seeds}, with their range in brackets. Planners fly {worlds}.
A row is inconclusive if any seed has not been run, or had not converged."""
QUICK_UPDATES, QUICK_BUDGET = 4, 0.002


def _quick(table: Table) -> Table:
    """Every row, with a few updates and one short flight."""

    def shrunk(case: Case) -> Case:
        options = {name: value for name, value in case.options.items() if not name.endswith("budget")}
        if options.get("algo") != "mpc":
            options |= {"updates": QUICK_UPDATES} | ({"training_worlds": 1} if case.subject == "planner" else {})
        if case.subject == "planner":
            options |= {"suite": "grove", "flights": 1}
            options |= {} if options.get("single_layer") else {"controller.budget": QUICK_BUDGET}
        return Case(case.subject, options)

    return replace(table, rows=[replace(row, case=shrunk(row.case)) for row in table.rows])


def run(options: Namespace) -> Result:
    if options.as_is and options.tables:
        raise InputError("--tables chooses what to run, and --as-is runs nothing")
    began, seeds = time.monotonic(), options.seeds or (1 if options.quick else SEEDS)
    folder = options.out or Path("reproduction-quick" if options.quick else "reproduction")
    numbered = {n: [*map(_quick, group)] if options.quick else group for n, group in tables().items()}
    every = [table for group in numbered.values() for table in group]
    campaign = Campaign([row.case for table in every for row in table.rows], folder, seeds, options.worlds)
    if not options.as_is:
        chosen = [table for number in options.tables or numbered for table in numbered[number]]
        campaign.run([row.case for table in chosen for row in table.rows], options.device, options.ray)
    elif not campaign.results.entries:
        raise InputError(f"{folder} holds no results")

    begun = [table for table in every if any(summary.done for summary in table.summaries(campaign).values())]
    worlds = "the worlds of `--worlds`" if options.worlds else "generated cities"
    opening = OPENING.format(seeds=f"{seeds} seed" + "s" * (seeds > 1), worlds=worlds)
    opening += "\n\n**This was a quick check, and its figures mean nothing.**" * options.quick
    write_tables(folder / PAGE, opening, begun, campaign)
    claims = {table.title: table.verdicts(campaign) for table in begun}
    left = len(campaign.missing([row.case for table in every for row in table.rows]))
    lines = [f"{title}: {text}: {found}" for title, verdicts in claims.items() for text, found in verdicts.items()]
    lines += campaign.failures
    lines.append(f"Wrote {folder / PAGE}." + f" {left} trials are still to run." * bool(left))
    summary = {"out": str(folder), "seconds": round(time.monotonic() - began, 1), "trials_left": left, "claims": claims}
    return Result(not campaign.failures, "\n".join(lines), summary | {"failures": campaign.failures})
