"""The stand-in's side of MAVLink's mission protocol. It keeps a mission and a fence, and flies neither."""

import struct
import zlib
from collections import defaultdict
from typing import Any

from quadtool_bridge.link.frames import unsigned_frame
from quadtool_bridge.link.mavlink import mavlink

ITEM_FIELDS = mavlink.MAVLink_mission_item_int_message.fieldnames[2:]  # after its target


class MissionStore:
    def __init__(self, mav: Any) -> None:
        self._mav, self._awaited = mav, 0
        self._lists: dict[int, list[list[float]]] = defaultdict(list)

    def obey(self, kind: str, m: Any) -> None:
        mav, sender, items = self._mav, (m.get_srcSystem(), m.get_srcComponent()), self._lists[m.mission_type]
        if kind == "MISSION_REQUEST_LIST":
            mav.mission_count_send(*sender, len(items), m.mission_type)
        elif kind == "MISSION_REQUEST_INT" and m.seq < len(items):
            mav.mission_item_int_send(*sender, *items[m.seq])
        elif kind in ("MISSION_COUNT", "MISSION_ITEM_INT"):
            if kind == "MISSION_COUNT":
                self._awaited, items[:] = m.count, []
            elif m.seq == len(items):
                items.append([getattr(m, name) for name in ITEM_FIELDS])
            if len(items) < self._awaited:
                mav.mission_request_int_send(*sender, len(items), m.mission_type)
            else:
                mav.mission_ack_send(*sender, mavlink.MAV_MISSION_ACCEPTED, m.mission_type)

    def send_current(self, _: int) -> None:
        """With the checksums of the mission and the fence, for which pymavlink has no fields."""
        payload = struct.pack("<6x2I", *(zlib.crc32(repr(self._lists[kind]).encode()) for kind in (0, 1)))
        self._mav.file.write(unsigned_frame(self._mav, mavlink.MAVLink_mission_current_message, payload))
