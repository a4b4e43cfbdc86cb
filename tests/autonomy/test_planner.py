"""What the planner sees, and what its actions stand for."""

import math
from itertools import groupby

import numpy as np
import pytest
from pytest import approx
from quadtool_bridge.autonomy.escape import ASIDE_STEPS, PAST_STEPS, PATIENCE

from helpers import LEVEL, airframe, state_at, world_of
from quadtool_bridge.autonomy.grid import MEMORY_STEPS
from quadtool_bridge.autonomy.perception import COURSE_AT, GRID_AT, PROBE_MARGIN
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, POINT, VELOCITY
from quadtool_bridge.autonomy.sensor import Sensor

HERE = (10, 10, -3)
NOTHING = np.zeros((1, 3))
ENVELOPE = airframe().envelope


def turned(axis, degrees):
    return math.cos(math.radians(degrees / 2)), *math.sin(math.radians(degrees / 2)) * np.eye(3)[axis]


def toward(azimuth, distance, dip=2.0):
    a, d = np.radians([azimuth, dip])
    return distance * np.array([np.cos(a) * np.cos(d), np.sin(a) * np.cos(d), np.sin(d)])


@pytest.fixture
def planner():
    planner = Planner(ENVELOPE, Sensor())
    planner.reset(0, world_of(start=(2, 10, -3), goal=(28, 10, -3)).route(ENVELOPE.radius))
    return planner


def see(planner, points, position=HERE, velocity=(0, 0, 0), attitude=LEVEL):
    """The 12 × 8 grid after one scan."""
    scan = np.ascontiguousarray(np.transpose(points), np.float32)[None]
    return planner.observe(state_at(position, velocity, attitude), scan)[0, GRID_AT:].reshape(12, 8).copy()


def test_a_cell_holds_the_nearness_of_its_closest_point(planner):
    grid = see(planner, [toward(-55, 8), toward(-52, 2), toward(25, 5, dip=-28)])
    assert np.argwhere(grid).tolist() == [[0, 4], [8, 0]]
    assert (grid[0, 4], grid[8, 0]) == approx((0.8 / 1.6, 0.5 / 2.5))


def test_rays_without_a_return_leave_the_grid_empty(planner):
    assert not see(planner, [(0, 0, 0), (np.nan, 1, 1), (np.inf, 0, 0)]).any()
    assert np.isfinite(planner.features).all()


def test_the_grid_stays_level_when_the_vehicle_pitches(planner):
    nose_down = turned(1, -20)
    assert np.argwhere(see(planner, [toward(3, 4, dip=-18)], attitude=nose_down)).tolist() == [[6, 4]]


def test_a_point_that_leaves_the_view_is_remembered_for_a_while(planner):
    def nearness_eastward():
        see(planner, NOTHING, velocity=(0, 1, 0))
        return planner.features[0, COURSE_AT]

    see(planner, [(3, 0, 0)], attitude=turned(2, 90))
    seen = [nearness_eastward() for _ in range(int(MEMORY_STEPS) + 1)]
    room = 3 - ENVELOPE.radius - PROBE_MARGIN
    assert seen[0] == seen[-3] == approx((1 - room / 10) / (1 + 0.3 * room), abs=1e-3)
    assert seen[-1] < 0.02


def test_a_trunk_is_remembered_while_another_hides_it(planner):
    east = turned(2, 90)
    see(planner, [toward(2, 4)], attitude=east)
    see(planner, [toward(2, 2)], attitude=east)
    see(planner, NOTHING, position=(8, 14, -3), velocity=(1, 0, 0), attitude=turned(2, 180))
    assert planner.features[0, COURSE_AT] > 0.6


def test_sideways_it_goes_only_slowly_unless_it_goes_forward_too(planner):
    see(planner, NOTHING)
    assert planner.plan(np.float32([[-0.7, 1, 0]]))[0, 1] == approx(0.6)
    assert planner.plan(np.float32([[0.3, 1, 0]]))[0, 1] == approx(2.8)


def test_a_point_that_has_gone_from_the_view_is_forgotten_at_once(planner):
    assert see(planner, [toward(0, 3)]).any()
    assert not see(planner, NOTHING).any()


@pytest.mark.parametrize("side", [-1, 1])
def test_the_opening_is_on_the_free_side_of_a_wall(planner, side):
    see(planner, [(3, -side * y, z) for y in np.arange(-0.3, 4, 0.05) for z in np.arange(-2, 2, 0.1)])
    north, east, _ = planner.progress["opening"][0]
    assert north > 0.8 and side * east > 0.2


def test_an_action_is_a_velocity_in_the_frame_of_the_heading_and_within_the_top_speed(planner):
    see(planner, NOTHING)
    see(planner, NOTHING, attitude=turned(2, 90))
    assert planner.plan(np.float32([[1, 0, 0]]))[0, VELOCITY] == approx([0, ENVELOPE.speed, 0], abs=1e-4)
    assert np.linalg.norm(planner.plan(np.float32([[1, 1, -1]]))[0, VELOCITY]) == approx(ENVELOPE.speed)


def test_nothing_moves_until_the_sensor_faces_the_route(planner):
    see(planner, NOTHING, attitude=turned(2, 170))
    plan = planner.plan(np.float32([[1, 1, 1]]))[0]
    assert not plan[VELOCITY].any() and plan[HEADING] == approx(0, abs=1e-4)


@pytest.mark.parametrize("obstacle_north, glides", [(1.0, False), (2.5, True)])
def test_the_last_metres_are_a_glide_only_if_they_are_clear(planner, obstacle_north, glides):
    see(planner, [(obstacle_north, 0, 0)], position=(26, 10, -3))
    assert planner.plan(np.float32([[0, 0, 0]]))[0, HOLDS] == glides


def test_a_vehicle_that_gets_no_nearer_is_led_to_each_side_in_turn(planner):
    eastward = []
    for _ in range(2 * (PATIENCE + ASIDE_STEPS + PAST_STEPS)):
        see(planner, NOTHING)
        eastward.append(round(float(planner.progress["ahead"][0, 1])))
    assert [east for east, _ in groupby(eastward)] == [0, -6, -4, 0, 6, 4]


def test_a_vehicle_that_creeps_on_is_left_on_its_route(planner):
    for step in range(100):
        see(planner, NOTHING, position=(10 + 0.03 * step, 10, -3))
        assert planner.progress["ahead"][0] == approx([6, 0, 0], abs=1e-4)


def test_at_the_goal_the_plan_holds_whatever_the_action(planner):
    see(planner, NOTHING, position=(27.7, 10, -3))
    plan = planner.plan(np.float32([[1, 1, 1]]))[0]
    assert plan[HOLDS] and plan[POINT].tolist() == [28, 10, -3]
