"""The Mid-360's bytes, without sockets. The literal frames were made by Livox-SDK2 1.4.3's own packer and structs."""

import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from quadtool_bridge.sensors import livox_protocol as livox
from quadtool_bridge.sensors.livox_health import status_fault
from quadtool_bridge.sensors.livox_sweeps import Sweeps

DISCOVERY = bytes.fromhex("aa0018000100000000000000000000000000a91f00000000")
CONFIGURATION = bytes.fromhex(
    "aa0043000200000000010000000000000000c32fd823f9a1 05000000"
    "05000800c0a8013289db88db 06000800c0a80132eddbecdb 0000010001 1700010000 1a00010001"
)
DIRTY_WINDOW = bytes.fromhex(
    "aa002d000700000002010001000000000000eed483e42dda 02000000 0680010001 118008000200070402000401"
)
POINT_PACKET = bytes.fromhex(
    "00 6405 8e12 6000 0201 00 01 00 000000000000000000000000 64a9acd4 00f2052a01000000 dc05000006ffffffd00700003c10"
).ljust(1380, b"\0")
EPOCH = 1_700_000_000 * 10**9


def packet(number, counter=None, stamp=None, tag=0, x=1500):
    """Written from the protocol's table, with the CRC left zero."""
    counter, stamp = number if counter is None else counter, EPOCH + 480_000 * number if stamp is None else stamp
    head = struct.pack("<BHHHHBBB12xIQ", 0, 1380, 4750, 96, counter % 65536, 0, 1, 0, 0, stamp)
    return head + 96 * struct.pack("<iiiBB", x, x // -6, x // 3, 60, tag)


def stream(count=208, **fields):
    return [packet(number, **fields) for number in range(count)]


def test_requests_match_the_sdk():
    assert livox.pack_frame(livox.Frame(1, livox.DISCOVER)) == DISCOVERY
    settings = livox.pack_values(livox.settings("192.168.1.50"))
    assert livox.pack_frame(livox.Frame(2, livox.CONFIGURE, data=settings)) == CONFIGURATION


def test_a_status_from_the_sdk_is_read():
    frame = livox.unpack_frame(DIRTY_WINDOW)
    assert frame[:4] == (7, livox.STATUS, livox.REQUEST, livox.FROM_SENSOR)
    assert "dirty or blocked (HMS code 0x01040002)" in status_fault(livox.unpack_values(frame.data))


def test_a_point_packet_from_the_sdk_is_read():
    fields = np.frombuffer(POINT_PACKET, livox.PACKET)[0]
    assert livox.is_intact(POINT_PACKET) and fields["points"][0].item() == (1500, -250, 2000, 60, 0x10)
    assert fields[["length", "interval", "count", "counter", "stamp"]].item() == (1380, 4750, 96, 0x0102, 5 * 10**9)


@given(st.integers(0, 1379), st.integers(1, 255))
def test_any_damage_under_a_crc_is_seen(place, flip):
    for original, first, accepts in (DIRTY_WINDOW, 0, livox.unpack_frame), (POINT_PACKET, 24, livox.is_intact):
        data, index = bytearray(original), first + place % (len(original) - first)
        data[index] ^= flip
        assert not accepts(bytes(data)) and not accepts(original[:index])


@given(st.binary(max_size=60), st.dictionaries(st.sampled_from([0x8006, 0x800E, 0x8011, 0x17]), st.binary(max_size=40)))
def test_a_foreign_status_never_raises(data, values):
    status_fault(livox.unpack_values(data) or {})
    status_fault(values)
    assert livox.unpack_values(livox.pack_values(values)) == values
    assert livox.unpack_values(livox.pack_values(values)[:-1]) is None


@pytest.mark.parametrize(
    "key, value, fault",
    [
        (0x8011, 0x04070002_01020002, None),
        (0x8011, 0x01160004 << 224, "voltage"),
        (0x8011, 0x02150003, "scan module"),
        (0x8011, 0x03330002, "unknown"),
        (0x800E, 0x1001, None),
        (0x800E, 0x0200, "ranging"),
        (0x8006, 6, "motor"),
        (0x0017, 1, "whole view"),
    ],
)
def test_health(key, value, fault):
    found = status_fault({0x8006: b"\1", key: value.to_bytes(32, "little")})
    assert found is None if fault is None else fault in found


def test_a_sweep_is_frd_with_each_point_at_its_own_time():
    sweeps, packets = Sweeps(), stream(220)
    assert sweeps.add(packets[:100], 50 + 100 * 480e-6) is None
    cloud = sweeps.add(packets[100:], 50.3)  # late
    np.testing.assert_allclose(cloud.points.T, [[1.5, 0.25, -0.5]] * 19968, rtol=1e-6)
    np.testing.assert_allclose(cloud.ages, 5e-6 * np.arange(19968)[::-1], atol=1e-7)
    assert cloud.time == pytest.approx(50.09984, abs=2e-4) and cloud[3:] == ((360, 59, 22.5), None)


@pytest.mark.parametrize("tag, kept", [(0x01, 1), (0x02, 1), (0x04, 0), (0x08, 0), (0x10, 1), (0x20, 0), (0xC0, 1)])
def test_tags(tag, kept):
    assert len(Sweeps().add([packet(0, tag=tag), *stream(x=0)[1:]], 0).ages) == 96 * kept


@pytest.mark.parametrize("counter", [lambda number: number + 65400, lambda number: number % 100])
def test_the_counter_may_wrap_or_restart_but_hides_no_loss(counter):
    packets = [packet(number, counter(number)) for number in range(209)]
    assert Sweeps().add(packets, 0).fault is None
    for lost in 99, 100, 135, 136:
        assert "lost" in Sweeps().add(packets[:lost] + packets[lost + 1 :], 0).fault


@pytest.mark.parametrize(
    "packets, fault",
    [
        (stream(stamp=5), "frozen"),
        (stream() + stream(), "backwards"),
        (stream(100) + stream()[99:], "repeated"),
        (stream(100) + [packet(number + 5000, number) for number in range(100, 208)], "jumped"),
        ([packet(number, stamp=number) for number in range(208)], "wrong rate"),
        (stream(tag=0x08), "fog"),
        ([data[:10] + b"\3" + data[11:] for data in stream()], "malformed"),
    ],
)
def test_a_bad_stream_is_a_fault(packets, fault):
    assert fault in Sweeps().add(packets, 0).fault


def test_the_clock_is_learnt_again_after_it_is_set_back():
    sweeps = Sweeps()
    clouds = [
        sweeps.add([packet(208 * sweep + n, stamp=start + 480_000 * n) for n in range(208)], 9 + 0.1 * sweep)
        for sweep, start in enumerate([EPOCH, 0, 208 * 480_000])
    ]
    assert clouds[1].fault and clouds[2].fault is None and clouds[2].time == pytest.approx(9.2, abs=1e-3)


@given(st.integers(1, 206), st.sampled_from(["lose", "repeat", "swap", "foreign"]), st.binary(min_size=36, max_size=36))
def test_a_disturbed_sweep_is_never_healthy(index, disturbance, head):
    packets = stream(210)
    packets[index : index + 2] = {
        "lose": [packets[index + 1]],
        "repeat": [packets[index], *packets[index : index + 2]],
        "swap": packets[index : index + 2][::-1],
        "foreign": [head + packets[index][36:], packets[index + 1]],
    }[disturbance]
    assert Sweeps().add(packets, 0).fault


@given(st.integers(0, 207), st.integers(0, 35), st.integers(1, 255))
def test_a_damaged_header_is_a_fault_or_harmless(index, place, flip):
    packets = stream(209)
    packets[index] = bytes(byte ^ flip * (at == place) for at, byte in enumerate(packets[index]))
    cloud, clean = Sweeps().add([*filter(livox.is_intact, packets)], 0), Sweeps().add(stream(), 0)
    if cloud.fault is None:
        assert np.array_equal(cloud.points, clean.points) and abs(cloud.ages - clean.ages).max() < 6e-3
