"""URLs, the sensor socket and its client."""

import socket
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors.cloud import View
from quadtool_bridge.sensors.sender import CloudSender
from quadtool_bridge.sensors.socket_source import SocketSource
from quadtool_bridge.sensors.sources import open_source

POINTS = np.array([[1, 0, 4], [2, 0, -5], [3, 0, 0.5]], np.float32)
RETURNS = [[1, 2, 3], [4, -5, 0.5]]


def message(stamp=1.0, *, version=1, kind=0, flags=0, width=3, height=1, optics=(0, 0, 0, 0), payload=None):
    """Written from the manual."""
    body = b"QTPC" + struct.pack("<BBHIId4f", version, kind, flags, width, height, stamp, *optics)
    body += struct.pack("<9f", 1, 2, 3, 0, 0, 0, 4, -5, 0.5) if payload is None else payload
    return body + struct.pack("<I", zlib.crc32(body))


@pytest.fixture
def source(closing):
    return closing(SocketSource("127.0.0.1", 0))


@pytest.fixture
def connection(source, closing):
    return closing(socket.create_connection(("127.0.0.1", source.port)))


@pytest.mark.parametrize(
    "url, cause",
    [
        ("lidar", "not a sensor URL"),
        ("socket:", "not a sensor URL"),
        ("socket:0", "between 1 and 65535"),
        ("socket:70000", "between 1 and 65535"),
        ("socket:drone:5000", "not an IPv4 address"),
        ("livox:127.0.1", "not an IPv4 address"),
        ("ros2:/two words", "not a sensor URL"),
    ],
)
def test_a_bad_url_names_its_cause(url, cause):
    with pytest.raises(InputError, match=cause):
        open_source(url, Sensor())


def test_a_port_in_use_is_refused(source):
    with pytest.raises(InputError, match="in use"):
        open_source(f"socket:{source.port}", Sensor())


def test_sources_need_only_numpy():
    imports = ", ".join(f"quadtool_bridge.sensors.{name}" for name in ("sources", "sender", "livox", "ros2"))
    code = f"import sys, {imports}; assert not {{'numba', 'pydantic', 'pymavlink'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_sender_writes_what_the_manual_says(closing):
    listener = closing(socket.create_server(("127.0.0.1", 0)))
    listener.settimeout(30)
    closing(CloudSender(listener.getsockname()[1])).send(POINTS, 1.0, view=View(120, 60, 5))
    expected = message(optics=(120, 60, 5, 0))
    assert closing(listener.accept()[0]).recv(len(expected), socket.MSG_WAITALL) == expected


def test_points_ages_view_depth_and_health_arrive(source, closing):
    sender = closing(CloudSender(source.port))
    sender.send(POINTS, 1.0, np.array([0.5, 0, 0.25]), View(360, 59, 22.5))
    cloud = source.read(30)
    assert (cloud.points.T.tolist(), cloud.ages.tolist()) == (RETURNS, [0.5, 0.25])
    assert cloud[2:] == (1.0, (360, 59, 22.5), None)
    sender.send(np.zeros((3, 0)), 2.0)
    cloud = source.read(30)
    assert cloud.points.shape == (3, 0) and cloud[2:] == (2.0, None, None)
    for image in np.full((480, 640), 2000, np.uint16), np.full((480, 640), 2.0):
        sender.send_depth(image, (320, 320, 319.5, 239.5))
        cloud = source.read(30)
        assert cloud.points[0] == pytest.approx(2) and cloud.view.width == pytest.approx(90, abs=0.2)
    sender.send(POINTS, healthy=False)
    assert "unhealthy" in source.read(30).fault
    assert source.read(0) is None


def test_the_sender_refuses_what_it_would_garble(source, closing):
    sender = closing(CloudSender(source.port))
    with pytest.raises(ValueError, match="shape"):
        sender.send(np.ones((5, 3)))
    with pytest.raises(ValueError, match="uint16"):
        sender.send_depth(np.ones((4, 4), np.int32), (2, 2, 2, 2))


def test_either_side_may_restart(source, closing, await_cloud):
    first = closing(CloudSender(source.port))
    await_cloud(source, meanwhile=lambda: first.send(POINTS))
    first.close()
    second = closing(CloudSender(source.port))
    while await_cloud(source, meanwhile=lambda: second.send(2 * POINTS)).points[0, 0] != 2:
        pass
    source.close()
    second.send(POINTS)
    await_cloud(closing(open_source(f"socket:{source.port}", Sensor())), meanwhile=lambda: second.send(POINTS))


def test_a_reader_that_sleeps_holds_up_nothing_and_then_catches_up(source, closing, await_cloud):
    sender = closing(CloudSender(source.port))
    for _ in range(300):
        sender.send(np.ones((3, 12_000), np.float32))
    while await_cloud(source, meanwhile=lambda: sender.send(POINTS)).points.shape != (3, 2):
        pass


def test_a_silent_connection_gives_way(source, connection, closing, await_cloud):
    sender = closing(CloudSender(source.port))
    await_cloud(source, meanwhile=lambda: sender.send(POINTS))


def test_pieces_are_joined_and_the_newest_is_read(source, connection):
    connection.sendall(message(1.0)[:50])
    assert source.read(0.01) is None
    connection.sendall(message(1.0)[50:] + message(2.0) + message(3.0))
    assert source.read(30).time == 3.0


@pytest.mark.parametrize(
    "data, fault",
    [
        (message(1.0), "frozen"),
        (message(0.5), "backwards"),
        (message(np.nan), "not a number"),
        (message(1.7e9), "future"),
        (message(2, version=2), "version 2"),
        (message(2, kind=9), "unknown"),
        (message(2, flags=4), "unknown"),
        (message(2, height=0, payload=b""), "at least one row"),
        (message(2, width=1 << 30)[:40], "at most"),
        (message(2, width=0), "checksum"),
        (message(2, optics=(400, 60, 0, 0)), "view"),
        (message(2, kind=2, width=0, payload=b""), "do not fit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_is_a_fault(source, connection, data, fault):
    connection.sendall(message(1.0))
    assert source.read(30).points.T.tolist() == RETURNS
    connection.sendall(data)
    assert fault in source.read(30).fault


def test_another_clock_is_mapped_onto_ours(source, connection):
    before = time.monotonic()
    connection.sendall(message(1.7e9, flags=2))
    assert before - 1e-6 <= source.read(30).time <= time.monotonic()


@st.composite
def damaged(draw):
    data = bytearray(message())
    data[draw(st.integers(0, len(data) - 1))] ^= draw(st.integers(1, 255))
    cut = message()[: draw(st.integers(1, len(data) - 1))]
    return draw(st.sampled_from([bytes(data), cut, draw(st.binary(min_size=1, max_size=200))]))


@given(damaged())
def test_damaged_or_foreign_bytes_are_a_fault_and_the_next_sender_is_heard(data):
    source = SocketSource("127.0.0.1", 0)
    try:
        for sent, healthy in (data, False), (message(), True):
            with socket.create_connection(("127.0.0.1", source.port)) as connection:
                connection.sendall(sent)
            assert (source.read(30).fault is None) == healthy
    finally:
        source.close()
