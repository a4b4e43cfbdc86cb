"""Geometry, the index, the LiDAR, the generators and scoring."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from helpers import state_at, world_of
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.vehicle.conditions import attitudes
from quadtool_sim.vehicle.fleet import rotation_of
from quadtool_sim.world.generators import EVALUATION, GATE, KINDS, TRAINING, generate, suite
from quadtool_sim.world.index import build_index, clearances
from quadtool_sim.world.lidar import Lidar
from quadtool_sim.world.score import score, settling_time
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE, make_shapes
from quadtool_sim.world.world import distances

EXACT, ALL_AROUND = Sensor(noise=0), Sensor(width=360, elevation=22, noise=0)


def room(world, points, time=0.0):
    points = np.array(points, np.float32, ndmin=2)
    return clearances(
        build_index([world]), np.zeros(len(points), np.int64), points, np.full(len(points), time, np.float32), F(0)
    )


def scan(world, state, sensor=EXACT):
    lidar = Lidar(sensor, build_index([world]))
    return lidar.scan(np.zeros(1, np.int64), state, np.zeros(1, np.float32), 0)[0].T, lidar.directions.T


def test_distances_to_each_kind_of_shape():
    shapes = make_shapes([BOX, BOX, CYLINDER, SPHERE], np.zeros((4, 3)), (4, 2, 2), yaw=[0, math.pi / 2, 0, 0])
    assert distances(shapes, np.array([5, 0, 5], np.float32)) == approx([5, math.hypot(4, 4), 5, math.hypot(5, 5) - 2])


@pytest.mark.parametrize("time, east", [(0, 2), (1.5, 5), (4, 10), (5, 8), (8, 2), (9, 4)])
def test_a_mover_shuttles(time, east):
    world = world_of(make_shapes(SPHERE, [(10, 2, -4)], 1, leg=(0, 8, 0), speed=2))
    assert room(world, (11, east, -4), time) == approx(0.5, abs=1e-5)


@given(st.sampled_from(list(KINDS)), st.integers(0, 1000))
def test_the_index_finds_what_a_search_of_every_shape_finds(kind, seed):
    world = generate(kind, EVALUATION, seed, 0.38)
    points = (
        np.random.default_rng(seed)
        .uniform(world.low - [3, 3, 0], world.high + np.array([3, 3, 0]), (50, 3))
        .astype(np.float32)
    )
    assert room(world, points) == approx([min(distances(world.shapes, p).min(), -p[2], 1.5) for p in points], abs=1e-5)


@given(st.sampled_from(list(KINDS)), st.integers(0, 1000), st.sampled_from([EXACT, ALL_AROUND]))
def test_each_ray_ends_on_the_first_surface_in_its_way(kind, seed, sensor):
    world, rng = generate(kind, EVALUATION, seed, 0.38), np.random.default_rng(seed)
    attitude = attitudes(rng.uniform(-0.5, 0.5, (1, 3)) * [1, 1, 0], rng.uniform(-1, 1))[0]
    points, directions = scan(world, state_at(world.start, attitude=attitude), sensor)
    ranges, directions = np.linalg.norm(points, axis=1), directions @ rotation_of(attitude).T
    hit = ranges > 0
    assert ranges.max() <= 10.001
    assert room(world, world.start + ranges[hit, None] * directions[hit]) == approx(0, abs=1e-3)
    on_the_way = rng.uniform(0, 0.99, (5, len(ranges), 1)) * np.where(hit, ranges, 10)[:, None] * directions
    assert room(world, world.start + on_the_way.reshape(-1, 3)).min() > 0


def test_a_thin_pole_at_the_edge_of_range_never_slips_between_rays():
    for bearing in np.radians(np.arange(-58, 58, 0.37)):
        pole = make_shapes(CYLINDER, [(2 + 9.9 * math.cos(bearing), 10 + 9.9 * math.sin(bearing), -10)], (0.2, 0.2, 20))
        assert scan(world_of(pole), state_at((2, 10, -10)))[0].any()


def test_the_papers_sensor_has_its_view_and_noise():
    world, state = world_of(make_shapes(BOX, [(5, 10, -20)], (1, 40, 40))), state_at((2, 10, -20))
    (exact, directions), (noisy, _) = scan(world, state), scan(world, state, Sensor())
    assert np.degrees(np.ptp(np.arctan2(directions[:, 1], directions[:, 0]))) == approx(120, abs=1.1)
    assert np.degrees(np.ptp(np.arcsin(directions[:, 2]))) == approx(60, abs=2)
    assert np.std(np.linalg.norm(noisy, axis=1) - np.linalg.norm(exact, axis=1)) == approx(0.05, rel=0.05)


def test_worlds_repeat_by_seed_and_no_two_families_share_one():
    starts = [
        tuple(w.start)
        for family in (TRAINING, GATE, EVALUATION)
        for seed in (0, 1)
        for w in suite("mixed", family, 8, 0.38, seed)
    ]
    assert len(set(starts)) == len(starts)
    assert [tuple(world.start) for world in suite("mixed", TRAINING, 8, 0.38)] == starts[:8]


@pytest.mark.parametrize(
    "speed, east, touch, outcome",
    [
        (2, 10, None, "success"),
        (2, 10, 50, "collision"),
        (2, 10, 350, "success"),
        (0.7, 10, None, "did not arrive"),
        (2, 21, None, "out of bounds"),
    ],
)
def test_the_first_event_decides_a_flight(speed, east, touch, outcome):
    times = np.arange(400) / 10
    positions = np.column_stack([np.minimum(2 + speed * times, 28), np.full(400, east), np.full(400, -2)])
    assert score(world_of(), times, positions, np.where(np.arange(400) == touch, 0.0, 1.0)).outcome == outcome


def test_settling_counts_from_the_last_time_outside():
    errors = np.array([1, 0.05, 0.2, 0.05, 0.01])[:, None] * [1, 0, 0]
    assert settling_time(np.arange(5.0), errors) == 3
    assert settling_time(np.arange(3.0), errors[:3]) is None
