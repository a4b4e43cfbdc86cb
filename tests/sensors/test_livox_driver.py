"""The driver against the simulated sensor. Every packet, discovery's too, stays on loopback."""

import os
import socket
import sys
import time

import numpy as np
import pytest

from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.errors import InputError
from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.sources import open_source
from quadtool_sim.livox import SimulatedLivox

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's whole loopback network")

NETWORK = f"127.{1 + os.getpid() // 256 % 250}.{os.getpid() % 256}"  # the ports are fixed, and runs may overlap
HOST, SENSOR, OTHER = (f"{NETWORK}.{number}" for number in (1, 2, 3))
SCAN = np.array([[1, 2, 3], [0, 0, 0], [4, -5, 0.5], [0.2, 0, 0], [np.nan, 0, 0]]).T
RETURNS = [[1, 2, 3], [4, -5, 0.5]]


def returns(cloud):
    return np.unique(cloud.points.astype(float).round(4), axis=1).T.tolist()


@pytest.fixture
def sensor(closing):
    simulated = closing(SimulatedLivox(SENSOR))
    simulated.send(SCAN, tags=np.array([0, 0, 0, 0b1000, 0]))
    return simulated


@pytest.fixture
def source(closing):
    return closing(open_source(f"livox:{HOST}:{SENSOR}", Sensor()))


def test_it_finds_and_starts_the_sensor(sensor, closing, await_cloud):
    before = time.monotonic()
    cloud = await_cloud(closing(open_source(f"livox:{HOST}", Sensor())))
    assert returns(cloud) == RETURNS and before < cloud.time <= time.monotonic()


def test_it_does_not_choose_between_two_sensors(sensor, closing, await_cloud):
    closing(SimulatedLivox(OTHER))
    await_cloud(closing(open_source(f"livox:{HOST}", Sensor())), "several")


def test_it_starts_the_sensor_again_after_a_power_cut(sensor, source, await_cloud):
    await_cloud(source)
    sensor.powered = False
    await_cloud(source, f"no Mid-360 answers at {SENSOR}")
    sensor.powered = True
    assert returns(await_cloud(source)) == RETURNS


def test_a_dirty_window_is_a_fault_until_it_is_cleaned(sensor, source, await_cloud):
    sensor.hms_codes = [0x01040002]
    await_cloud(source, "dirty")
    sensor.hms_codes = []
    await_cloud(source)


def test_no_packets_are_a_fault_and_open_sky_is_not(closing, source, await_cloud):
    sensor = closing(SimulatedLivox(SENSOR))
    await_cloud(source, "no usable points")
    sensor.send(np.zeros((3, 0)))
    assert await_cloud(source).points.shape == (3, 0)


def test_a_sensor_that_stops_reporting_is_not_trusted(sensor, source, await_cloud, monkeypatch):
    monkeypatch.setattr("quadtool_sim.livox.STATUS_PERIOD", time.monotonic() / 2)  # so, only when configured
    monkeypatch.setattr("quadtool_bridge.sensors.livox.STATUS_LIFE", 0.1)
    await_cloud(source, "no longer reports")


def test_a_refused_setting_is_named(closing, source, await_cloud):
    stubborn = closing(socket.socket(type=socket.SOCK_DGRAM))
    stubborn.bind((SENSOR, 56100))
    stubborn.setblocking(False)

    def refuse():
        try:
            request, sender = stubborn.recvfrom(2048)
        except BlockingIOError:
            return
        answer = livox.unpack_frame(request)._replace(kind=1, sender=1, data=bytes.fromhex("021a00"))
        stubborn.sendto(livox.pack_frame(answer), sender)

    await_cloud(source, "refuses setting 0x001a, with code 0x02", refuse)


def test_other_senders_are_ignored(sensor, source, closing, await_cloud):
    stranger = closing(socket.socket(type=socket.SOCK_DGRAM))
    stranger.bind((OTHER, 56300))
    error = livox.pack_frame(livox.Frame(0, livox.STATUS, data=livox.pack_values({livox.KEY_STATE: b"\4"})))

    def chatter():
        for port in 56101, 56201, 56301:
            for datagram in b"", bytes(1380), error:
                stranger.sendto(datagram, (HOST, port))

    assert returns(await_cloud(source, meanwhile=chatter)) == RETURNS


def test_a_second_driver_is_refused_and_a_later_one_is_not(sensor, source, closing, await_cloud):
    await_cloud(source)
    with pytest.raises(InputError, match="in use"):
        open_source(f"livox:{HOST}", Sensor())
    source.close()
    await_cloud(closing(open_source(f"livox:{HOST}:{SENSOR}", Sensor())))


@pytest.mark.parametrize(
    "url, cause", [("livox:0.0.0.0", "no one device"), (f"livox:{HOST}:192.0.2.1", "cannot reach")]
)
def test_useless_addresses_are_refused_before_any_socket_opens(url, cause, monkeypatch):
    monkeypatch.setattr(socket, "socket", None)
    with pytest.raises(InputError, match=cause):
        open_source(url, Sensor())
    with pytest.raises(InputError, match="loopback"):
        SimulatedLivox("192.0.2.1")
