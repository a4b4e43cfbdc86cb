"""Clients, the ground station and odometry, in whole flights in real time."""

import json
import math
import runpy
import socket
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace as Fields

import pytest
from pytest import approx

from helpers import SHIPPED, start_quadtool, write_world
from quadtool import Refused, Vehicle
from quadtool_bridge.ports import bound

EXAMPLES = Path(__file__).parents[2] / "examples"
POST = {"shape": "cylinder", "center": [5, 0, -3], "radius": 0.3, "height": 6}
YARD = {
    "bounds": {"min": [-9, -9, -6], "max": [40, 9, 0]},
    "start": [0, 0, -2],
    "goal": [9, 0, -2],
    "obstacles": [POST],
}


@pytest.fixture(params=["stand-in", "px4"])
def autopilot(request):
    return ["--px4", request.getfixturevalue("px4")] if request.param == "px4" else []


@pytest.fixture
def commanded(tmp_path, autopilot):
    """A `sitl` that awaits commands at `port`."""
    with closing(bound(socket.SOCK_STREAM, ("127.0.0.1", 0))) as probe:
        port = probe.getsockname()[1]
    world = write_world(tmp_path / "w.json", **YARD)
    with start_quadtool(
        "sitl", SHIPPED, "--world", world, "--commands", port, "--json", *autopilot, cwd=tmp_path
    ) as sitl:
        yield Fields(port=port, summary=lambda: json.loads(sitl.communicate(timeout=200)[0]))
        sitl.terminate()


def test_the_example_follows_its_target_and_comes_home(commanded, quadtool):
    said = subprocess.check_output([sys.executable, EXAMPLES / "follow_target.py", str(commanded.port)], text=True)
    summary = commanded.summary()
    assert float(said.split()[-2]) < 1.5 and (summary["outcome"], summary["landed"]) == ("success", True)
    replayed = quadtool("replay", summary["log"]).summary
    assert (replayed["plan_error"], replayed["command_error"]) == (0, 0)


def test_the_ros_example_flies_to_its_goal_and_a_killed_client_leaves_a_hover(commanded, monkeypatch):
    warnings, callbacks = [], []

    def publish(x, y, frame="map"):
        pose = Fields(position=Fields(x=x, y=y, z=0.0), orientation=Fields(z=0.0, w=1.0))
        callbacks[0](Fields(header=Fields(frame_id=frame), pose=pose))

    def spin(_):
        with Vehicle(commanded.port) as onlooker:
            onlooker.wait_for_control()
            publish(1.0, 8.0, frame="base_link"), publish(30.0, 8.0), publish(1.0, 8.0)
            assert onlooker.wait().progress == "arrived"

    node = Fields(
        create_subscription=lambda *arguments: callbacks.append(arguments[2]),
        get_logger=lambda: Fields(warning=warnings.append),
    )
    monkeypatch.setitem(sys.modules, "rclpy", Fields(init=lambda: None, create_node=lambda _: node, spin=spin))
    monkeypatch.setitem(sys.modules, "geometry_msgs.msg", Fields(PoseStamped=Fields))
    monkeypatch.setattr(sys, "argv", ["ros2_goal.py", str(commanded.port)])
    runpy.run_path(str(EXAMPLES / "ros2_goal.py"))
    assert ["base_link" in warnings[0], "outside the fence" in warnings[1], len(warnings)] == [True, True, 2]

    with Vehicle(commanded.port) as vehicle:
        while abs(vehicle.status().heading - math.pi / 2) > 0.1:
            pass
        assert vehicle.status().position == approx([8, 1, -2], abs=0.3)
        with pytest.raises(Refused, match="inside an obstacle"):
            vehicle.goto((5, 0, -2))
        dying = f"v = quadtool.Vehicle({commanded.port}); v.goto((38, 0, -2)); time.sleep(2); os.kill(os.getpid(), 9)"
        subprocess.run([sys.executable, "-c", f"import os, time, quadtool; {dying}"])
        while math.hypot(*(status := vehicle.wait()).velocity) > 0.2:
            pass
        assert (status.progress, status.news) == ("holding", "holding: the client is lost") and status.position[0] < 25
        vehicle.land()
    assert commanded.summary()["outcome"] == "success"


def test_px4s_controller_flies_there_and_back_with_no_gps(quadtool, autopilot):
    options = "--control", "px4", "--position", "external", "--return-home"
    flown = quadtool("sitl", "--world", write_world(Path("w.json"), **YARD), *options, *autopilot)
    summary = flown.summary
    assert (flown.code, summary["control"], summary["position"]) == (0, "px4", "external")
    assert summary["length"] > 18 and summary["clearance"] > 0 and "for Land" in flown.stderr
    assert quadtool("replay", summary["log"]).summary["passed"]


@pytest.mark.parametrize("options", [("--control", "px4"), ("--position", "external"), ("--return-home",)])
def test_eval_flies_each_way(quadtool, options):
    Path("worlds").mkdir()
    write_world(Path("worlds/w.json"), **YARD | {"goal": [35, 0, -2], "time_limit": 30})
    plain, other = (quadtool("eval", "--worlds", "worlds", "--trajectories", ".", *o).summary for o in ((), options))
    *_, end = Path("w.csv").read_text().split()
    miss = math.dist(json.loads(f"[{end}]")[1:], (0, 0, -1.08) if "--return-home" in options else (35, 0, -2))
    assert plain["success_rate"] == other["success_rate"] == 1 and miss < 0.5 + 0.36 * bool(other["drift"])
    assert other["mean_time"] > 1.5 * plain["mean_time"] or other["drift"] == 0.01


def test_drift_is_judged_by_the_estimate_at_the_goal(quadtool):
    Path("worlds").mkdir()
    write_world(Path("worlds/w.json"), **YARD | {"start": [0, 0, -3], "goal": [35, 0, -3]})
    flown = quadtool("eval", "--worlds", "worlds", "--trajectories", ".", "--position", "external", "--drift", 5)
    *_, end = Path("w.csv").read_text().split()
    assert flown.summary["success_rate"] == 1
    assert math.dist(json.loads(f"[{end}]")[1:], (35, 0, -3)) == approx(1.75, abs=0.55)


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["eval", "--drift", 1], "needs --position external"),
        (["sitl", "--position", "external", "--fault", "gps-loss"], "needs --position gps"),
        (["sitl", "--commands", "--return-home"], "need a --goal"),
        (["sitl", "--commands", "everyone"], "is not a port"),
        (["fly", "--position", "external"], "go together"),
        (["fly", "--position", "external", "--odometry", "socket:7001", "--px4-mission"], "needs GPS"),
        (["fly", "--position", "external", "--odometry", "vicon"], "not an odometry URL"),
        (["fly", "--return-home"], "needs a goal"),
        (["fly", "--save-map", SHIPPED / "manifest.json"], "exists already"),
        (["fly", "--save-map", "no/such/folder/m.npz"], "no/such/folder"),
    ],
)
def test_bad_input_is_refused(quadtool, arguments, cause):
    wires = ["--connect", "udpin:127.0.0.1:0", "--sensor", "socket:7000"] * (arguments[0] == "fly")
    refused = quadtool(arguments[0], SHIPPED, *arguments[1:], *wires)
    assert refused.code == 2 and cause in refused.stderr
