"""Placing points by their poses, masking the airframe, and following resets."""

import math

import numpy as np
from pytest import approx
from scipy.spatial.transform import Rotation

from helpers import Bench, airframe, state_at, turned, world_of
from quadtool_bridge.autonomy.deskew import deskewed
from quadtool_bridge.autonomy.occupancy import FREE, SURVEYED
from quadtool_bridge.autonomy.progress import rig_for
from quadtool_bridge.autonomy.sensor import Mount, Sensor
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes

MOUNT = Mount(position=(0.1, 0, -0.08), pitch=-10, roll=5)


def seen_from(points, time):
    """By a vehicle that flies north at 4 m/s and turns at 2 rad/s."""
    body = Rotation.from_rotvec(np.outer(time, [0, 0, 2])).inv().apply(points - np.outer(time, [4, 0, 0]))
    return Rotation.from_quat(MOUNT.attitude, scalar_first=True).inv().apply(body - MOUNT.position)


def test_each_point_is_placed_by_the_pose_at_its_own_time():
    rng, state_ages = np.random.default_rng(0), np.arange(0.125, 0.01, -0.01, dtype=np.float32)
    points, ages = rng.uniform([2, -5, -2], [6, 5, 2], (500, 3)), rng.uniform(0, 0.1, 500).astype(np.float32)
    states = np.float32([[-4 * age, 0, 0, 4, 0, 0, *turned(2, math.degrees(-2 * age)), 0, 0, 2] for age in state_ages])
    skewed, own, far = seen_from(points, -ages), [0.1, 0.1, 0], [30, 0, 0]
    cloud, ages = np.float32([*skewed, own, far]).T.copy(), np.float32([*ages, 0.1, 0.1])
    placed = deskewed(
        rig_for(airframe().envelope, Sensor(mount=MOUNT)), cloud, ages, np.float32(10), states, state_ages
    )
    assert abs(skewed - seen_from(points, np.zeros(500))).max() > 1
    assert approx(np.array([*seen_from(points, np.zeros(500)), own]), abs=0.003) == placed.T


def test_the_airframe_is_no_obstacle_and_hides_what_is_behind_it():
    bench = Bench(world_of())
    leg = bench._lidar.directions[:, bench._lidar.directions[1] > 0.6]
    bench.navigator.plan(state_at(bench.world.start), np.ascontiguousarray(0.25 * leg), 0.0, 0.0)
    bench.navigator.review()
    assert bench.flight["surfaces"]["count"] == 0 and (bench.cell(5, 8, -2), bench.cell(5, 13, -2)) == (FREE, 0)


def test_a_reset_moves_what_was_sensed_and_not_the_prior_map_the_fence_or_the_goal():
    post, known = (
        make_shapes(CYLINDER, [[6, 10, -3]], [0.4, 0.4, 6]),
        make_shapes(BOX, [[20, 4, -3]], [1, 1, 6], mapped=True),
    )
    bench = Bench(world := world_of(post, known))
    bench.look(steps=15)
    flight, before = bench.flight, bench.map.cells.copy()
    surfaces, fence = flight["surfaces"]["points"][:, : flight["surfaces"]["count"]], flight["fence"].copy()
    expected = surfaces + np.array([[0], [0.8], [0]])
    bench.navigator.shift(np.array([0, 0.8, 0]), 0.0, world.briefing(0.38).known, False)
    assert surfaces == approx(expected, abs=1e-5) and (flight["fence"] == fence).all()
    assert flight["corners"][flight["corner_count"] - 1] == approx(world.goal)
    sensed = [np.argwhere((cells > FREE) & (cells < SURVEYED)) for cells in (before, bench.map.cells)]
    assert len(sensed[0]) and (sensed[1] == sensed[0] + [0, 4, 0]).all()
    assert ((before == SURVEYED) == (bench.map.cells == SURVEYED)).all()


def test_after_a_reset_of_the_heading_what_stands_still_is_not_taken_for_a_mover():
    posts = make_shapes(CYLINDER, [[7, 8, -3], [8, 12, -3]], [0.4, 0.4, 6])
    bench = Bench(world := world_of(posts))
    bench.look(steps=15)
    bench.navigator.shift(np.zeros(3), math.radians(10), world.briefing(0.38).known, False)
    for _ in range(8):
        scan = bench._lidar.scan(np.zeros(1, np.int64), state_at(world.start), np.float32([0]), 7)[0]
        bench.navigator.plan(state_at(world.start, attitude=turned(2, 10)), scan, bench.time, 0.0)
        bench.time += 0.1
        assert bench.flight["movers"]["activity"] == 0
