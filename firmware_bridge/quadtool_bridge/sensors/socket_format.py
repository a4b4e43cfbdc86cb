"""The messages of the sensor socket: a header, a payload and a CRC-32 of both. docs/sensors.md has the layout."""

import struct
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from quadtool_bridge.sensors.cloud import Cloud, View
from quadtool_bridge.sensors.depth_image import Intrinsics, depth_cloud
from quadtool_bridge.sensors.returns import Array, BadSweep, cloud_of

MAGIC, VERSION = b"QTPC", 1
POINTS, TIMED_POINTS, DEPTH_MM, DEPTH_M = range(4)
UNHEALTHY, OTHER_CLOCK = 1, 2
MAX_ELEMENTS = 1 << 21  # points or pixels; 1920 × 1080 fits
ELEMENTS = {
    POINTS: np.dtype(("<f4", 3)),
    TIMED_POINTS: np.dtype(("<f4", 4)),
    DEPTH_MM: np.dtype("<u2"),
    DEPTH_M: np.dtype("<f4"),
}
HEADER = struct.Struct("<4sBBHIId4f")
CHECKSUM = struct.Struct("<I")


class Header(NamedTuple):
    kind: int
    flags: int
    width: int
    height: int
    time: float
    optics: Sequence[float]  # a view and a zero for points, the intrinsics for an image

    @property
    def message_size(self) -> int:
        return HEADER.size + self.width * self.height * ELEMENTS[self.kind].itemsize + CHECKSUM.size


def clock_flag_for(host: str) -> int:
    return 0 if host == "localhost" or host.startswith("127.") else OTHER_CLOCK


def pack(header: Header, elements: Array) -> bytes:
    body = HEADER.pack(MAGIC, VERSION, *header[:-1], *header.optics)
    body += elements.astype(ELEMENTS[header.kind].base, copy=False).tobytes()
    return body + CHECKSUM.pack(zlib.crc32(body))


def read_header(data: bytes | bytearray) -> Header:
    magic, version, kind, flags, width, height, time, *optics = HEADER.unpack_from(data)
    if magic != MAGIC:
        raise BadSweep("what arrived on the sensor socket is not a cloud message")
    if version != VERSION:
        raise BadSweep(f"the sender speaks version {version} of the socket format, not {VERSION}")
    if kind not in ELEMENTS or flags & ~(UNHEALTHY | OTHER_CLOCK):
        raise BadSweep(f"unknown kind {kind} or flags {flags:#x} on the sensor socket")
    if height == 0 or max(width, 1) * height > MAX_ELEMENTS:
        raise BadSweep(f"a message of {width} × {height} elements: at least one row and at most {MAX_ELEMENTS} fit")
    return Header(kind, flags, width, height, time, optics)


def read_elements(header: Header, message: bytes | bytearray) -> Array:
    body = memoryview(message)[: -CHECKSUM.size]
    if CHECKSUM.pack(zlib.crc32(body)) != message[-CHECKSUM.size :]:
        raise BadSweep("a message on the sensor socket fails its checksum")
    return np.frombuffer(body[HEADER.size :], ELEMENTS[header.kind])


def decode(header: Header, elements: Array, time: float) -> Cloud:
    if header.flags & UNHEALTHY:
        raise BadSweep("the sender says that its sensor is unhealthy")
    if header.kind in (DEPTH_MM, DEPTH_M):
        return depth_cloud(elements.reshape(header.height, header.width), Intrinsics(*header.optics), time)
    view = View(*header.optics[:3])
    if any(view) and not (0 < view.width <= 360 and 0 < view.height <= 180.001 - 2 * abs(view.elevation)):
        raise BadSweep(f"{view} is not a possible view")
    ages = elements[:, 3] if header.kind == TIMED_POINTS else None
    return cloud_of(np.ascontiguousarray(elements.T[:3]), ages, time, view if any(view) else None)
