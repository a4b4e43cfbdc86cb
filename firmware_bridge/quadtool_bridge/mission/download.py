"""The mission and the fence that a ground station has uploaded to PX4."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from quadtool_bridge.autonomy.itinerary import Zone
from quadtool_bridge.errors import InputError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.conversation import ANSWER_TIMEOUT, insist
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.mission.mission import Item, Mission, Place, mission_of

NAME = "PX4's mission"
POLYGONS = mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_INCLUSION, mavlink.MAV_CMD_NAV_FENCE_POLYGON_VERTEX_EXCLUSION
CIRCLES = mavlink.MAV_CMD_NAV_FENCE_CIRCLE_INCLUSION, mavlink.MAV_CMD_NAV_FENCE_CIRCLE_EXCLUSION
UNSET = 2**31 - 1  # a latitude or longitude; PX4 may also make the lowest integer of a NaN


def download_mission(autopilot: Autopilot) -> tuple[Mission, str]:
    """And its mark, which is taken first, so that an upload in between shows as a change."""
    insist(autopilot.wait, lambda: autopilot.mission_mark, 3)
    mark = autopilot.mission_mark
    items, fence = (
        _list(autopilot, kind) for kind in (mavlink.MAV_MISSION_TYPE_MISSION, mavlink.MAV_MISSION_TYPE_FENCE)
    )
    if not items:
        raise InputError("PX4 holds no mission: upload one from the ground station")
    try:
        return mission_of(NAME, None, map(_item, items), _zones(fence)), mark
    except ValueError as error:
        raise InputError(f"{NAME}: {error}") from None


def _list(autopilot: Autopilot, kind: int) -> list[Any]:
    mav, address = autopilot.transport.mav, autopilot.address

    def answer(name: str, request: Any, number: int | None = None) -> Any:
        def has_come() -> bool:
            m = autopilot.newest.get(name)
            return bool(
                m and (m.target_system, m.mission_type, getattr(m, "seq", None)) == (mav.srcSystem, kind, number)
            )

        autopilot.newest.pop(name, None)
        if not insist(autopilot.wait, has_come, ANSWER_TIMEOUT, request):
            raise InputError("PX4 does not send its mission: is a ground station in the middle of a transfer?")
        return autopilot.newest[name]

    count = answer("MISSION_COUNT", partial(mav.mission_request_list_send, *address, kind)).count
    items = [
        answer("MISSION_ITEM_INT", partial(mav.mission_request_int_send, *address, n, kind), n) for n in range(count)
    ]
    mav.mission_ack_send(*address, mavlink.MAV_MISSION_ACCEPTED, kind)
    return items


def _place(m: Any) -> Place:
    return (math.nan, math.nan) if max(abs(m.x), abs(m.y)) >= UNSET else (m.x / 1e7, m.y / 1e7)


def _item(m: Any) -> Item:
    """A ground station counts from 1."""
    parameters = m.param1, m.param2, m.param3, m.param4, *_place(m), m.z
    return Item(m.seq + 1, m.command, m.frame, parameters, bool(m.autocontinue))


def _zones(items: list[Any]) -> Iterator[Zone]:
    """Each corner of a polygon says how many it has."""
    at = 0
    while at < len(items):
        first = items[at]
        count = round(first.param1) if first.command in POLYGONS and math.isfinite(first.param1) else 1
        corners, at = items[at : at + count], at + count
        if first.command == mavlink.MAV_CMD_NAV_FENCE_RETURN_POINT:
            continue
        is_whole = len(corners) == count >= 3 and all(m.command == first.command for m in corners)
        if not (is_whole or (first.command in CIRCLES and 0 < first.param1 < math.inf)):
            raise ValueError(f"item {first.seq + 1} of the fence begins neither a whole polygon nor a circle")
        yield Zone(
            kind="inclusion" if first.command in (POLYGONS[0], CIRCLES[0]) else "exclusion",
            corners=tuple(map(_place, corners)),
            radius=0.0 if is_whole else first.param1,
        )
