"""What a vehicle has been told to do in flight."""

import math
from enum import IntEnum
from typing import NamedTuple

from quadtool_bridge.autonomy.itinerary import Leg, landing_under
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.schema import Triple


class Task(IntEnum):
    ERRAND = 0  # what it was launched with
    GOTO = 1
    HOLD = 2
    HOME = 3  # to the goal, and then straight down
    LAND = 4  # once it has stopped


class Directive(NamedTuple):
    task: Task = Task.ERRAND
    goal: Triple = (0.0, 0.0, 0.0)  # m, NED
    heading: float = math.nan  # rad, at the goal; NaN for any
    speed: float = 0.0  # m/s at most; 0 for no limit

    @classmethod
    def of(cls, row: Array) -> "Directive":
        task, north, east, down, heading, speed = row.tolist()
        return cls(Task(int(task)), (north, east, down), heading, speed)

    @classmethod
    def home(cls, start: Array, position: Array) -> "Directive":
        """No higher than it set off, nor than it is: the way down from there is not looked at."""
        return cls(Task.HOME, (float(start[0]), float(start[1]), float(max(start[2], position[2]))))

    def row(self) -> tuple[float, ...]:
        return self.task, *self.goal, self.heading, self.speed

    def legs(self, radius: float) -> tuple[Leg, ...]:
        leg = Leg(item=0, goal=self.goal, speed=self.speed or None)
        return (leg,) if self.task == Task.GOTO else (leg, landing_under(leg, radius))
