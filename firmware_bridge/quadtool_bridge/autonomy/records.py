"""All that goes into and comes out of a control tick, and a planner step. The log holds them, so replay is exact."""

from functools import cache
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import NDArray

_STATE = {"position": 3, "velocity": 3, "attitude": 4, "body_rates": 3}  # in the world frame


class Record:
    """A row of float32 `values`, with a view of each field as an attribute. It begins with the `state`."""

    FIELDS: ClassVar[dict[str, int]]

    def __init__(self) -> None:
        self.values = np.zeros(self.width(), np.float32)
        self.state = self.values[:13]
        vars(self).update({name: self.values[span] for name, span in self.columns().items()})

    @classmethod
    @cache
    def columns(cls) -> dict[str, slice]:
        spans = pairwise(accumulate(cls.FIELDS.values(), initial=0))
        return {name: slice(*span) for name, span in zip(cls.FIELDS, spans, strict=True)}

    @classmethod
    def width(cls) -> int:
        return sum(cls.FIELDS.values())

    def load(self, values: NDArray[Any]) -> None:
        self.values[:] = values[: len(self.values)]

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> NDArray[Any]: ...


class Tick(Record):
    FIELDS: ClassVar = _STATE | {
        "age": 1,  # s; of the state
        "shift": 4,  # the sum of the estimator's resets: north, east, down and heading
        "engagement": 1,  # counts the times that control was taken
        "hover_throttle": 1,  # at the last of those
        "lean": 2,  # north and east parts of the thrust's direction in that hover
        "supervisor": 1,
        "phase": 1,
        "episode": 1,  # counts the times that the navigator was started afresh
        "step": 1,  # the number of the step whose plan is in force, or 0
        "directives": 1,  # counts them
        "directive": 6,  # the one in force: task, goal, heading and speed
        "home": 3,  # over the take-off point
        "charge": 1,  # of the battery, from 0 to 1
        "plan": 8,
        "stopping": 1,  # whether the target is to come to rest, wherever that is
        "target": 10,  # position, velocity, acceleration and heading
        "command": 4,  # body rates and throttle
        "push": 2,  # the level acceleration that PX4's position controller is to be sent
        "logged": 1,  # not while the vehicle waits disarmed, which would only fill the disk
        "work": 1,  # µs from reading the state to sending
        "missed": 1,  # deadlines, since the tick before
    }


class Step(Record):
    FIELDS: ClassVar = _STATE | {
        "lag": 1,  # s from the state to the scan
        "shift": 4,
        "episode": 1,
        "directives": 1,
        "directive": 6,
        "number": 1,
        "plan": 8,
        "ending": 1,  # why there is nowhere left to fly
        "cause": 1,  # why the shield changed the plan
        "wanted": 3,  # and from what velocity
        "legs_done": 1,  # of a mission
        "goal": 3,  # of the leg
        "descending": 1,  # whether that is a landing
        "reached": 1,  # whether the last leg is done
    }
