"""Airframe, sensor and world files."""

import json

import numpy as np
import pytest

from helpers import WORLD_FILE, write_world
from quadtool_bridge import files
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_sim.airframe import PRESETS, load_airframe, preset_names
from quadtool_sim.world.lidar import load_sensor
from quadtool_sim.world.world import load_world

X500 = (PRESETS / "x500.toml").read_text()


def test_presets():
    masses = {name: load_airframe(name).mass for name in preset_names()}
    assert masses == {"crazyflie": 0.027, "kppo": 0.665, "px4-sih": 1.0, "x500": 2.064}


@pytest.mark.parametrize(
    "old, new, cause",
    [
        ("mass = 2.064", "mass = 4.0", "cannot lift itself"),
        ("mass = 2.064", "mass = 3.0", "too little thrust"),
        ("mass =", "mas =", "unknown key 'mas'"),
        ("lag_up", "lagup", "unknown key 'rotors.lagup'"),
        ("mass = 2.064", "mass = nan", "mass: .*finite"),
        ("mass = 2.064", "mass = true", "mass: .*number"),
        ("mass = 2.064", "mass = 2,064", "line 4"),
        ("arm = 0.246", "arm = 246", "rotors.arm"),
        (X500, "\n", "empty"),
        ("0.0239, 0.0239", "23.9, 23.9", "check inertia"),
        ("version = 1", "version = 2", "format version 2"),
        ('"x500"', '"../x500"', "name"),
    ],
)
def test_a_bad_airframe_is_refused_with_its_cause(tmp_path, old, new, cause):
    (path := tmp_path / "mine.toml").write_text(X500.replace(old, new))
    with pytest.raises(InputError, match=rf"mine\.toml: .*{cause}"):
        load_airframe(path)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (path := tmp_path / "x.toml").write_bytes(X500.replace("\n", "\r\n").encode("utf-8-sig"))
    assert load_airframe(path) == load_airframe("x500")


def test_a_file_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 100)
    with pytest.raises(InputError, match="larger than the limit"):
        load_world(write_world(tmp_path / "w.json"))


def test_a_sensor_file_changes_only_what_it_names(tmp_path):
    (path := tmp_path / "wide.toml").write_text("width = 180")
    assert (load_sensor(str(path)).width, load_sensor(str(path)).range) == (180, load_sensor("paper").range)


def test_a_world_file_keeps_its_shapes(tmp_path):
    shapes = load_world(write_world(tmp_path / "w.json")).shapes
    assert shapes["half"] == pytest.approx(np.array([[0.3, 0.3, 2.5], [0.5, 1, 2.5], [0.3, 0.3, 0.3]]))
    assert shapes["mapped"].tolist() == [0, 1, 0]
    assert shapes["pace"].tolist() == [0, 0, 1 / 8]


WALL = {"shape": "box", "center": [8, 5, -2.5], "size": [1, 10, 5], "mapped": True}


@pytest.mark.parametrize(
    "changes, cause",
    [
        ({"goal": [10, 9, -2]}, "the goal is inside obstacle 1"),
        ({"start": [6.5, 5, -2]}, "the start is within the vehicle's radius.* obstacle 0"),
        ({"goal": [13, 5, 2]}, "the goal is outside the bounds"),
        ({"obstacles": [WALL | {"shape": "cone"}]}, "cone"),
        ({"obstacles": [WALL | {"centre": [1, 1, 1]}]}, "unknown key .*centre"),
        ({"bounds": {"min": [0, 0, 0], "max": [16, 10, -5]}}, "min must be below max"),
    ],
)
def test_a_bad_world_is_refused_with_its_cause(tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        load_world(write_world(tmp_path / "w.json", **changes)).require_room(0.38)


def test_a_world_with_a_key_twice_is_refused(tmp_path):
    (path := tmp_path / "w.json").write_text(json.dumps(WORLD_FILE)[:-1] + ', "obstacles": []}')
    with pytest.raises(InputError, match='duplicate key "obstacles"'):
        load_world(path)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (path := tmp_path / "kept").write_text("old")
    with pytest.raises(RuntimeError), files.replacing(path) as file:
        file.write(b"new")
        raise RuntimeError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("kept", "old")]


@pytest.mark.parametrize(
    "text, cause",
    [
        ("[mount]\nyaw = 90", "does not see straight ahead"),
        ("[mount]\npitch = -40", "does not see straight ahead"),
        ("elevation = 70", "past straight up"),
        ("[mount]\nposition = [0, 0, 5]", "mount.position"),
        ("range = 1", "range"),
    ],
)
def test_a_sensor_that_cannot_be_flown_is_refused(tmp_path, text, cause):
    (tmp_path / "s.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_sensor(str(tmp_path / "s.toml"))


def test_the_sensor_presets_have_their_views():
    assert load_sensor("paper") == Sensor()
    assert load_sensor("mid360").view_ahead == pytest.approx((52, 7, 180), abs=0.5)
