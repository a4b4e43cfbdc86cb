from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest

from helpers import airframe, write_world
from plans import CAMERA, LAND, TAKEOFF, circle, order, visit, write_plan
from quadtool.sitl.errands import world_for
from reporting.pages import content
from site_files import write_gazebo_wall


@pytest.mark.parametrize("autopilot", ["stand-in", "px4"])
def test_sitl_flies_a_mission_through_a_world_and_lands(quadtool, request, autopilot):
    items = visit(0, 0, 2.5, TAKEOFF), order(CAMERA, 5), visit(11, 0, 2.5, hold=1), visit(3, -3, 0, LAND)
    plan = write_plan(Path("m.plan"), *items, fences=[circle(8, 0, 1, False)])
    options = ["--px4", request.getfixturevalue("px4")] if autopilot == "px4" else []
    flown = quadtool("sitl", "--mission", plan, "--world", write_world(Path("w.json")), "--trajectories", ".", *options)
    assert (flown.code, flown.summary["cause"], flown.summary["landed"]) == (0, None, True)
    assert [leg["item"] for leg in flown.summary["reached"]] == [1, 3, 4, 4] and "DO_SET_CAM_TRIGG_DIST" in flown.stderr
    path = np.loadtxt("w.csv", delimiter=",", skiprows=1)[:, 1:]
    assert path[-1] == pytest.approx([5, 2, 0], abs=0.4) and np.linalg.norm(path[:, :2] - (10, 5), axis=1).min() > 1.2
    (told,) = content(Path(flown.summary["report"])).flights
    assert told.verdict.text == "success: arrived" and flown.summary["clearance"] > 0.1
    assert "none" not in [figure.value for figure in told.figures]
    scenery = told.scenery
    assert [mark.name for mark in scenery.marks] == ["start", "1", "3", "", "4"] and len(scenery.zones) == 1
    replayed = quadtool("replay", flown.summary["log"]).summary
    assert (replayed["plan_error"], replayed["command_error"]) == (0, 0)


def test_sitl_flies_to_one_goal_over_an_open_field(quadtool):
    flown = quadtool("sitl", "--goal", 4, -3, -3)
    assert "<html" in Path(flown.summary["report"]).read_text()
    assert (flown.code, flown.summary["world"]) == (0, "field") and flown.summary["final_error"] < 0.2


def test_a_site_has_room_for_a_mission_that_leaves_it(tmp_path):
    plan, site = write_plan(tmp_path / "m.plan", visit(80, -60, 25)), write_gazebo_wall(tmp_path / "site.sdf")
    world = world_for(Namespace(world=site, mission=plan, start=None, goal=None), airframe().envelope)
    assert len(world.shapes) == 1 and (world.low + 5 < world.goal).all() and (world.goal < world.high - 5).all()


@pytest.mark.parametrize(
    "item, more, cause",
    [
        (visit(5, 0.1, 2), ["--world", "w.json"], "the waypoint of item 1 is inside obstacle 0"),
        (visit(50, 0, 2), ["--world", "w.json"], "outside the bounds of w"),
        (visit(5000, 0, 2), [], "the limits are 1,000 m out"),
        (visit(5, 0, 2), ["--step", 2], "leave out"),
        (visit(5, 0, 2), ["--goal", 1, 1, -2], "not allowed with"),
    ],
)
def test_sitl_refuses_a_mission_that_cannot_be_flown(quadtool, item, more, cause):
    write_world(Path("w.json"))
    refused = quadtool("sitl", "--mission", write_plan(Path("m.plan"), item), *more)
    assert refused.code == 2 and cause in refused.stderr
