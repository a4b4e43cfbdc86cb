"""How far a vehicle has come through its legs."""

import math

from quadtool_bridge.autonomy.itinerary import Leg
from quadtool_bridge.autonomy.lanes import Block

AT_WAYPOINT = 0.2  # m, by the estimate
LONGEST_CLOSING = 2.0  # s; in gusts, or where the shield keeps it off, it comes no closer than `arrived`
LONGEST_BLOCK = 5.0  # s for which a descent may make no headway


class Tour:
    def __init__(self, legs: tuple[Leg, ...], done: int) -> None:
        self.legs, self.done = legs, done
        self._near = self._there = math.inf  # since when
        self._lowest, self._sank = -math.inf, 0.0

    @property
    def descends(self) -> bool:
        return self.done >= len(self.legs) - 1 > 0 and self.legs[-1].lands

    def aim_down(self, flight: Block) -> None:
        """Overrule the planner: it would shy at the ground, or seek a way under it. The shield still acts."""
        way = self.legs[-1].goal - flight["position"]
        flight["aim"], flight["approaching"] = (way[0], way[1], min(way[2], 1)), True

    def is_blocked(self, flight: Block, time: float) -> bool:
        if flight["position"][2] > self._lowest + 0.2 or flight["arrived"]:
            self._lowest, self._sank = float(flight["position"][2]), time
        return time - self._sank > LONGEST_BLOCK

    def advance(self, flight: Block, time: float) -> bool:
        """Whether there is a new leg to set off on."""
        if self.done >= len(self.legs):
            return False
        leg, self._near = self.legs[self.done], min(self._near, time) if flight["arrived"] else math.inf
        close = math.dist(flight["position"], leg.goal) < AT_WAYPOINT
        if flight["arrived"] and (close or time - self._near > LONGEST_CLOSING):
            self._there = min(self._there, time)
        if time - self._there < leg.hold:
            return False
        self.done, self._near, self._there = self.done + 1, math.inf, math.inf
        return self.done < len(self.legs)
