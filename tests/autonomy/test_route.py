import math
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from helpers import Bench, turned, world_of
from quadtool_bridge.autonomy.astar import CLIMB, NOWHERE, path_to, search
from quadtool_bridge.autonomy.chart import Chart
from quadtool_bridge.autonomy.clearance import measure_room
from quadtool_bridge.autonomy.guide import SHUT_OFF
from quadtool_bridge.autonomy.occupancy import SURVEYED
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_sim.world.shapes import BOX, make_shapes
from quadtool_sim.world.walls import wall
from quadtool_sim.world.world import distances


def route_in(world):
    return Chart(world.briefing(0.38).known, world.errand, 0.38).route(world.start, world.goal)


def room_along(corners, shapes):
    points = np.vstack([np.linspace(a, b, 80, dtype=np.float32) for a, b in pairwise(corners)])
    return min(distances(shapes, point).min() for point in points)


@given(st.integers(0, 10_000), st.floats(0, 0.8), st.booleans())
def test_a_star_is_as_cheap_as_dijkstra(seed, blocked, even):
    rng = np.random.default_rng(seed)
    costs = np.float32([np.inf, 1, 1.3, 2, 6])
    kinds = np.where(rng.random((9, 7, 6)) < blocked, 0, rng.integers(1, 2 if even else 5, (9, 7, 6))).astype(np.uint8)
    cells = np.argwhere(np.ones(kinds.shape))
    offsets = cells[None] - cells[:, None]
    lengths = np.linalg.norm(offsets * [1, 1, CLIMB], axis=2) * (np.abs(offsets).max(axis=2) == 1)
    beside = (kinds[tuple(np.moveaxis(cells[:, None] + offsets * axis, 2, 0))] for axis in np.eye(3, dtype=int)[:2])
    lengths *= (sum(beside) > 0) | ~offsets[..., :2].all(axis=2)
    first, last = rng.choice(len(cells), 2, replace=False)
    cheapest = dijkstra(csr_array(lengths * np.nan_to_num(costs[kinds].ravel(), posinf=0)), indices=first)

    padded, start, goal = np.pad(kinds, 1), cells[first] + 1, cells[last] + 1
    path = path_to(*search(padded, costs, start, goal, math.inf), goal)
    steps = [math.hypot(*(b - a) * [1, 1, CLIMB]) * costs[padded[tuple(b)]] for a, b in pairwise(path)]
    assert (sum(steps) if len(path) else math.inf) == approx(cheapest[last], rel=1e-3)
    assert search(padded, costs, start, NOWHERE, math.inf)[0][1:-1, 1:-1, 1:-1].ravel() == approx(cheapest, rel=1e-5)


def test_room_is_the_distance_transform_at_each_cells_roomiest_voxel():
    cells = np.uint8(SURVEYED) * (np.random.default_rng(0).random((30, 24, 16)) < 0.004)
    room = np.zeros((17, 14, 10), np.uint8)
    measure_room(cells, np.array([(0, 0, 0), cells.shape]), np.zeros(3, np.int64), np.array([15, 12, 8]), 6, 12, room)
    squares = np.minimum(distance_transform_edt(cells == 0) ** 2, 36).round()
    assert (room[1:-1, 1:-1, 1:-1] == squares.reshape(15, 2, 12, 2, 8, 2).max(axis=(1, 3, 5))).all()


def test_a_route_bends_around_what_is_mapped_and_knows_nothing_else():
    fence = make_shapes(BOX, [(15, 8, -3)], (0.05, 16, 6), mapped=True)
    corners = route_in(world_of(fence))
    assert room_along(corners, fence) > 0.55 and len(corners) <= 6
    assert np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() < 1.1 * 2 * math.hypot(13, 6)
    fence["mapped"] = False
    assert len(route_in(world_of(fence))) == 2


@given(st.floats(2, 16), st.floats(0.5, 4))
def test_a_window_is_found_wherever_it_lies_on_the_grid(east, sill):
    shapes = wall(0, 15, (0, 20), 6, np.array([[east, sill], [east + 1.4, sill + 1.4]]))
    shapes["mapped"] = True
    assert room_along(route_in(world_of(shapes)), shapes) > 0.3


@pytest.mark.parametrize("yaw", np.linspace(0, 0.8, 9))
def test_no_route_leaks_through_a_thin_wall(yaw):
    assert route_in(world_of(make_shapes(BOX, [(15, 10, -3)], (0.02, 60, 6), yaw=yaw, mapped=True))) is None


def test_the_route_is_mended_as_the_map_grows():
    shapes = make_shapes(BOX, [(8, 9, -3)], (0.2, 8, 6))
    bench = Bench(world_of(shapes))
    assert bench.flight["corner_count"] == 2
    bench.look(steps=4)
    assert room_along(bench.flight["corners"][: bench.flight["corner_count"]], shapes) > 0.55


def test_a_goal_that_is_shut_off_ends_in_a_hover():
    bench = Bench(world_of(wall(0, 15, (0, 20), 6)))
    bench.wanted = (1, 0, 0)
    for east in (3, 10, 17) * 7:
        plan = bench.look((9, east, -3), attitude=turned(2, 0), steps=6)
    assert bench.navigator.guide.ending == SHUT_OFF and not plan[VELOCITY].any()
