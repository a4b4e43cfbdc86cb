"""The Mid-360's packets, from "Livox LiDAR Communication Protocol – Mid360", v1.4.11."""

import binascii
import struct
import zlib
from ipaddress import IPv4Address
from typing import NamedTuple

import numpy as np

from quadtool_bridge.sensors.cloud import View
from quadtool_bridge.sensors.returns import Array, BadSweep

VIEW = View(360.0, 59.0, 22.5)
POINT_RATE = 200_000
PACKET_POINTS = 96
PACKET_PERIOD = PACKET_POINTS / POINT_RATE
SWEEP_PACKETS = 208  # 100 ms

DISCOVERY_PORT, COMMAND_PORT, STATUS_PORT, POINT_PORT = 56000, 56100, 56200, 56300
HOST_COMMAND_PORT, HOST_STATUS_PORT, HOST_POINT_PORT = 56101, 56201, 56301
MID360, MID360S = 9, 35

DISCOVER, CONFIGURE, STATUS = 0x0000, 0x0100, 0x0102
REQUEST, ANSWER = 0, 1
FROM_HOST, FROM_SENSOR = 0, 1

KEY_POINT_TYPE, KEY_PATTERN, KEY_STATUS_HOST, KEY_POINT_HOST = 0x0000, 0x0001, 0x0005, 0x0006
KEY_VIEW_CROPPED, KEY_TARGET_STATE = 0x0017, 0x001A
KEY_STATE, KEY_DIAGNOSIS, KEY_HMS = 0x8006, 0x800E, 0x8011
CARTESIAN_MM = 1
SAMPLING = 1

POINT = np.dtype([("x", "<i4"), ("y", "<i4"), ("z", "<i4"), ("reflectivity", "u1"), ("tag", "u1")])  # mm, FLU
PACKET = np.dtype(
    [
        ("version", "u1"),
        ("length", "<u2"),
        ("interval", "<u2"),  # 0.1 µs from the first point to the last
        ("count", "<u2"),
        ("counter", "<u2"),
        ("frame", "u1"),
        ("point_type", "u1"),
        ("time_type", "u1"),
        ("reserved", "u1", 12),
        ("crc", "<u4"),
        ("stamp", "<u8"),  # ns, of the first point
        ("points", POINT, PACKET_POINTS),
    ]
)
_CRC_START = 28

# Bits 2–3 doubt a point as dust, rain or fog, and bits 4–5 for other reasons. Two kinds of doubt are let through:
# bits 0–1 mark the edges of real things, and bit 4 alone is a plain first return on older Livox models.
NOISE_TAGS = 0b0010_1100
MAX_NOISE = 0.25  # of a sweep's rays

_FRAME_HEAD = struct.Struct("<BBHIHBB6x")
_FRAME_CHECKS = struct.Struct("<HI")
_FRAME_OVERHEAD = _FRAME_HEAD.size + _FRAME_CHECKS.size
_PAIR = struct.Struct("<HH")


class Frame(NamedTuple):
    sequence: int
    command: int
    kind: int = REQUEST
    sender: int = FROM_HOST
    data: bytes = b""


def broadcast_address(host: str) -> str:
    return "127.255.255.255" if IPv4Address(host).is_loopback else "255.255.255.255"


def pack_frame(frame: Frame) -> bytes:
    head = _FRAME_HEAD.pack(0xAA, 0, _FRAME_OVERHEAD + len(frame.data), *frame[:-1])
    return head + _FRAME_CHECKS.pack(binascii.crc_hqx(head, 0xFFFF), zlib.crc32(frame.data)) + frame.data


def unpack_frame(datagram: bytes) -> Frame | None:
    if len(datagram) < _FRAME_OVERHEAD:
        return None
    head, data = datagram[: _FRAME_HEAD.size], datagram[_FRAME_OVERHEAD:]
    start, version, length, sequence, command, kind, sender = _FRAME_HEAD.unpack(head)
    checks = _FRAME_CHECKS.unpack_from(datagram, len(head))
    if (start, version, length, *checks) != (0xAA, 0, len(datagram), binascii.crc_hqx(head, 0xFFFF), zlib.crc32(data)):
        return None
    return Frame(sequence, command, kind, sender, data)


def pack_values(values: dict[int, bytes]) -> bytes:
    return _PAIR.pack(len(values), 0) + b"".join(_PAIR.pack(key, len(value)) + value for key, value in values.items())


def unpack_values(data: bytes) -> dict[int, bytes] | None:
    values, offset = {}, _PAIR.size
    for _ in range(int.from_bytes(data[:2], "little")):
        if offset + _PAIR.size > len(data):
            return None
        key, length = _PAIR.unpack_from(data, offset)
        offset += _PAIR.size + length
        values[key] = data[offset - length : offset]
    return values if offset <= len(data) else None


def settings(host: str) -> dict[int, bytes]:
    """What makes the sensor stream its whole view to `host`."""
    address = IPv4Address(host).packed
    return {
        KEY_STATUS_HOST: address + _PAIR.pack(HOST_STATUS_PORT, STATUS_PORT),
        KEY_POINT_HOST: address + _PAIR.pack(HOST_POINT_PORT, POINT_PORT),
        KEY_POINT_TYPE: bytes([CARTESIAN_MM]),
        KEY_VIEW_CROPPED: bytes([0]),  # rays outside a cropped view would look like open sky
        KEY_TARGET_STATE: bytes([SAMPLING]),
    }


def is_intact(packet: bytes) -> bool:
    """The protocol gives point packets a CRC, but firmware 13.18 is reported to leave it zero."""
    crc = int.from_bytes(packet[_CRC_START - 4 : _CRC_START], "little")
    return len(packet) == PACKET.itemsize and (crc == 0 or crc == zlib.crc32(packet[_CRC_START:]))


def is_noise(tags: Array) -> Array:
    noise = tags & NOISE_TAGS != 0
    if np.count_nonzero(noise) > MAX_NOISE * noise.size:
        raise BadSweep(f"dust, rain or fog stops {noise.mean():.0%} of the rays")
    return noise
