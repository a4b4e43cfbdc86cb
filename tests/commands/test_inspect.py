import lzma
from pathlib import Path

import numpy as np
import pytest

from gazebo_files import quadrotor, urdf, write
from helpers import SHIPPED, write_world
from plans import circle, visit, write_list, write_plan
from px4_logs import ulog
from site_files import wall, write_cloud, write_gazebo_wall, write_octomap


@pytest.mark.parametrize(
    "file, facts",
    [
        (lambda: "kppo", {"kind": "airframe", "mass": 0.665}),
        (lambda: write(Path("s.toml"), "width = 90"), {"kind": "sensor", "width": 90}),
        (lambda: write(Path("quad.sdf"), quadrotor()), {"kind": "vehicle model", "mass": 1.5}),
        (lambda: write(Path("quad.URDF"), urdf()), {"kind": "vehicle model", "mass": 0.04}),
        (lambda: write_world(Path("w.json")), {"kind": "world", "obstacles": 3, "moving": 1}),
        (lambda: write_gazebo_wall(Path("w.sdf")), {"kind": "world", "obstacles": 1}),
        (lambda: write_cloud(Path("c.ply"), wall()), {"kind": "map", "obstacles": 1200, "points": 1200}),
        (lambda: write_octomap(Path("m.bt"), [(1, 2, 3)], [(0, 0, 0)]), {"kind": "map", "obstacles": 1, "free": 1}),
        (lambda: write_list(Path("m.txt"), visit(30, 0, 40)), {"kind": "mission", "length": 50}),
        (lambda: SHIPPED, {"kind": "bundle", "mass": 2.064, "passed": True}),
    ],
)
def test_a_file_is_told_and_drawn(quadtool, file, facts):
    summary = quadtool("inspect", file(), "--picture", "seen.png").summary
    assert {key: summary[key] for key in facts} == pytest.approx(facts, abs=0.05 * ("length" in facts) + 1e-6)
    assert Path("seen.png").read_bytes().startswith(b"\x89PNG")


def test_a_mission_lists_its_waypoints_and_fences(quadtool):
    plan = write_plan(Path("$a_{.plan"), visit(10, 0, 5), visit(10, 20, 8), fences=[circle(0, 9, 2, False)])
    summary = quadtool("inspect", plan, "--picture", "seen.png").summary
    assert summary["waypoints"][1]["position"] == pytest.approx([10, 20, -8], abs=0.1) and len(summary["fences"]) == 1


def test_a_packed_px4_log_is_told_and_drawn(quadtool):
    rows = {"vehicle_local_position": np.outer(np.arange(50.0), [0.1, 1, 1, -1])}
    Path("a.ULG.xz").write_bytes(
        lzma.compress(ulog(rows, fields={"vehicle_local_position": "float x;float y;float z"}))
    )
    summary = quadtool("inspect", "a.ULG.xz", "--picture", "seen.png").summary
    assert (summary["kind"], summary["duration"], summary["picture"]) == ("log", 4.9, "seen.png")


def test_parameters_are_told(quadtool):
    summary = quadtool("inspect", write(Path("v.params"), "1\t1\tMPC_THR_HOVER\t0.5\t9\n")).summary
    assert (summary["kind"], summary["values"]) == ("parameters", {"MPC_THR_HOVER": 0.5})


@pytest.mark.parametrize(
    "name, cause", [("a.docx", "not a kind of file"), ("a.ulg", "not a PX4 log"), ("a.bt", "header")]
)
def test_what_is_not_understood_is_refused(quadtool, name, cause):
    refused = quadtool("inspect", write(Path(name), "nothing"))
    assert refused.code == 2 and name in refused.stderr and cause in refused.stderr
