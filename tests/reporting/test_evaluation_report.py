"""What `eval` stores, and its report."""

import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from helpers import write_world
from quadtool.evaluation import worst
from quadtool.reporting.results import Results
from quadtool_bridge.files import read_json
from reporting.pages import HOSTILE, content, pixels_of, returns_of, texts

NAME = HOSTILE.replace("/", "")
SWATTER = {"shape": "box", "center": [2, 9.5, -2.5], "size": [9, 1, 9], "motion": {"to": [2, -900, -2.5], "speed": 5}}


def evaluate(quadtool, **worlds):
    Path("worlds").mkdir()
    for name, changes in worlds.items():
        write_world(Path("worlds", f"{name}.json"), **changes)
    return quadtool("eval", "--worlds", "worlds", "--trajectories", "flown")


def test_the_worst_flights_come_first_and_each_opens_its_replay(quadtool, opened):
    worlds = {"a": {}, "b": {"time_limit": 2}, "c": {"time_limit": 1}, NAME: {"obstacles": [SWATTER]}}
    flown = evaluate(quadtool, **worlds)
    assert flown.summary["report"] == "evaluations/x500-1/report.html" and flown.summary["report"] in flown.stderr
    browser = opened(Path(flown.summary["report"]))
    assert texts(browser, ".opening td:first-child") == [NAME, "c", "b", "a"]
    assert texts(browser, ".verdict")[0].startswith(f"{NAME} · collision: hit a moving box")
    assert texts(browser, "main > .figures b")[:2] == ["25.0%", "25.0%"]
    browser.find_elements("css selector", ".opening tbody tr")[2].click()
    assert texts(browser, ".verdict") == ["b · did not arrive: ran out of time on the way · at 2.00 s"]
    assert all(pixels_of(browser, layer) > 5 for layer in ("scan", "path", "route"))
    assert browser.find_elements("css selector", "img") == []


def test_a_replay_is_the_flight_that_was_judged(quadtool):
    summary = evaluate(quadtool, only={}).summary
    (flight,), path = content(Path(summary["report"])).flights, np.loadtxt("flown/only.csv", delimiter=",", skiprows=1)
    assert np.column_stack([flight.poses[name] for name in "txyz"]) == approx(path[::15], abs=2e-4)
    assert len(flight.changes["t"]) == sum(summary["interventions"].values())
    north, east, down = returns_of(flight).T
    on_post = (np.hypot(north - 7, east - 5.1) < 1) & (down < -0.5)
    assert np.median(np.hypot(north - 7, east - 5.1)[on_post]) == approx(0.3, abs=0.02)


def test_each_cause_gets_a_replay_before_any_gets_two(quadtool, monkeypatch):
    monkeypatch.setattr(worst, "MOST_REPLAYS", 3)
    swatted = {name: {"obstacles": [SWATTER]} for name in "abcd"}
    evaluate(quadtool, **swatted, late={"time_limit": 2}, there={"goal": [2, 5, -1.5]})
    results = read_json(Path("evaluations/x500-1/evaluation.json"), Results)
    assert [flight.replay for flight in results.flights] == [0, 1, None, None, 2, None]
    assert [flight.name for flight in results.replays] == [results.flights[k].world for k in (0, 1, 4)]


def test_report_makes_the_same_page_from_what_was_stored_and_refuses_it_damaged(quadtool):
    first = Path(evaluate(quadtool, there={"goal": [2, 5, -1.5]}, late={"time_limit": 1}).summary["report"])
    again = Path(quadtool("report", first.parent).summary["report"])
    assert again != first and again.read_bytes() == first.read_bytes()
    stored = json.loads(first.with_name("evaluation.json").read_text())
    replay = stored["replays"][0]
    torn = replay | {"poses": replay["poses"] | {"data": "AAAAAA=="}}
    for change, cause in ({"version": 2}, "format version 2"), ({"replays": [torn]}, "replays.0.poses"):
        Path("other.json").write_text(json.dumps(stored | change))
        refused = quadtool("report", "other.json")
        assert refused.code == 2 and f"other.json: {cause}" in refused.stderr


def test_eval_gives_its_figures_where_it_cannot_write(quadtool):
    Path("evaluations").touch()
    flown = evaluate(quadtool, only={})
    assert (flown.code, flown.summary["success_rate"], flown.summary["report"]) == (0, 1, None)
    assert "There is no report" in flown.stderr


@pytest.mark.parametrize(
    "source, cause",
    [
        ([], "nothing has been trained"),
        (["."], "has no run.json"),
        (["gone"], "No such file"),
        ([__file__], "not an MCAP"),
    ],
)
def test_what_has_no_report_is_refused(quadtool, source, cause):
    refused = quadtool("report", *source)
    assert refused.code == 2 and cause in refused.stderr and not list(Path().iterdir())
