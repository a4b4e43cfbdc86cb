"""A mission in the world frame: legs to fly one after another, and the zones that bind them."""

from typing import Literal

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.schema import Schema, Triple

MAX_EDGES = 500  # most PX4 boards store 64
LANDING_HEIGHT = 0.7  # m under the vehicle's sphere, from which the autopilot lands
LANDING_SPEED = 2.0  # m/s, which is 0.9 m/s straight down: the ground may be higher than at the take-off
ZONE, SIGN, RADIUS, FROM, TO = 0, 1, 2, 3, 5  # the columns of a table of edges; the last two are north and east
EDGE_WIDTH = 7


class Leg(Schema):
    item: int  # as the ground station numbers it
    goal: Triple  # m, NED
    speed: float | None = None  # m/s, at most
    hold: float = 0.0  # s at the goal
    lands: bool = False

    def speed_within(self, top: float) -> float:
        return min(self.speed or top, top, LANDING_SPEED if self.lands else top)


def landing_under(leg: Leg, radius: float) -> Leg:
    """The descent from a leg's goal to where the autopilot takes over."""
    north, east, down = leg.goal
    return leg.model_copy(update={"goal": (north, east, max(down, -radius - LANDING_HEIGHT)), "lands": True})


class Zone(Schema):
    """An upright prism of any height. A circle is one corner and a radius."""

    kind: Literal["inclusion", "exclusion"]
    corners: tuple[tuple[float, float], ...]
    radius: float = 0.0  # m


class Itinerary(Schema):
    legs: tuple[Leg, ...] = ()
    zones: tuple[Zone, ...] = ()

    @property
    def goals(self) -> Array:
        return np.array([leg.goal for leg in self.legs]).reshape(-1, 3)

    @property
    def lands(self) -> bool:
        return bool(self.legs) and self.legs[-1].lands

    def resumed(self, done: int) -> int:
        """The legs that still count as done on a fresh start. A descent begins only from above its place."""
        return max(min(done, len(self.legs) - 1 - self.lands), 0)

    def edges(self) -> Array:
        rows = [
            (k, 1 if zone.kind == "inclusion" else -1, zone.radius, *zone.corners[n - 1], *corner)
            for k, zone in enumerate(self.zones)
            for n, corner in enumerate(zone.corners)
        ]
        return np.array(rows, np.float32).reshape(-1, EDGE_WIDTH)
