import math
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from scipy.spatial.transform import Rotation

from gazebo_files import box, collision, damaged, quadrotor, sdf, write
from quadtool.importing.gazebo import is_world, world_shapes
from quadtool.importing.xml_tree import read_xml
from quadtool_bridge.errors import InputError
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE, extents
from quadtool_sim.world.world import distances

POLE = "<cylinder><radius>0.5</radius><length>4</length></cylinder>"
BALL = "<sphere><radius>0.5</radius></sphere>"
MESH = "<mesh><uri>tree.dae</uri></mesh>"


def read_gazebo_world(path):
    return world_shapes(read_xml(path))


def model(shape, pose="0 0 5 0 0 0", name="thing", role="collision"):
    return f"<model name='{name}'><pose>{pose}</pose><link name='l'>{collision(shape, role=role)}</link></model>\n"


def world(*parts):
    return sdf(f"<world name='w'>\n{''.join(parts)}</world>")


def include(uri, more=""):
    return f"<include><uri>{uri}</uri>{more}</include>\n"


@pytest.fixture
def read(tmp_path):
    return lambda *parts: read_gazebo_world(write(tmp_path / "worlds/site.sdf", world(*parts)))


def gap(shapes, east, north, up):
    return distances(shapes, np.float32([north, east, -up])).min()


def test_east_north_up_becomes_north_east_down(read):
    shapes = read(model(box("1 2 6"), "10 20 3 0 0 0"), model(POLE, "-1 4 2 0 0 0"), model(BALL, "7 8 9 0 0 0"))
    assert shapes["kind"].tolist() == [BOX, CYLINDER, SPHERE]
    assert shapes["centre"].tolist() == [[20, 10, -3], [4, -1, -2], [8, 7, -9]]
    assert shapes["half"].tolist() == [[1, 0.5, 3], [0.5, 0.5, 2], [0.5, 0.5, 0.5]]


@pytest.mark.parametrize(
    "pose",
    [
        f"<pose>0 0 1 0 0 {math.pi / 6}</pose>",
        "<pose degrees='true'>0 0 1 0 0 30</pose>",
        "<pose rotation_format='quat_xyzw'>0 0 1 0 0 0.258819 0.965926</pose>",
    ],
)
def test_a_wall_turns_from_east_toward_north(read, pose):
    shapes = read(model(box("10 0.2 2"), "").replace("<pose></pose>", pose))
    assert gap(shapes, 4 * math.cos(math.pi / 6), 2, 1) == 0 and gap(shapes, 4 * math.cos(math.pi / 6), -2, 1) > 3


def test_poses_compose_through_includes_nested_models_and_frames(read, tmp_path):
    shelf = f"<model name='shelf'><pose>50 50 0 0 0 0</pose>{model(BALL, '2 0 1 0 0 0')}</model>"
    write(tmp_path / "models/shelf/model.sdf", sdf(shelf))
    shapes = read(
        "<frame name='corner'><pose degrees='true'>10 0 0 0 0 90</pose></frame>",
        include("model://shelf", "<name>moved</name><pose relative_to='corner'>1 0 0 0 0 0</pose>"),
        include("model://shelf"),
    )
    assert shapes["centre"] == pytest.approx(np.array([[3, 10, -1], [50, 52, -1]]))


def test_includes_are_found_on_gazebos_path(read, tmp_path, monkeypatch):
    write(tmp_path / "elsewhere/ball/model.sdf", sdf(model(BALL)))
    monkeypatch.setenv("GZ_SIM_RESOURCE_PATH", str(tmp_path / "elsewhere"))
    assert len(read(include("model://sun"), include("model://ground_plane"), include("model://ball"))) == 1


def test_a_saved_state_moves_and_scales_its_models(read):
    state = "<state><model name='thing'><pose>3 4 1 0 0 0</pose><scale>2 4 2</scale></model></state>"
    (shape,) = read(model(box()), state)
    assert (shape["centre"].tolist(), shape["half"].tolist()) == ([4, 3, -1], [2, 1, 1])


def test_a_model_with_no_collision_stands_as_its_visuals(read):
    assert read(model(BALL, role="visual")).tolist()[0][0] == SPHERE


