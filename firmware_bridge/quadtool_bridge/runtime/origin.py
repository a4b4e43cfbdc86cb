"""Where the world's frame lies in PX4's local one."""

import math
from collections.abc import Sequence
from typing import Any

from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.mavlink import mavlink
from quadtool_bridge.mission.globe import home_in, offset_of
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_bridge.runtime.orders import Orders

MOST_MOVED = 5.0  # m from where a mission was laid out and checked against the limits
MOVED = "the vehicle was moved after its mission or map was laid out: start `fly` again"


class Origin:
    """The take-off point has a fixed place in the world. With a mission, latitude and longitude have, instead."""

    def __init__(self, autopilot: Autopilot, orders: Orders, places: Mailbox) -> None:
        self._places, self._conduct = places, orders.conduct
        self._autopilot, self._anchor, start = autopilot, orders.conduct.anchor, orders.briefing.errand.start
        self._take_off_point = [*start[:2].tolist(), 0.0] if orders.conduct.from_start else [0.0] * 3
        self.offset = [0.0] * 3  # from PX4's frame to the world's
        self.take_off = self._take_off_point[0], self._take_off_point[1]  # north and east, in the world
        self.doubt: str | None = "PX4 has not said where it took off"
        self._known = self._has_flown = False

    def follow(self) -> None:
        autopilot = self._autopilot
        # Arming is reported only once a second, and the vehicle may have lifted off by then.
        parked = not autopilot.armed and autopilot.landed_state <= mavlink.MAV_LANDED_STATE_ON_GROUND
        self._has_flown |= autopilot.landed_state == mavlink.MAV_LANDED_STATE_IN_AIR
        if self._known and (self._has_flown or not parked):  # or the map would move with the landing place
            return
        home = autopilot.newest.get("HOME_POSITION")  # after a restart in the air, only PX4 knows it
        at_home = [home.x, home.y, home.z] if home else [math.nan] * 3
        point = autopilot.estimate.state[:3] if parked else at_home
        offset = [a - b for a, b in zip(self._take_off_point, point, strict=True)]
        if self._anchor:
            north, east = offset_of(home_in(home), self._anchor) if home else at_home[:2]
            offset[:2] = north - at_home[0], east - at_home[1]
        if in_odometry := self._conduct.odometry_anchor:
            point, offset = point if parked else [math.nan] * 3, [-value for value in in_odometry]
        if math.isfinite(sum(offset) + sum(point)):
            self.take_off = point[0] + offset[0], point[1] + offset[1]
            self._places.post(self._place(offset, home))
            moved = (self._anchor or in_odometry) and math.hypot(*self.take_off) > MOST_MOVED
            self.offset, self._known = offset, True
            self.doubt = MOVED if moved else None

    def _place(self, offset: list[float], home: Any) -> Sequence[float]:
        """Of the world's origin: in the odometry's frame, or on the globe."""
        if self._conduct.external:
            return [-value for value in offset]
        return (*(self._anchor or home_in(home)[:2]), home_in(home)[2]) if home else ()
