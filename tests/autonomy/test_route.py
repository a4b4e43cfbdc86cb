import math
from itertools import pairwise

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.ndimage import distance_transform_edt
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from helpers import world_of
from quadtool_bridge.autonomy.astar import cheapest_path
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_sim.world.shapes import BOX, make_shapes
from quadtool_sim.world.world import distances


@given(st.integers(0, 10_000), st.floats(0, 0.8))
def test_a_star_is_as_cheap_as_dijkstra(seed, blocked):
    rng = np.random.default_rng(seed)
    costs = np.where(rng.random((7, 6, 4)) < blocked, np.inf, rng.uniform(1, 3, (7, 6, 4))).astype(np.float32)
    voxels = np.argwhere(np.ones(costs.shape))
    offsets = voxels[None] - voxels[:, None]
    edges = (
        np.linalg.norm(offsets, axis=2) * np.nan_to_num(costs.ravel(), posinf=0) * (np.abs(offsets).max(axis=2) == 1)
    )
    path = cheapest_path(costs, voxels[0].copy(), voxels[-1].copy())
    spent = sum(math.dist(a, b) * costs[tuple(b)] for a, b in pairwise(path)) if len(path) else math.inf
    assert spent == approx(dijkstra(csr_array(edges), indices=0)[-1], rel=2e-4)


def test_clearance_is_the_distance_transform():
    known = OccupancyMap.empty(np.array([0, 0, -6.0]), np.array([8, 8, 0.0]))
    known.occupied[:] = np.random.default_rng(0).random(known.occupied.shape) < 0.003
    inner = (slice(6, -6),) * 3
    expected = np.minimum(0.2 * distance_transform_edt(~known.occupied), 1.0)
    assert known.clearance(1.0)[inner] == approx(expected[inner], abs=1e-5)


def test_a_route_bends_around_what_is_mapped_and_knows_nothing_else():
    wall = make_shapes(BOX, [(15, 8, -3)], (0.05, 16, 6), mapped=True)
    corners = world_of(wall).route(0.38).corners
    points = np.vstack([np.linspace(a, b, 50, dtype=np.float32) for a, b in pairwise(corners)])
    assert min(distances(wall, point)[0] for point in points) > 0.8
    assert np.linalg.norm(np.diff(corners, axis=0), axis=1).sum() < 1.15 * 2 * math.hypot(13, 6)
    wall["mapped"] = False
    assert len(world_of(wall).route(0.38).corners) == 2
