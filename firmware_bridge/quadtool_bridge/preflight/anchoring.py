"""Laying a saved map into this flight's world, and checking by a scan that it lies right."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import FREE, OccupancyMap
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.errors import InputError
from quadtool_bridge.mission.globe import offset_of
from quadtool_bridge.preflight.finding import Finding
from quadtool_bridge.preflight.floor import levelled
from quadtool_bridge.schema import Triple
from quadtool_bridge.sensors.odometry import Pose

FARTHEST = 10_000  # m between a map's origin and the take-off point
ABOVE_FLOOR = 0.5  # m; a floor fits wherever the map lies
LEAST_POINTS, MOST_AT_ODDS = 30, 0.35  # that the map has a word on; the share of those that may be in its free space


def anchored(
    known: OccupancyMap,
    take_off: Sequence[float] | None,
    external: bool,
    home: Triple | None,
    pose: Pose | None,
    path: Path,
) -> OccupancyMap:
    """With its zero at the take-off point. Unless the user says where that is, `home` or the odometry's `pose` does."""
    origin, by_hand = known.origin, "say with --take-off where in the map the vehicle stands"
    if origin and origin.frame is not None and not external:
        raise InputError(
            f"{path} was mapped by odometry, so it has no north or latitude: fly it with --position external"
        )
    if take_off:
        place = np.array(take_off)
    elif external and not (origin and origin.frame is not None):
        raise InputError(f"{path} was not mapped by odometry: line the odometry's axes up with its own, and {by_hand}")
    elif origin and pose:
        if origin.frame != pose.frame:
            raise InputError(f"{path} was mapped in the frame {origin.frame!r}, and the odometry is in {pose.frame!r}")
        place = np.subtract(pose.position, origin.place)
    elif origin and home:
        place = np.array([*offset_of(home, origin.place), 0])  # GPS altitudes differ by metres from day to day
        if not (distance := math.hypot(*place)) < FARTHEST:
            raise InputError(f"{path} is of another place: its origin is {distance / 1000:,.0f} km away")
    else:
        place = np.zeros(3)
    return replace(known, low=known.low - place)


def map_findings(points: Array, mount: Mount, state: Array, known: OccupancyMap) -> list[Finding]:
    """For points in the sensor's frame, and the state of the parked vehicle."""
    places = levelled(points, np.array(mount.attitude), state[6:10].astype(float)).T + state[:3]
    places = places[(places[:, 2] < -ABOVE_FLOOR) & ((known.low < places) & (places < known.high)).all(axis=1)]
    reach = max(known.voxel, math.hypot(*mount.position))
    steps = reach * np.array([*product((-1, 0, 1), repeat=3)])
    around = known.cells[tuple(known.index(places + steps[:, None]).transpose(2, 0, 1))]
    agree = (around > FREE).any(axis=0)
    disagree = ~agree & (around[len(steps) // 2] == FREE)
    if (judged := agree.sum() + disagree.sum()) < LEAST_POINTS or disagree.sum() <= MOST_AT_ODDS * judged:
        return []
    problem = (
        f"the map does not fit this place: it has free space at {disagree.sum() / judged:.0%} of the sensor's returns"
    )
    return [Finding(problem, "start the odometry where and as it started when the map was made, or leave out --map")]
