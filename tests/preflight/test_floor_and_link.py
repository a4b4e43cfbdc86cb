"""The verdicts on the sensor's mounting and on the link."""

import re

import numpy as np
import pytest
from pytest import approx

from helpers import state_at, turned, world_of
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.preflight.floor import floor_findings
from quadtool_bridge.preflight.link import baud_findings, link_findings
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar, load_sensor
from quadtool_sim.world.shapes import BOX, make_shapes

ROOM = make_shapes(
    BOX,
    [[15, 10, -2], [5, 10, -2], [10, 14, -2], [10, 6, -2], [10, 10, -2.7], [12, 11, -0.4]],
    [[0.2, 9, 4], [0.2, 9, 4], [11, 0.2, 4], [11, 0.2, 4], [11, 9, 0.2], [1, 1, 0.8]],
)
SOUND = {"estimate_hz": 100, "estimate_gap_p99_ms": 14, "round_trip_ms": 3, "round_trip_p95_ms": 6}


def findings_for(sensor, true_mount, stated_mount, attitude=(1, 0, 0, 0), shapes=ROOM):
    lidar = Lidar(load_sensor(sensor).model_copy(update={"mount": true_mount}), build_index([world_of(shapes)]))
    state = state_at((10, 10, -0.25), attitude=attitude)
    points = np.hstack([lidar.scan(np.zeros(1, np.int64), state, np.float32([0]), draw)[0] for draw in range(5)])
    return floor_findings(np.ascontiguousarray(points), stated_mount, np.array(attitude), 0.38)


@pytest.mark.parametrize("shapes", [ROOM, ROOM[:0]], ids=["room", "field"])
@pytest.mark.parametrize("sensor", ["paper", "mid360"])
def test_a_true_mounting_passes_even_on_uneven_legs(sensor, shapes):
    mount = Mount(position=(0.05, 0, -0.1), pitch=-4)
    assert findings_for(sensor, mount, mount, turned(0, 5), shapes) == []


@pytest.mark.parametrize("sensor", ["paper", "mid360"])
@pytest.mark.parametrize("roll, pitch", [(6, 0), (0, -12), (-15, -8)])
def test_a_false_one_is_told_by_how_much(sensor, roll, pitch):
    (finding,) = findings_for(sensor, Mount(roll=roll, pitch=pitch), Mount(), turned(2, 70))
    assert [float(x) for x in re.findall(r"([+-][\d.]+)°", finding.problem)] == approx([roll, pitch], abs=1.5)


@pytest.mark.parametrize("sensor", ["paper", "mid360"])
def test_upside_down_in_the_open_there_is_no_floor(sensor):
    assert "no floor" in findings_for(sensor, Mount(roll=180), Mount(), shapes=ROOM[:0])[0].problem


@pytest.mark.parametrize("sensor", ["paper", "mid360"])
def test_upside_down_the_ceiling_does_not_pass_for_the_floor(sensor):
    assert findings_for(sensor, Mount(roll=180), Mount())


def test_the_baud_rate_must_carry_both_directions():
    assert [bool(baud_findings(baud, True)) for baud in (57600, 460800, 921600, None)] == [True, True, False, False]


@pytest.mark.parametrize(
    "change", [{"estimate_hz": 30}, {"estimate_gap_p99_ms": 60}, {"round_trip_ms": 25}, {"round_trip_ms": None}]
)
def test_a_slow_or_uneven_link_fails(change):
    assert not link_findings(SOUND) and len(link_findings(SOUND | change)) == 1
