"""Reading logs, and what damage does to it."""

import json
import lzma
from contextlib import suppress
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from helpers import airframe
from px4_logs import FIELDS, fly, message, ulog
from quadtool.identification.flight import flight_of
from quadtool.identification.ulog import describe_log, read_log
from quadtool_bridge.errors import InputError


@cache
def topics():
    return fly(airframe(), seconds=14)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    def save(data, name="flight.ulg"):
        (path := tmp_path_factory.mktemp("log") / name).write_bytes(data)
        return path

    return save


def test_a_log_is_described(saved):
    landed = np.array([[0.0, 1], [2, 0], [5, 1], [9, 0]])
    facts = json.loads(json.dumps(describe_log(read_log(saved(ulog(topics() | {"vehicle_land_detected": landed}))))))
    assert (facts["duration"], facts["time_in_air"], facts["damaged"]) == (14, 8, False)
    assert facts["rates"]["sensor_combined"] == 150
    assert "14 s long; 8 s in the air" in facts["lines"]


def test_the_ground_and_gaps_are_left_out(saved):
    position, imu = topics()["vehicle_local_position"].copy(), topics()["sensor_combined"]
    position[:, 1] = -np.clip(position[:, 0] - 1.7, 0, 2)  # 0.3 m up at 2 s
    changed = {
        "vehicle_land_detected": np.array([[0.0, 1], [0.5, 0]]),
        "vehicle_local_position": position,
        "sensor_combined": imu[abs(imu[:, 0] - 6) > 0.25],
    }
    flight = flight_of(read_log(saved(ulog(topics() | changed))))
    assert flight.times[0] - 10 == pytest.approx(2.05, abs=0.06)
    assert not (abs(flight.times[flight.settled] - 16.25) < 0.48).any()


def test_a_cut_archive_is_refused(saved):
    with pytest.raises(InputError, match=r"flight\.ulg\.xz: Compressed file ended"):
        read_log(saved(lzma.compress(ulog(topics()), preset=0)[:-500], "flight.ulg.xz"))


@pytest.mark.parametrize(
    ("fields", "cause"), [("sensor_combined inner", "nested more than 8"), ("float[60000] many", "than 4096 fields")]
)
def test_limits_on_a_topic(saved, fields, cause):
    with pytest.raises(InputError, match=cause):
        read_log(saved(ulog(topics(), fields=FIELDS | {"sensor_combined": fields})))


def test_damage_at_the_end_of_the_definitions_does_not_hang(saved):
    start = ulog(topics())[:16] + message("I", b"\x07float a\0\0\0\0") * 1000
    with pytest.raises(InputError, match="ends within its definitions"):
        read_log(saved(start + (14 * 1000 + 1000).to_bytes(2, "little") + b"?" + bytes(999)))


@given(
    st.lists(st.tuples(st.integers(7, 700) | st.integers(7, 170_000), st.binary(min_size=1, max_size=9)), max_size=12),
    st.none() | st.integers(0, 170_000),
)
def test_any_damage_gives_a_sound_flight_or_a_refusal(saved, patches, end):
    data = bytearray(ulog(topics()))
    for at, patch in patches:
        data[at : at + len(patch)] = patch
    path = saved(data[:end])
    with suppress(InputError):
        json.dumps(describe_log(read_log(path)), allow_nan=False)
        flight = flight_of(read_log(path))
        assert np.isfinite(flight.measured).all()
        assert np.isfinite(flight.steps.view(np.float32)).all()