@pytest.mark.parametrize(
    "shape, half, norm",
    [
        (box("4 1 0.2"), (2, 0.5, 0.1), lambda p: abs(p).max(axis=1)),
        (POLE, (0.5, 0.5, 2), lambda p: np.maximum(np.hypot(p[:, 0], p[:, 1]), abs(p[:, 2]))),
        ("<ellipsoid><radii>1 0.5 0.3</radii></ellipsoid>", (1, 0.5, 0.3), lambda p: np.linalg.norm(p, axis=1)),
    ],
    ids=["box", "cylinder", "ellipsoid"],
)
def test_a_tilted_shape_is_covered_whole_and_closely(read, shape, half, norm):
    rng = np.random.default_rng(0)
    for angles in [(0, math.pi / 2, 0.4), (0.02, 0, 0), *rng.uniform(-3, 3, (3, 3))]:
        shapes, points = read(model(shape, "0 0 5 {} {} {}".format(*angles))), rng.normal(size=(200, 3))
        surface, turn = points / norm(points)[:, None], Rotation.from_euler("xyz", angles)
        assert max(gap(shapes, *point) for point in turn.apply(surface * half) + np.array([0, 0, 5])) < 1e-5
        outside = turn.apply(surface * np.add(half, 0.4)) + np.array([0, 0, 5])
        assert min(gap(shapes, *point) for point in outside) > 0


@pytest.mark.parametrize(
    "part, cause",
    [
        (model(MESH, name="oak"), "model 'oak' has a mesh"),
        (model(MESH, role="visual"), "has a mesh for its visual"),
        (model("<heightmap/>"), "has a heightmap"),
        (model("<plane><normal>1 0 0</normal></plane>"), "a plane that is tilted"),
        (model(box(), "6000 0 1 0 0 0"), "more than 5000 m"),
        (model(box("1 1")), "size must be 3 numbers"),
        (model(""), "must hold one shape"),
        (include("https://fuel.gazebosim.org/1.0/OpenRobotics/models/Oak tree"), "is remote"),
        (include("model://oak"), "cannot find 'model://oak'"),
        ("<actor name='walker'/>", "is animated"),
        ("<population name='cans'/>", "at run time"),
        ("<spherical_coordinates><heading_deg>90</heading_deg></spherical_coordinates>", "heading_deg is 90"),
        (model(BALL).replace("<pose>", "<pose relative_to='thing'>", 1), "form a loop"),
        (model(BALL).replace("<pose>", "<pose relative_to='nowhere'>", 1), "no frame of that name"),
        ("<model>" * 40 + "</model>" * 40, "nested more than 32 deep"),
        ("<a>" * 200 + "</a>" * 200, "nested more than 100 deep"),
    ],
    ids=lambda value: value[:24],
)
def test_what_cannot_be_read_is_an_error_and_never_empty_space(read, part, cause):
    with pytest.raises(InputError, match=rf"site\.sdf: line 5: .*{cause}"):
        read(model(box(), name="good"), part)


def test_a_floor_is_no_obstacle_but_a_sunken_world_is_not_empty(read):
    assert len(read(model(box("50 50 1"), "0 0 -0.5 0 0 0"))) == 0
    with pytest.raises(InputError, match="lie under z = 0"):
        read(model(box(), "0 0 -90 0 0 0"))


def test_includes_that_multiply_are_refused_at_once(read, tmp_path):
    write(tmp_path / "worlds/0.sdf", sdf(model(BALL)))
    for level in range(1, 10):
        write(tmp_path / f"worlds/{level}.sdf", sdf(f"<model>{10 * include(f'{level - 1}.sdf')}</model>"))
    with pytest.raises(InputError, match="more than 600,000"):
        read(include("9.sdf"))


def test_entities_are_not_expanded(tmp_path):
    with pytest.raises(InputError, match="entities"):
        read_gazebo_world(write(tmp_path / "w.sdf", "<!DOCTYPE sdf [<!ENTITY a 'b'>]><sdf><world>&a;</world></sdf>"))


def test_a_vehicle_is_no_world(tmp_path):
    vehicle = write(tmp_path / "model.sdf", quadrotor())
    assert is_world(read_xml(write(tmp_path / "world.sdf", world()))) and not is_world(read_xml(vehicle))
    with pytest.raises(InputError, match="only a model"):
        read_gazebo_world(vehicle)


@settings(max_examples=200)
@given(text=damaged(world(model(box(), "1 2 3 0.3 0 1"), model(POLE, name="pole"), model(BALL, name="ball"))))
def test_a_damaged_world_is_refused_or_has_sound_shapes(tmp_path_factory, text):
    with suppress(InputError):
        shapes = read_gazebo_world(write(tmp_path_factory.getbasetemp() / "damaged.world", text))
        assert np.isfinite(extents(shapes)).all() and (shapes["half"] > 0).all()
