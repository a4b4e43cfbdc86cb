"""Sites as worlds and as prior maps."""

import codecs
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from helpers import write_world
from quadtool.importing import clouds
from quadtool.importing.clouds import read_cloud
from quadtool.importing.sites import read_prior_map, read_site, read_world
from quadtool_bridge.autonomy.occupancy import FREE
from quadtool_bridge.errors import InputError
from quadtool_bridge.map_file import load_map
from quadtool_sim.world.world import distances
from site_files import wall, write_cloud, write_gazebo_wall, write_octomap

CORNERS = np.float32([[1, 2, 3], [-4.5, 0.25, 2], [7, 8, 0.5]])
WRITERS = {
    "text.pcd": lambda path: write_cloud(path, wall()),
    "binary.pcd": lambda path: write_cloud(path, wall(), "binary"),
    "packed.PCD": lambda path: write_cloud(path, wall(), "binary_compressed"),
    "text.ply": lambda path: write_cloud(path, wall()),
    "little.ply": lambda path: write_cloud(path, wall(), "binary_little_endian"),
    "big.PLY": lambda path: write_cloud(path, wall(), "binary_big_endian"),
    "tree.bt": lambda path: write_octomap(path, [(15, y, z) for y in range(-10, 10) for z in range(15)]),
    "gazebo.world": write_gazebo_wall,
}


def cell(known, *point):
    return tuple(known.index(np.array(point)))


@pytest.mark.parametrize("name", WRITERS)
def test_a_wall_to_the_east_is_there_in_the_world_and_in_the_map(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    world, known = read_world(path), read_prior_map(path)
    for point, gap in ((0, 0, -1), 3), ((5, 3.05, -1), 3), ((0, 3.05, -7), 4):
        assert distances(world.shapes, np.float32(point)).min() == approx(gap, abs=1e-3)
    assert known.occupied[cell(known, 1, 3.05, -2)] and not known.occupied[cell(known, 1, 2.3, -2)]
    world.require_room(0.38)


def test_only_what_an_octomap_shows_to_be_free_is_free(tmp_path):
    free = [(x, y, z) for x in range(10) for y in range(10) for z in range(10)]
    known = read_prior_map(write_octomap(tmp_path / "m.bt", [(12, 14, 3)], free))
    assert known.cells[cell(known, 1, 1, -1)] == FREE != known.cells[cell(known, 2.7, 1, -1)]
    assert not (read_prior_map(write_cloud(tmp_path / "c.ply", wall())).cells == FREE).any()


def test_a_face_is_solid_between_its_corners(tmp_path):
    head = "element vertex 4\nproperty float x\nproperty float y\nproperty float z\nelement face 1\n"
    body = "property list uchar int vertex_indices\nend_header\n3 -2 0\n3 2 0\n3 2 3\n3 -2 3\n4 0 1 2 3\n"
    (path := tmp_path / "mesh.ply").write_text(f"ply\nformat ascii 1.0\n{head}{body}")
    shapes = read_world(path).shapes
    assert max(distances(shapes, np.float32([y, x, -z])).min() for x, y, z in wall(up=(0.15, 3))[::7]) == 0


def test_a_scan_from_a_sensor_is_stood_on_its_ground(tmp_path):
    floor = wall(east=(-4.95, 5), north=(-4.95, 5), up=(0.05,))
    site = read_site(write_cloud(tmp_path / "scan.pcd", np.vstack([floor, wall()]) - np.float32([0, 0, 1.5]), "binary"))
    assert site.ground == approx(-1.5) and site.extent[0, 2] == approx(-3)


@pytest.mark.parametrize("suffix", [".pcd", ".ply"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda data: codecs.BOM_UTF8 + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\n\n"),
        lambda data: data.replace(b" ", b"\t "),
        lambda data: data.rstrip(),
    ],
)
def test_text_reads_the_same_however_it_was_saved(tmp_path, suffix, saved):
    path = write_cloud(tmp_path / f"cloud{suffix}", CORNERS)
    path.write_bytes(saved(path.read_bytes()))
    assert approx(CORNERS) == read_cloud(path).T


def test_points_that_stand_for_no_return_are_dropped(tmp_path):
    points = np.float32([*CORNERS, [0, 0, 0], [np.nan, 1, 1], [np.inf, 1, 1]])
    assert approx(CORNERS) == read_cloud(write_cloud(tmp_path / "c.pcd", points, "binary")).T


@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_cut_short_is_not_a_smaller_site(tmp_path, name):
    path = WRITERS[name](tmp_path / name)
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match=name):
        read_site(path)


@pytest.mark.parametrize("name", WRITERS)
@given(share=st.floats(0, 1), junk=st.binary(max_size=6), lost=st.integers(0, 6))
def test_damage_gives_a_site_or_a_message(tmp_path_factory, name, share, junk, lost):
    clean, path = (tmp_path_factory.getbasetemp() / f"{state}-{name}" for state in ("clean", "damaged"))
    data = (clean if clean.exists() else WRITERS[name](clean)).read_bytes()
    at = int(share * min(len(data), 400))
    path.write_bytes(data[:at] + junk + data[at + lost :])
    try:
        assert np.isfinite(read_site(path).extent).all()
    except InputError as error:
        assert path.name in str(error)


def test_limits_are_named(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="beyond the limit of 5000 m"):
        read_site(write_cloud(tmp_path / "millimetres.ply", 1000 * CORNERS))
    monkeypatch.setattr(clouds, "MAX_POINTS", 2)
    with pytest.raises(InputError, match="more than the limit of 2 points"):
        read_site(write_cloud(tmp_path / "many.ply", CORNERS))


def test_map_moves_the_origin_and_replaces_no_file(quadtool):
    site = write_cloud(Path("site.pcd"), wall() + np.float32([7000, 100, 40]), "binary")
    assert quadtool("map", site, "--origin", 7000, 100, 40, "--out", "site.npz").code == 0
    known = load_map(Path("site.npz"))
    assert known.occupied[cell(known, 1, 3.05, -2)]
    assert quadtool("map", site, "--origin", 7000, 100, 40, "--out", "site.npz").code == 2


def test_a_site_as_the_prior_map_shortens_the_way_round_a_wall(quadtool):
    Path("worlds").mkdir()
    field = {"bounds": {"min": [0, 0, -4], "max": [34, 24, 0]}, "goal": [30, 5, -1.5], "time_limit": 60}
    for k in range(8):  # which way it tries first, untold, is up to the noise
        box = {"shape": "box", "center": [24, 9, -2], "size": [0.2, 18, 4]}
        write_world(Path(f"worlds/{k}.json"), obstacles=[box], **field)
    site = write_cloud(Path("site.ply"), wall(east=(0.05, 18), north=(23.95,), up=(0.05, 4)))
    untold, told = (quadtool("eval", "--worlds", "worlds", *more).summary for more in ([], ["--map", site]))
    assert told["success_rate"] == 1 and told["mean_detour"] < 0.9 * untold["mean_detour"]
