import json
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from helpers import start_quadtool, wait_for_line
from quadtool import Controller
from quadtool.evaluation import planner_gate
from quadtool.export.bundling import probe_inputs
from quadtool.training.run import Run, exclusively
from quadtool.training.subjects import settings_for
from quadtool_bridge.bundle import Bundle
from quadtool_sim.airframe import load_airframe
from quadtool_sim.tasks import navigate

TINY = "--budget", "0.001"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """A folder in which the default controller has been trained."""
    folder = tmp_path_factory.mktemp("trained")
    process = start_quadtool("train", "controller", "--json", cwd=folder)
    out, err = process.communicate()
    assert process.returncode == 0 and json.loads(out)["passed"] and "50%" in err, err
    return folder


@pytest.fixture
def run(trained, tmp_path):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    return Path("runs/x500-1")


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_curves_show_learning(trained):
    distances = [
        e.tensor_proto.float_val[0]
        for e in EventAccumulator(str(trained / "runs/x500-1/curves/controller"), {"tensors": 0})
        .Reload()
        .Tensors("controller/distance")
    ]
    assert len(distances) > 50 and distances[-1] < max(distances) / 3


def test_train_export_and_sitl_chain_on_a_controller_alone(quadtool, run):
    assert "runs/x500-1, has no bundle" in quadtool("sitl").stderr
    exported = quadtool("export", "--onnx")
    assert (exported.code, exported.summary["passed"]) == (0, True) and f"Taking the last run, {run}" in exported.stderr

    bundle, actor = Bundle.load(exported.summary["bundle"]), Run.open(run).policy("controller")
    inputs = probe_inputs(actor, 300)
    actions = bundle.policy("controller")(inputs)
    assert np.abs(actions).max() == 1 and actions == pytest.approx(actor(inputs), abs=1e-5)
    assert Controller.load(bundle.path, "int8")

    flown = quadtool("sitl")
    assert f"Taking the last export, {bundle.path}" in flown.stderr
    assert (flown.code, flown.summary["world"], flown.summary["landed"]) == (0, "step", True)
    assert "has no planner" in quadtool("eval").stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_to_the_same_policy(quadtool, trained, tmp_path, stop):
    process, checkpoint = (
        start_quadtool("train", "controller", cwd=tmp_path),
        tmp_path / "runs/x500-1/controller.checkpoint.npz",
    )
    wait_for_line(process, "10%")
    while stop == signal.SIGKILL and not checkpoint.exists():
        time.sleep(0.05)
    process.send_signal(stop)
    assert stop == signal.SIGKILL or "quadtool train controller --out runs/x500-1" in process.communicate()[1]
    process.communicate()
    assert "has not finished training" in quadtool("export", "--onnx").stderr

    resumed = quadtool("train", "controller")
    assert "Resuming the controller" in resumed.stderr and not checkpoint.exists()
    weights = [
        Run.open(folder / "runs/x500-1").policy("controller").layers[0][0].tolist() for folder in (tmp_path, trained)
    ]
    assert weights[0] == weights[1]


def test_a_policy_that_fails_its_gate_says_so_and_never_flies(quadtool):
    trained = quadtool("train", *TINY)
    assert (trained.code, trained.summary["passed"]) == (1, False)
    assert "not fit to fly" in trained.stderr and "planner" not in trained.summary
    exported = quadtool("export", "--onnx")
    assert (exported.code, exported.summary["passed"]) == (1, False)
    refused = quadtool("sitl")
    assert refused.code == 2 and "not fit to fly" in refused.stderr


def test_a_planner_is_added_to_the_last_run_and_exported_with_it(quadtool, run, monkeypatch):
    monkeypatch.setattr(planner_gate, "WORLDS", 8)
    monkeypatch.setattr(navigate, "WORLDS", 8)
    controller = (run / "controller.npz").read_bytes()
    Path("wide.toml").write_text("width = 180")
    trained = quadtool("train", "planner", "--sensor", "wide.toml", *TINY)
    assert Run.open(run).record.sensor.width == 180
    assert (trained.code, trained.summary["run"], trained.summary["planner"]["passed"]) == (1, str(run), False)
    assert (run / "controller.npz").read_bytes() == controller
    exported = quadtool("export", "--onnx").summary
    assert exported["planner"]["fp32"]["difference_from_torch"] <= 1e-5 and not exported["passed"]


def test_train_planner_never_falls_back_on_a_new_run(quadtool, run):
    refused = quadtool("train", "planner", "--seed", 1)
    assert refused.code == 2 and "another seed" in refused.stderr and list(run.parent.iterdir()) == [run]


def test_a_damaged_last_run_does_not_stop_a_new_one(quadtool, run):
    (run / "run.json").write_text("{")
    assert quadtool("train", "controller", *TINY).summary["run"] == "runs/x500-2"


def test_cuda_without_a_gpu_is_refused_before_a_run_is_made(quadtool, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    outcome = quadtool("train", "--device", "cuda")
    assert outcome.code == 2 and "no CUDA GPU" in outcome.stderr
    assert not Path("runs").exists()


def test_nothing_is_overwritten(quadtool, run):
    Path("notes").mkdir()
    Path("notes/mine.txt").write_text("mine")
    before = contents(run) | contents(Path("notes"))
    for command in (
        ("train", "controller", "--out", run),
        ("train", "--seed", 7, "--out", run),
        ("train", "--out", "notes"),
        ("export", "--onnx", "--out", "notes"),
    ):
        refused = quadtool(*command)
        assert refused.code == 2 and "will not be overwritten" in refused.stderr
    assert quadtool("train", "controller", *TINY).summary["run"] == "runs/x500-2"
    assert contents(run) | contents(Path("notes")) == before


def test_two_trainings_never_share_a_run(quadtool, run):
    with exclusively(run):
        assert "another process" in quadtool("train", "planner", "--out", run).stderr


def test_a_heavy_slow_airframe_from_three_measurements_trains_and_exports(quadtool):
    quadtool("airframe", "--mass", 10, "--wheelbase", 1.3, "--hover-throttle", 0.4, "--out", "heavy.toml")
    assert quadtool("train", "controller", "--airframe", "heavy.toml").summary["passed"]
    assert Bundle.load(quadtool("export").summary["bundle"]).manifest.control_model.turning < 0.7


def test_only_a_sluggish_airframe_with_doubtful_drag_looks_farther_ahead():
    sih, x500 = load_airframe("px4-sih"), load_airframe("x500")
    doubt = {"drag": sih.drag, "randomisation": sih.randomisation.model_copy(update={"drag": (0.3, 3)})}
    airframes = sih.model_copy(update=doubt), x500.model_copy(update=doubt), sih, x500
    assert [settings_for("controller", airframe).gamma for airframe in airframes] == [0.99, 0.96, 0.96, 0.96]
    assert settings_for("planner", airframes[0]) == settings_for("planner", x500)
