"""`train` with each algorithm and recipe, and on the KPPO paper's tasks."""

import json
from pathlib import Path

import pytest

from helpers import start_quadtool, wait_for_line
from quadtool.evaluation import planner_gate
from quadtool.training.names import ALGORITHMS
from quadtool.training.paper_recipe import as_printed
from quadtool.training.run import Run
from quadtool_sim.tasks import paper_navigate

TINY = "--budget", "0.001"


@pytest.mark.parametrize("algorithm", ["ddpg", "kppo"])
def test_a_default_controller_passes_its_gate_and_exports(quadtool, algorithm):
    assert quadtool("train", "controller", "--algo", algorithm).summary["passed"]
    assert quadtool("export", "--onnx").summary["passed"]


def test_the_hardest_task_is_solved_and_reported_but_is_not_for_px4(quadtool):
    trained = quadtool("train", "multi-target", "--algo", "kppo")
    assert trained.code == 0 and trained.summary["multi-target"]["success_rate"] >= 0.95
    assert "KL divergence" in Path(quadtool("report").summary["report"]).read_text()
    assert "no policy that PX4 can fly" in quadtool("export", "--onnx").summary["error"]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_run_records_its_algorithm_and_settings(quadtool, algorithm):
    trained = quadtool("train", "hover", "--algo", algorithm, "--set", "priority=0.5", "--set", "td_lambda=.8", *TINY)
    stage = Run.open(Path(trained.summary["run"])).record.stages["hover"]
    assert (trained.code, stage.algorithm, stage.settings.priority, stage.settings.td_lambda) == (
        1,
        algorithm,
        0.5,
        0.8,
    )


def test_a_stopped_run_goes_on_with_its_own_algorithm_and_no_other(quadtool, tmp_path):
    process = start_quadtool("train", "speed", "--algo", "ppo", "--budget", "0.1", cwd=tmp_path)
    wait_for_line(process, "10%")
    process.terminate()
    assert "quadtool train speed --out runs/kppo-1" in process.communicate()[1]
    for other, cause in (
        (["speed", "--algo", "kppo"], "another algorithm"),
        (["speed", "--recipe", "paper"], "another recipe"),
        (["speed", "--set", "clip=0.1"], "other settings"),
        (["hover"], "another task"),
        ([], "another task"),
    ):
        assert cause in quadtool("train", *other, "--out", "runs/kppo-1").summary["error"]
    assert "Resuming the speed policy" in quadtool("train", "speed", "--out", "runs/kppo-1").stderr
    assert Run.open(Path("runs/kppo-1")).record.stages["speed"].settings.updates == 800


def test_a_run_from_before_there_were_other_learners_opens(quadtool):
    path = Path(quadtool("train", "controller", *TINY).summary["run"], "run.json")
    before, record = Run.open(path.parent).record, json.loads(path.read_text())
    del record["variant"], record["stages"]["controller"]["algorithm"]
    for name in "learner", "td_lambda", "priority", "betas", "value_network", "temperature_rate":
        del record["stages"]["controller"]["settings"][name]
    path.write_text(json.dumps(record))
    assert Run.open(path.parent).record == before


def test_the_papers_recipe_trains_and_exports_both_policies_but_they_never_fly(quadtool, monkeypatch):
    monkeypatch.setattr(planner_gate, "WORLDS", 2)
    monkeypatch.setattr(paper_navigate, "WORLDS", 1)
    trained = quadtool("train", "--recipe", "paper", *TINY)
    assert trained.code == 1 and trained.summary["planner"]["success_rate"] == 0
    run = Run.open(Path(trained.summary["run"]))
    shapes = [[tuple(weight.shape) for weight, _ in run.policy(role).layers] for role in ("controller", "planner")]
    assert shapes == [[(256, 22), (256, 256), (4, 256)], [(256, 102), (256, 256), (3, 256)]]
    exported = quadtool("export", "--onnx")
    assert exported.code == 1 and exported.summary["planner"]["fp32"]["difference_from_torch"] <= 1e-5
    assert "not for flight" in quadtool("sitl").summary["error"]


def test_the_printed_hyperparameters():
    def has(kind, algorithm, **printed):
        return printed.items() <= as_printed(kind, algorithm).items()

    assert has("controller", "sac", gamma=0.99, tau=0.005, actor_rate=3e-4, batch=256, entropy=-1, value_network=True)
    assert has("planner", "sac", gamma=0.999, critic_rate=3e-4, critic_layers=(256, 256))
    assert has("exercise", "kppo", batch=64, epochs=20, rollout=400, actor_rate=1e-4, betas=(0.9, 0.999), gamma=0.99)
    assert has("exercise", "kppo", clip=0, kl_weight=0.2, kl_threshold=0.01, l2=1e-5, updates=1000 * 20 * 6)
    assert has("exercise", "ddpg", batch=64, tau=0.001, noise=0.1, critic_rate=1e-4)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--set", "gama=0.9"], "unknown key 'gama'"),
        (["--set", "gamma=0.9,0.8"], "quadtool sweep"),
        (["--set", "learner=ppo"], "algo"),
        (["--algo", "ppo", "--set", "batch=60000", "--out", "new"], "one batch"),
        (["hover", "--airframe", "x500"], "takes no --airframe"),
    ],
)
def test_bad_settings_are_refused_before_a_run_is_made(quadtool, arguments, cause):
    refused = quadtool("train", *arguments)
    assert refused.code == 2 and cause in refused.summary["error"] and not list(Path().iterdir())
