"""A mission in the world frame: legs to fly one after another, and the zones that bind them."""

import math
from typing import Literal

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.schema import Schema, Triple

MAX_EDGES = 2000
LANDING_HEIGHT = 0.7  # m under the vehicle's sphere, from which the autopilot lands
ZONE, SIGN, RADIUS, FROM, TO = 0, 1, 2, 3, 5  # the columns of a table of edges; the last two are north and east
EDGE_WIDTH = 7


class Leg(Schema):
    item: int  # as the ground station numbers it
    goal: Triple  # m, NED
    speed: float | None = None  # m/s, at most
    hold: float = 0.0  # s at the goal
    lands: bool = False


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

    def edges(self) -> Array:
        rows = [
            (k, 1 if zone.kind == "inclusion" else -1, zone.radius, *zone.corners[n - 1], *corner)
            for k, zone in enumerate(self.zones)
            for n, corner in enumerate(zone.corners)
        ]
        return np.array(rows, np.float32).reshape(-1, EDGE_WIDTH)

    def duration(self, start: Array, speed: float) -> float:
        """In s, for straight legs at no more than that speed."""
        places = [start, *self.goals]
        return sum(
            math.dist(place, leg.goal) / min(leg.speed or speed, speed) + leg.hold
            for place, leg in zip(places, self.legs, strict=False)
        )
