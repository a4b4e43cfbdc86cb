import io
import zipfile

import numpy as np
import pytest
from pytest import approx

from helpers import Bench, world_of
from quadtool_bridge.autonomy.occupancy import FREE, MAX_VOXELS, OCCUPIED, SURVEYED, UNKNOWN, OccupancyMap
from quadtool_bridge.errors import InputError
from quadtool_bridge.map_file import load_map, save_map
from quadtool_sim.world.shapes import BOX, CYLINDER, make_shapes

WALL = make_shapes(BOX, [(7.2, 10, -3)], (0.2, 4, 6))


def test_it_tells_free_from_occupied_and_unknown():
    bench = Bench(world_of(WALL))
    bench.look(steps=10)
    assert bench.cell(5, 10.1, -2.1) == bench.cell(6, 15, -2.1) == FREE
    assert bench.map.cells[35, 42:58, 12:27].max(axis=1).min() == OCCUPIED
    assert bench.cell(9, 10, -2) == bench.cell(1, 10, -2) == bench.cell(3, 10, -5) == bench.cell(13, 18, -2) == UNKNOWN


@pytest.mark.parametrize("speed", [0.5, 1.5])
def test_a_mover_leaves_no_trail(speed):
    bench = Bench(world_of(make_shapes(CYLINDER, [(6, 8, -3)], (0.8, 0.8, 6), leg=(0, 20, 0), speed=speed)))
    bench.look(steps=round(50 / speed))
    assert not bench.map.occupied[:, :60, 12:28].any()


def test_a_surveyed_obstacle_that_has_gone_is_cleared():
    bench = Bench(world_of())
    bench.map.cells[25, 50, 20] = SURVEYED
    bench.look(steps=10)
    assert bench.map.cells[25, 50, 20] == FREE


@pytest.mark.parametrize("size", [(0.1, 0.1, 0.1), (40, 32, 4), (200, 110, 110), (1e4, 1e4, 5e3), (1e4, 1e4, 1)])
def test_its_size_is_capped_and_it_covers_the_bounds(size):
    known = OccupancyMap.empty(np.zeros(3), np.array(size))
    assert known.cells.nbytes <= MAX_VOXELS and (known.high > np.subtract(size, 1e-3)).all()


def test_it_is_saved_and_loaded_whole(tmp_path):
    bench = Bench(world_of(WALL, make_shapes(BOX, [(20, 5, -1)], 2, mapped=True)))
    bench.look(steps=10)
    save_map(tmp_path / "map", bench.map)
    loaded = load_map(tmp_path / "map")
    assert (loaded.low.tolist(), loaded.voxel) == (bench.map.low.tolist(), bench.map.voxel)
    for state in UNKNOWN, FREE, SURVEYED:
        assert ((loaded.cells == state) == (bench.map.cells == state)).all()
    assert (loaded.occupied == bench.map.occupied).all()


@pytest.mark.parametrize("high", [(6, 6, 0), (300, 300, 0)])
def test_a_map_with_other_bounds_and_voxels_keeps_its_obstacles_in_place(high):
    earlier = OccupancyMap.empty(np.array([2.0, 2, -4]), np.array([10.0, 10, 0]))
    earlier.cells[:], earlier.cells[5, 10, 15] = FREE, OCCUPIED
    known = OccupancyMap.empty(np.array([0.05, 0, -30]), np.array(high, float))
    known.absorb(earlier)
    for centre in known.centre(np.argwhere(known.occupied)):
        assert centre == approx([3.1, 4.1, -0.9], abs=known.voxel)
    assert known.occupied.any() and known.cells[0, 0, 0] == UNKNOWN


def archive(**changes):
    fields = {"version": 1, "low": np.zeros(3), "voxel": 0.2, "cells": np.zeros((2, 2, 2), np.uint8)} | changes
    np.savez_compressed(data := io.BytesIO(), **{name: value for name, value in fields.items() if value is not None})
    return data.getvalue()


def zipped_text():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as file:
        file.writestr("version", "1")
    return data.getvalue()


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda: b"", "empty"),
        (lambda: b"{}", "not a quadtool map"),
        (zipped_text, "not a quadtool map"),
        (lambda: archive()[:-30], "not a quadtool map"),
        (lambda: archive(cells=None), "not a quadtool map"),
        (lambda: archive(cells=np.array([{}])), "not a quadtool map"),
        (lambda: archive(version=3), "format version 3"),
        (lambda: archive(voxel=np.nan), "not those of a map"),
        (lambda: archive(cells=np.full((2, 2, 2), 9, np.uint8)), "not those of a map"),
        (lambda: archive(cells=np.zeros((300, 300, 100), np.uint8)), "limit of 8,000,000 voxels"),
    ],
)
def test_a_bad_map_is_refused_with_its_cause(tmp_path, make, cause):
    (tmp_path / "map").write_bytes(make())
    with pytest.raises(InputError, match=cause):
        load_map(tmp_path / "map")
