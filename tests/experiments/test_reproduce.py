import re
from pathlib import Path

import numpy as np
import pytest

from quadtool.experiments import summary
from quadtool.experiments.convergence import levelled_at
from quadtool.experiments.results import Entry
from quadtool.experiments.summary import SUCCESS, Summary, verdict

PARTS = np.arange(20.0)


def test_quick_mode_makes_every_table_and_resumes(quadtool):
    assert "holds no results" in quadtool("reproduce", "--quick", "--as-is").stderr
    some = quadtool("reproduce", "--quick", "--tables", 3)
    assert "Running 2 trials" in some.stderr and some.summary["trials_left"] > 50
    whole = quadtool("reproduce", "--quick")
    assert f"Running {some.summary['trials_left']} trials" in whole.stderr and whole.summary["trials_left"] == 0
    page = Path("reproduction-quick/tables.md").read_text()
    assert re.findall(r"^## (\w+)", page, re.MULTILINE) == "1 2 3 4a 4b 5 6a 6b 6c 6d 6e".split()  # noqa: SIM905
    assert all(Path("reproduction-quick", name).stat().st_size for name in re.findall(r"\((\S+\.png)\)", page))
    assert "97.7 %; 91.8 %; 1,401" in page and "not run" not in page and "1 of 1 not converged" in page
    assert {found for table in whole.summary["claims"].values() for found in table.values()} == {"inconclusive"}
    assert "Running" not in quadtool("reproduce", "--quick").stderr


@pytest.mark.parametrize(
    "curve, expected",
    [
        (np.minimum(PARTS, 10), 9.5),
        (-np.exp(-PARTS / 2), pytest.approx(2 * np.log(10) + 0.5, abs=0.1)),
        (np.where(PARTS < 2, np.nan, np.minimum(PARTS, 10)), pytest.approx(9.7)),
        (np.where(PARTS == 0, 15, np.minimum(PARTS, 17)), None),  # it has mostly made up for an early dip
        (PARTS, None),  # still rising
        (np.maximum(PARTS - 14, 0), None),
        (np.random.default_rng(0).normal(size=20), None),  # it never learned
        (np.zeros(20), None),
        (np.minimum(PARTS, 24 - PARTS), None),  # it is falling again
        (PARTS[:4], None),
    ],
)
def test_where_a_curve_levels_off(curve, expected):
    assert levelled_at(curve) == expected


def seeds(*rates, converged=1):
    entries = (
        Entry(
            subject="hover",
            options={},
            seed=0,
            curve=[],
            episodes=[],
            figures={"success_rate": rate, "converged": converged},
        )
        for rate in rates
    )
    return Summary(list(entries))


@pytest.mark.parametrize(
    "others, expected",
    [
        ([seeds(0.5, 0.7)], summary.HOLDS),
        ([seeds(0.5, None)], summary.HOLDS),
        ([seeds(0.5, 0.85)], summary.UNCLEAR),
        ([seeds(0.5, 0.7), seeds(0.95, 1.0)], summary.FAILS),
        ([seeds(0.1, 0.2, converged=0)], summary.INCONCLUSIVE),
        ([Summary([*seeds(0.1).entries, None])], summary.INCONCLUSIVE),
    ],
)
def test_a_claim_needs_converged_runs_whose_seeds_do_not_overlap(others, expected):
    assert verdict(seeds(0.8, 0.9), others, SUCCESS) == expected


def test_a_cell_gives_the_range_and_owns_up_to_missing_figures():
    assert seeds(0.5, 0.7, None).cell(SUCCESS) == "60 % (50 to 70; 2 of 3 seeds)"


def test_a_planner_over_an_unconverged_controller_is_inconclusive_unless_that_is_the_point():
    (entry,) = seeds(0.9).entries
    entries = [entry.model_copy(update={"figures": entry.figures | {"controller_converged": 0}})]
    assert Summary(entries).caveat == "1 of 1 over an unconverged controller" and not Summary(entries, True).caveat


def test_paths_are_not_compared_with_a_method_that_never_arrives():
    arriving = [entry.model_copy(update={"figures": {"path_length": 200}}) for entry in seeds(1, 1).entries]
    assert verdict(Summary(arriving), [seeds(0, 0)], summary.PATH) == summary.INCONCLUSIVE
