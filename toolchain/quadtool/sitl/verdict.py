"""Judging a flight by the simulator's truth."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.itinerary import LANDING_HEIGHT
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.world.index import build_index, clearances
from quadtool_sim.world.score import score, visits_of
from quadtool_sim.world.world import World


def judged(
    world: World, times: Array, positions: Array, radius: float, flown: dict[str, Any], by_truth: bool, lands: bool
) -> dict[str, Any]:
    """Contact is always judged by the truth, and arrival if `by_truth`. If it `lands`, the ground is no obstacle."""
    touching = positions.astype(F)
    touching[:, 2] = np.minimum(touching[:, 2], -radius - 0.05 if lands else np.inf)
    room = clearances(build_index([world]), np.zeros(len(times), np.int64), touching, times.astype(F), F(radius))
    scored = replace(world, time_limit=math.inf) if "fault" in flown else world
    if lands and not np.isfinite(world.goal).all():  # with no goal to end it, the scoring runs on to the touchdown
        scored = replace(scored, high=np.add(world.high, [0, 0, 1]))
    result = score(scored, times, positions, room)
    outcome = result.outcome if room.min() > 0 else "collision"  # also while stopping at the goal
    if outcome == "success" or (outcome == "did not arrive" and not by_truth):
        outcome = flown["outcome"]
    if lands and outcome != "collision":  # a touchdown is no close call
        room = room[: np.flatnonzero(positions[:, 2] < -radius - LANDING_HEIGHT).max(initial=0) + 1]
    visits = zip(world.itinerary.legs, visits_of(world, positions), strict=False)
    reached = [{"item": leg.item, "time": float(times[row])} for leg, row in visits if row < len(times) and leg.item]
    return ({"reached": reached} if world.itinerary.legs else {}) | {
        "outcome": outcome,
        "time": result.time,
        "length": result.length,
        "clearance": float(room.min()),
        "cause": flown["cause"] or (result.cause if outcome == result.outcome else None),
    }
