"""MAVLink 2 frames as bytes. For the two messages of every tick, pymavlink's objects would cost a third of its work."""

import re
import struct
from typing import Any

from quadtool_bridge.link.mavlink import mavlink

V2 = mavlink.PROTOCOL_MARKER_V2
HEADER = struct.Struct("<BBxxBBBHx")  # marker, length, sequence, system, component, and the message's number
_MARKER = re.compile(b"[\xfd\xfe]")


class Splitter:
    def __init__(self) -> None:
        self._rest = b""

    def frames(self, data: bytes) -> list[bytes]:
        """Those that are now whole. Their checksums are not looked at."""
        data, frames, at = self._rest + data, list[bytes](), 0
        while at < len(data) and (marker := _MARKER.search(data, at)):
            at = marker.start()
            if len(data) < at + 8 or len(data) < (end := at + _length(data, at)):
                self._rest = data[at:]
                return frames
            frames.append(data[at:end])
            at = end
        self._rest = b""
        return frames


def _length(data: bytes, at: int) -> int:
    signature = mavlink.MAVLINK_SIGNATURE_BLOCK_LEN * (data[at + 2] & mavlink.MAVLINK_IFLAG_SIGNED)
    return data[at + 1] + (12 + signature if data[at] == V2 else 8)


def number_of(frame: bytes) -> int:
    return frame[7] | frame[8] << 8 | frame[9] << 16 if frame[0] == V2 else frame[5]


def payload_of(frame: bytes, kind: Any) -> bytes | None:
    """With the zeros at its end put back; None if the checksum fails."""
    end = HEADER.size + frame[1]
    if frame[0] != V2 or frame[end : end + 2] != _checksum(frame[:end], kind):
        return None
    return frame[HEADER.size : end].ljust(kind.unpacker.size, b"\0")


def unsigned_frame(mav: Any, kind: Any, payload: bytes) -> bytes:
    start = HEADER.pack(V2, len(payload), mav.seq, mav.srcSystem, mav.srcComponent, kind.id) + payload
    mav.seq = (mav.seq + 1) % 256
    return start + _checksum(start, kind)


def _checksum(start: bytes, kind: Any) -> bytes:
    return mavlink.x25crc(start[1:] + bytes([kind.crc_extra])).crc.to_bytes(2, "little")
