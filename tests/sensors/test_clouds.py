"""Dropping, thinning and depth images."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadtool_bridge.sensors.cloud import MAX_POINTS
from quadtool_bridge.sensors.depth_image import Intrinsics, depth_cloud, view_of
from quadtool_bridge.sensors.returns import BadSweep, cloud_of
from quadtool_bridge.sensors.stamps import Stamps

LENS = Intrinsics(400, 380, 320, 240)


def test_rays_with_no_return_are_dropped_with_their_ages():
    points = np.array([[0, 0, 0], [1, 2, 3], [np.nan, 1, 1], [1, -np.inf, 1], [1e300, 0, 0], [0, 0, -2]]).T
    cloud = cloud_of(points, np.array([9, 0.25, np.nan, 0, 0, 0.5]), 7.0)
    assert cloud.points.T.tolist() == [[1, 2, 3], [0, 0, -2]] and cloud.ages.tolist() == [0.25, 0.5]
    assert cloud.points.dtype == cloud.ages.dtype == np.float32


@pytest.mark.parametrize("age", [-0.01, 1.5, np.nan])
def test_an_impossible_age_is_refused(age):
    with pytest.raises(BadSweep, match="times"):
        cloud_of(np.ones((3, 1)), np.array([age]), 0)


def test_thinning_keeps_lone_near_points_and_the_wall_behind():
    random = np.random.default_rng(0)
    points = random.normal(size=(3, 300_000))
    points *= 9 / np.linalg.norm(points, axis=0)
    near, ages = random.choice(points.shape[1], 20, replace=False), np.zeros(points.shape[1])
    points[:, near] /= 9
    ages[near] = 0.5
    cloud = cloud_of(points, ages, 0)
    is_near = np.linalg.norm(cloud.points, axis=0) < 2
    assert 0.8 * MAX_POINTS < len(is_near) <= MAX_POINTS
    assert is_near.sum() == 20 and (cloud.ages == 0.5 * is_near).all()


def test_thinning_copes_with_one_direction():
    assert cloud_of(np.ones((3, MAX_POINTS + 1)), None, 0).points.shape == (3, 1)


@pytest.mark.parametrize("dtype, depth, nothing", [("u2", 2000, 0), ("f4", 2, np.nan), ("f4", 2, -np.inf)])
def test_a_pixel_right_of_and_above_the_middle(dtype, depth, nothing):
    image = np.full((480, 640), nothing, dtype)
    image[50, 520] = depth
    np.testing.assert_allclose(depth_cloud(image, LENS, 0).points.T, [[2, 1, -1]], rtol=1e-6)


@given(st.integers(0, 480), st.integers(0, 640))
def test_one_near_pixel_survives_in_its_own_place(row, column):
    image = np.full((481, 641), 8000, np.uint16)
    image[row, column] = 1000
    points = depth_cloud(image, LENS, 0).points
    assert points.shape[1] <= MAX_POINTS
    np.testing.assert_allclose(points[:, points[0] < 2].T, [[1, (column - 320) / 400, (row - 240) / 380]], atol=1e-6)


@given(st.floats(100, 2000), st.floats(100, 2000), st.floats(100, 540), st.floats(100, 380))
def test_the_view_fits_the_image_tightly(fx, fy, cx, cy):
    view = view_of(Intrinsics(fx, fy, cx, cy), 640, 480)
    across, along = np.meshgrid(np.linspace(-0.5, 0.5, 21), np.linspace(-0.5, 0.5, 21))
    azimuth, elevation = np.radians(across * view.width), np.radians(view.elevation + along * view.height)
    columns, rows = cx + fx * np.tan(azimuth), cy - fy * np.tan(elevation) / np.cos(azimuth)
    assert [min(columns.min(), 639 - columns.max()), rows.min(), rows.max()] == pytest.approx([0, 0, 479], abs=1e-6)


@pytest.mark.parametrize("change", [{"fx": 0}, {"fy": np.nan}, {"fx": np.inf}, {"cx": 700}, {"cy": 0}])
def test_impossible_intrinsics_are_refused(change):
    with pytest.raises(BadSweep, match="do not fit"):
        depth_cloud(np.ones((480, 640), np.float32), LENS._replace(**change), 0)


def test_negative_depths_are_not_open_sky():
    with pytest.raises(BadSweep, match="negative"):
        depth_cloud(-np.ones((480, 640), np.float32), LENS, 0)


def test_another_clock_is_learnt_again_after_it_restarts():
    stamps = Stamps()
    stamps.advance(500)
    assert stamps.local(500, 10.0) == 10.0
    assert stamps.local(500.1, 10.4) == pytest.approx(10.1, abs=1e-3)
    with pytest.raises(BadSweep, match="backwards"):
        stamps.advance(1)
    stamps.advance(1.1)
    assert stamps.local(1.1, 12.0) == pytest.approx(12.0)
