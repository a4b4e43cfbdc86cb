"""Where the planner aims, and what its actions stand for."""

import numpy as np
import pytest
from pytest import approx

from helpers import Bench, airframe, turned, world_of
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, POINT, VELOCITY
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes

SPEED = airframe().envelope.speed


def velocity_for(bench, *action):
    planner = bench.navigator.planner
    return planner.plan(planner.velocities(np.float32([action])))[0, VELOCITY]


@pytest.mark.parametrize("side", [-1, 1])
def test_the_opening_is_on_the_free_side_of_a_wall(side):
    bench = Bench(world_of(make_shapes(BOX, [(6, 10 - side * 1.8, -3)], (0.2, 4, 6))))
    bench.look((2.8, 10, -2), velocity=(3, 0, 0))
    north, east, _ = bench.flight["opening"]
    assert north > 0.7 and side * east > 0.15


def test_the_opening_leaves_room_for_where_a_mover_will_be():
    crossing = make_shapes(CYLINDER, [(9, 7, -3)], (0.8, 0.8, 6), leg=(0, 20, 0), speed=1.4)
    bench = Bench(world_of(crossing))
    bench.look(velocity=(3, 0, 0), steps=12)
    assert abs(bench.flight["opening"][1]) > 0.09


def test_the_aim_stops_at_a_corner_that_hides_the_rest():
    bench = Bench(world_of(make_shapes(BOX, [(4, 6, -3)], (0.2, 12, 6), mapped=True), goal=(6, 4, -2)))
    bench.look(attitude=turned(2, 45))
    assert bench.flight["aim"][1] > 2 and bench.flight["aim"][1] > bench.flight["ahead"][1]


@pytest.mark.parametrize("sensor, degrees", [("paper", 30), ("mid360", 7)])
def test_the_aim_is_no_steeper_than_the_sensor_looks(sensor, degrees):
    bench = Bench(world_of(start=(2, 10, -5.5), goal=(7, 10, -1)), sensor)
    bench.look()
    north, _, down = bench.flight["aim"]
    assert 0 <= np.degrees(np.arctan2(down, north)) < degrees


def test_an_action_is_a_velocity_from_the_aim_and_within_the_top_speed():
    bench = Bench(world_of(goal=(2, 19, -2)))
    bench.look(attitude=turned(2, 90))
    assert velocity_for(bench, 1, 0, 0) == approx([0, SPEED, 0], abs=1e-3)
    assert velocity_for(bench, -1, 0.5, 0) == approx([-0.35 * SPEED, 0.1 * SPEED, 0], abs=1e-3)
    assert np.linalg.norm(velocity_for(bench, 1, 1, -1)) == approx(SPEED)


@pytest.mark.parametrize("sensor, speed", [("paper", 0), ("mid360", SPEED)])
def test_it_flies_only_where_the_sensor_faces_and_turns_it_there(sensor, speed):
    bench = Bench(world_of(), sensor)
    assert bench.look(attitude=turned(2, 170))[HEADING] == approx(0, abs=0.3)
    assert np.linalg.norm(velocity_for(bench, 1, 0, 0)) == approx(speed, abs=1e-3)


def test_at_the_goal_the_plan_holds_whatever_is_wanted():
    bench = Bench(world_of())
    bench.wanted = (4, 0, 0)
    plan = bench.look((27.7, 10, -2))
    assert plan[HOLDS] and plan[POINT].tolist() == [28, 10, -2]


@pytest.mark.parametrize("height, tilts", [(0.8, True), (6, False)])
def test_the_aim_tilts_to_pass_over_a_bird_but_not_a_walker(height, tilts):
    mover = make_shapes(CYLINDER, [[7, 8.4, -1.7]], [0.8, 0.8, height], leg=[0, 6, 0], speed=1.0)
    bench = Bench(world_of(mover))
    bench.look(steps=12)
    assert (bench.flight["aim"][2] < -0.4) == tilts
