"""`eval` and `explore`, with the shipped bundles."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from scipy.stats import binomtest

from helpers import WORLD_FILE, write_world
from quadtool.evaluation.tally import wilson_interval

BUNDLES = "x500", "x500-mid360"


def box(north, east, size, altitude=2.5):
    return {"shape": "box", "center": [north, east, -altitude], "size": size}


# Two ways on from the start; the one toward the goal is a dead end.
DEAD_END = {
    "bounds": {"min": [0, 0, -4], "max": [26, 12, 0]},
    "start": [2, 3, -2],
    "goal": [24, 3, -2],
    "time_limit": 60,
    "obstacles": [box(13, 6, [16, 0.2, 5]), box(21, 3, [0.2, 6, 5])],
}


def write_worlds(**worlds):
    Path("worlds").mkdir()
    for name, changes in worlds.items():
        write_world(Path(f"worlds/{name}.json"), **changes)
    return "--worlds", "worlds"


@pytest.mark.parametrize("bundle, precision", [("x500", "fp32"), ("x500", "int8"), ("x500-mid360", "fp32")])
def test_eval_needs_no_files(quadtool, bundle, precision):
    flown = quadtool("eval", bundle, "--precision", precision, "--count", 90).summary
    low, high = flown["success_interval"]
    assert flown["success_rate"] >= 0.95 and low < flown["success_rate"] <= high and 0 < flown["shielded_share"] < 0.15


@pytest.mark.parametrize("successes", [0, 1, 37, 199, 200])
def test_the_interval_is_wilsons(successes):
    assert wilson_interval(successes, 200) == approx(binomtest(successes, 200).proportion_ci(method="wilson"))


def test_the_results_do_not_depend_on_the_cores(quadtool, monkeypatch):
    summaries = []
    for cores in 1, 2:
        monkeypatch.setattr("quadtool_sim.cores.CORES", cores)
        summaries.append(quadtool("eval", "--suite", "grove", "--count", 14).summary | {"seconds": 0, "report": ""})
    assert summaries[0] == summaries[1]


def test_each_failure_has_its_cause_and_each_intervention_is_logged(quadtool):
    swatter = box(2, 9.5, [9, 1, 9]) | {"motion": {"to": [2, -900, -2.5], "speed": 20}}
    worlds = write_worlds(
        hurried={"time_limit": 1},
        swatted={"obstacles": [swatter]},
        shut={"obstacles": [box(8, 5, [1, 10, 5])], "time_limit": 90},
        turned={"start": [13, 5, -1.5], "goal": [2, 5, -1.5]},
    )
    flown = quadtool("eval", *worlds, "--trajectories", "flown").summary
    assert flown["failures"] == {"hurried": "did not arrive", "swatted": "collision", "shut": "did not arrive"}
    assert flown["causes"]["swatted"] == "hit a moving box" and "unreachable" in flown["causes"]["shut"]
    assert np.ptp(np.loadtxt("flown/shut.csv", delimiter=",", skiprows=1)[-150:, 1:], axis=0).max() < 0.1
    logged = [row for log in Path("flown/shield").iterdir() for row in csv.DictReader(log.read_text().splitlines())]
    assert 0 < len(logged) == sum(flown["interventions"].values())
    assert quadtool("eval", *worlds, "--no-shield").summary["shielded_share"] == 0


@pytest.mark.parametrize("bundle", BUNDLES)
def test_awkward_errands_are_flown(quadtool, bundle):
    field = {"bounds": {"min": [0, 0, -40], "max": [80, 30, 0]}, "obstacles": [], "time_limit": 90}
    pole = {"shape": "cylinder", "center": [11, 5, -2.5], "radius": 0.3, "height": 5}
    window = [
        box(8, 1.5, [0.2, 3, 5]),
        box(8, 7.5, [0.2, 5, 5]),
        box(8, 4, [0.2, 2, 2.4], 1.2),
        box(8, 4, [0.2, 2, 0.8], 4.6),
    ]
    worlds = write_worlds(
        behind_a_pole={"start": [13, 5, -2], "goal": [2, 5, -2], "obstacles": [pole]},
        beside_a_wall={"obstacles": [box(14.1, 5, [1, 10, 5]) | {"mapped": True}]},
        near_the_ground={"goal": [13, 5, -0.5]},
        there_already={"goal": WORLD_FILE["start"]},
        over={"obstacles": [box(8, 5, [0.3, 10, 3], 1.5)]},
        under={"obstacles": [box(8, 5, [0.3, 10, 3.2], 3.4)], "start": [2, 5, -2]},
        window={"obstacles": window, "time_limit": 40},
        dead_end=DEAD_END,
        land=field | {"start": [5, 15, -30], "goal": [5, 15, -0.5]},
        steep_climb=field | {"start": [5, 15, -1], "goal": [12, 15, -30]},
        wide_bounds=DEAD_END | {"bounds": {"min": [0, 0, -4], "max": [2000, 2000, 0]}},
        climb=field | {"start": [5, 15, -1], "goal": [5, 15, -30]},
        climb_and_cross=field | {"start": [5, 15, -1], "goal": [75, 15, -30]},
        cross=field | {"start": [5, 15, -30], "goal": [75, 15, -30]},
        cross_and_land=field | {"start": [5, 15, -30], "goal": [75, 15, -0.5]},
        steep_landing=field | {"start": [5, 15, -30], "goal": [12, 15, -0.5]},
    )
    assert quadtool("eval", bundle, *worlds).summary["causes"] == {}


def test_a_sensor_that_can_look_down_finds_the_roof_that_it_starts_over(quadtool):
    roof = {"bounds": {"min": [0, 0, -12], "max": [20, 20, 0]}, "obstacles": [box(10, 10, [6, 6, 0.3], 7)]}
    worlds = write_worlds(roof=roof | {"start": [10, 10, -9], "goal": [10, 10, -1.5], "time_limit": 60})
    assert quadtool("eval", *worlds).summary["causes"] == {}


def test_the_baseline_flies_the_same_worlds(quadtool):
    flown = quadtool("eval", "--planner", "mpc", "--suite", "forest", "--count", 12).summary
    assert flown["success_rate"] > 0.9 and (flown["planner"], flown["shield"]) == ("mpc", False)


@pytest.mark.parametrize("bundle", BUNDLES)
def test_exploring_maps_the_place_and_the_map_keeps_a_later_flight_out_of_its_dead_end(quadtool, bundle):
    worlds = write_worlds(place=DEAD_END)
    explored = quadtool("explore", bundle, "--world", "worlds/place.json")
    assert (explored.code, explored.summary["outcome"]) == (0, "success") and explored.summary["coverage"] >= 0.95
    blind, informed = (quadtool("eval", bundle, *worlds, *known).summary for known in ([], ["--map", "map.npz"]))
    assert informed["mean_detour"] < 1.25 < blind["mean_detour"]
    assert "will not be overwritten" in quadtool("explore").stderr


def test_exploring_stays_in_its_bounds_and_saves_what_it_has_when_time_runs_out(quadtool):
    Path("place.json").write_text(json.dumps(DEAD_END))
    options = "--world", "place.json", "--bounds", 0, 0, -4, 20, 5, 0, "--trajectories", "flown"
    explored = quadtool("explore", *options, "--time-limit", 4)
    assert explored.code == 1 and 0 < explored.summary["coverage"] < 0.95
    assert quadtool("explore", *options, "--map", "map.npz", "--out", "more.npz").summary["coverage"] >= 0.95
    assert np.loadtxt("flown/place.csv", delimiter=",", skiprows=1)[:, 2].max() < 5


def test_high_walls_under_open_sky_are_gone_round(quadtool):
    walls = [box(0, east, [20, 1, 15], 7.5) for east in (5, 12)]
    field = {"bounds": {"min": [-30, -30, -25], "max": [30, 50, 0]}, "start": [0, 0, -1.5], "time_limit": 90}
    goals = {"0": [0, 20, -10], "1": [2, 25, -8], "2": [-2, 18, -6]}
    worlds = write_worlds(**{name: field | {"obstacles": walls, "goal": goal} for name, goal in goals.items()})
    assert quadtool("eval", *worlds).summary["failures"] == {}
