"""The verdict on a flown trajectory."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.autonomy.itinerary import Leg
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.zones import trespasses
from quadtool_sim.world.shapes import KIND_NAMES
from quadtool_sim.world.world import World, distances

STILL_TIME, STILL_DISTANCE = 8.0, 2.0  # a vehicle is stuck if, for so many s, it stays within so many m


@dataclass(frozen=True)
class Score:
    outcome: str  # success, collision, out of bounds or did not arrive
    time: float  # s until that was settled
    length: float  # m flown by then
    clearance: float  # m; the least by then
    cause: str | None  # of a failure


def score(world: World, times: Array, positions: Array, clearances: Array, believed: Array | None = None) -> Score:
    """Whichever comes first decides: contact, leaving the bounds or a fence, the time limit or the goal.

    Given the positions that the vehicle `believed` in, arrival is judged by those.
    """
    visits = visits_of(world, positions if believed is None else believed)
    outside = ((positions < world.low) | (positions > world.high)).any(axis=1)
    events = {
        "collision": ~(clearances > 0),
        "out of bounds": outside | (trespasses(world.itinerary.edges(), positions) > 0),
        "did not arrive": times > world.time_limit,
        "success": np.arange(len(times)) >= visits[-1],
    }
    firsts = {name: int(happened.argmax()) for name, happened in events.items() if happened.any()}
    outcome = min(firsts, key=firsts.__getitem__, default="did not arrive")
    end = firsts.get(outcome, len(times) - 1) + 1
    length = np.linalg.norm(np.diff(positions[:end], axis=0), axis=1).sum()
    time, cause = float(times[end - 1]), _cause(world, outcome, times[:end], positions[:end])
    return Score(outcome, time, float(length), float(clearances[:end].min()), cause)


def round_trip(world: World, radius: float) -> World:
    """To the goal, and back to where the autopilot takes over the landing."""
    legs = world.itinerary.legs or (Leg(item=1, goal=world.goal.tolist()),)
    landing = Directive.home(world.start, world.goal).legs(radius)[-1]
    itinerary = world.itinerary.model_copy(update={"legs": (*legs, landing)})
    return replace(world, goal=np.array(landing.goal), itinerary=itinerary)


def visits_of(world: World, positions: Array) -> list[int]:
    """The row at which each waypoint in turn, or else the goal, was reached; for one that was not, the row count."""
    rows, row = [], 0
    for goal in world.itinerary.goals if world.itinerary.legs else [world.goal]:
        while row < len(positions):  # a stretch at a time, or a long mission would search its whole flight for each
            near = np.linalg.norm(positions[row : row + 4096] - goal, axis=1) <= GOAL_RADIUS
            row += int(np.append(near, True).argmax())
            if near.any():
                break
        rows.append(row)
    return rows


def _cause(world: World, outcome: str, times: Array, positions: Array) -> str | None:
    if outcome == "collision":
        gaps = distances(world.shapes, positions[-1].astype(np.float32), float(times[-1]))
        if not gaps.min(initial=np.inf) < -positions[-1, 2]:
            return "hit the ground"
        shape = world.shapes[gaps.argmin()]
        state = "a moving" if shape["pace"] else "a mapped" if shape["mapped"] else "an unmapped"
        return f"hit {state} {KIND_NAMES[shape['kind']]}"
    if outcome == "did not arrive":
        moved = np.ptp(positions[times > times[-1] - STILL_TIME], axis=0).max()
        return "ran out of time on the way" if moved > STILL_DISTANCE else "was stuck when time ran out"
    if outcome == "out of bounds":
        return "crossed a fence" if trespasses(world.itinerary.edges(), positions[-1:])[0] > 0 else "left the bounds"
    return None


def settling_time(times: Array, errors: Array) -> float | None:
    """When the errors, (time, ..., 3), come within 10 cm for good; None if they never do."""
    outside = ~(np.linalg.norm(errors, axis=-1) <= 0.1).reshape(len(times), -1).all(axis=1)
    return None if outside[-1] else float(times[np.flatnonzero(outside).max(initial=-1) + 1])


def write_trajectory(folder: Path, world: World, times: Array, positions: Array) -> None:
    rows = np.column_stack([times, positions])
    np.savetxt(folder / f"{world.name}.csv", rows, "%.4f", ",", header="t,x,y,z", comments="")
