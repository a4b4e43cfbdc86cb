import json
import signal
from pathlib import Path

import pytest

from helpers import start_quadtool, wait_for_line, write_world
from quadtool.experiments.results import Results
from quadtool.experiments.trial import trial_of
from quadtool.training.assignments import choices_in
from quadtool_sim import cores

GRID = "hover", "algo=sac,kppo", "actor_layers=[8],[8,8]", "budget=0.001", "--seeds", 2


@pytest.fixture
def one_core(monkeypatch):
    monkeypatch.setattr(cores, "CORES", 1)


def figures(outcome):
    return [(t["options"], t["seed"], t["figures"]["mean_return"]) for t in outcome.summary["trials"]]


def test_values_are_json_in_which_words_need_no_quotes():
    given = ["a=sac, ppo-kl", "b = [64,64], []", "c=.5,1e-3,007", "d=True,none", 'e=my frames/x.toml,"1,2"']
    assert list(choices_in(given).values()) == [
        ["sac", "ppo-kl"],
        [[64, 64], []],
        [0.5, 0.001, 7],
        [True, None],
        ["my frames/x.toml", "1,2"],
    ]


def test_a_sweep_runs_its_grid_and_later_only_what_is_new(quadtool, one_core):
    first = quadtool("sweep", *GRID)
    assert len({value for _, _, value in figures(first)}) == 8 and "Running 8 trials" in first.stderr
    page = Path("sweeps/hover/sweep.md").read_text()
    assert "| algo=kppo actor_layers=[8,8] | 0 % |" in page and Path("sweeps/hover/sweep.png").exists()
    wider = quadtool("sweep", *GRID[:-1], 3)
    assert "Running 4 trials" in wider.stderr and all(trial in figures(wider) for trial in figures(first))


def test_a_killed_sweep_resumes_and_processes_give_what_one_core_does(quadtool, tmp_path, one_core):
    process = start_quadtool("sweep", *map(str, GRID), cwd=tmp_path)
    wait_for_line(process, "2 of 8")
    process.send_signal(signal.SIGKILL)
    process.communicate()
    kept = dict(Results(tmp_path / "sweeps/hover").entries)
    resumed = quadtool("sweep", *GRID)
    assert len(kept) >= 2 and kept.items() <= Results(tmp_path / "sweeps/hover").entries.items()
    assert figures(resumed) == figures(quadtool("sweep", *GRID, "--out", "fresh"))


def test_a_planner_flies_the_given_worlds_and_other_worlds_are_another_trial(quadtool, one_core):
    Path("worlds").mkdir()
    command = "sweep", "planner", "algo=mpc", "controller.budget=0.001", "--seeds", 1, "--worlds", "worlds"
    for goal, success in ([2.2, 5, -1.5], 1), ([13, 5, -1.5], 0):
        write_world(Path("worlds/w.json"), goal=goal, time_limit=1)
        assert quadtool(*command).summary["trials"][0]["figures"]["success_rate"] == success


def test_a_trial_that_diverges_is_named_and_costs_no_other(quadtool, one_core):
    outcome = quadtool("sweep", "hover", "actor_rate=1e30,0.001", "budget=0.005", "--seeds", 1)
    assert outcome.code == 1 and [trial["options"]["actor_rate"] for trial in outcome.summary["trials"]] == [0.001]
    assert "actor_rate=1e+30" in outcome.summary["failures"][0] and "diverged" in outcome.summary["failures"][0]


def test_the_same_settings_are_the_same_trial_however_they_are_written():
    keys = [trial_of("controller", options, 0).key for options in ({}, {"algo": "sac", "gamma": 0.96}, {"gamma": 0.9})]
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["hover", "gama=0.9"], "unknown key 'gama'"),
        (["hover", "gamma=0.9,2"], "gamma"),
        (["hover", "gamma"], "NAME=VALUE"),
        (["hover", "gamma=[1"], "NAME=VALUE"),
        (["hover", "gamma=nan"], "NAME=VALUE"),
        (["hover", "gamma=0.9", "gamma=0.8"], "twice"),
        (["hover", "algo=sac,ppo", "tau=0.1"], "unknown key 'tau'"),
        (["hover", "algo=td3"], "algo"),
        (["hover", "algo=mpc"], "mpc is a planner"),
        (["hover", "airframe=x500"], "no bearing"),
        (["controller", "plan_hz=20"], "no bearing"),
        (["controller", "controller.algo=ppo"], "no bearing"),
        (["controller", "horizon=500"], "must exceed the horizon"),
        (["planner", "algo=mpc", "budget=2"], "no bearing"),
        (["planner", "suite=moon"], "no suite"),
        (["planner", "single_layer=true"], "plan_hz of 30"),
        (["hover", "--worlds", "."], "for planners"),
        (["hover", *(f"{name}=1,2,3,4,5,6,7,8,9,10,11" for name in "abcd")], "limit"),
    ],
)
def test_a_bad_grid_is_refused_before_anything_runs(quadtool, arguments, cause):
    refused = quadtool("sweep", *arguments)
    assert refused.code == 2 and cause in refused.summary["error"] and not Path("sweeps").exists()


def test_results_of_another_version_are_refused_and_kept(quadtool):
    Path("trials.json").write_text(text := json.dumps({"version": 2, "trials": {}}))
    assert "format version 2" in quadtool("sweep", *GRID, "--out", ".").summary["error"]
    assert Path("trials.json").read_text() == text
