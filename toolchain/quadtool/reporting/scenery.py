"""What stands around a replayed flight."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from quadtool.reporting.model import PLACES, SHAPES, Mark, Scenery, Table
from quadtool.reporting.thinning import evenly, one_per_voxel
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.route import Errand
from quadtool_sim.world.world import World, distances

MOST_SHAPES, MOST_POINTS = 3000, 30_000  # that a page can draw as it plays
PROBES = 60  # places on the path from which the nearest shapes are sought


def marks_of(errand: Errand, has_goal: bool = True) -> list[Mark]:
    places = {"start": errand.start} | ({"goal": errand.goal} if has_goal else {})
    return [Mark(name=name, place=place.tolist()) for name, place in places.items()]


def true_scenery(world: World, marks: list[Mark], track: Array) -> Scenery:
    """The track's rows begin with a time and a position."""
    shapes = world.shapes
    if len(shapes) > MOST_SHAPES:
        gaps = np.full(len(shapes), np.inf)
        for row in track[evenly(len(track), PROBES)]:
            gaps = np.fmin(gaps, distances(shapes, row[1:4].astype(np.float32), max(float(row[0]), 0.0)))
        shapes = shapes[gaps.argpartition(MOST_SHAPES)[:MOST_SHAPES]]
    return Scenery(
        low=world.low.tolist(),
        high=world.high.tolist(),
        marks=marks,
        shapes=Table.of(SHAPES, structured_to_unstructured(shapes, np.float32)),
        left_out=len(world.shapes) - len(shapes),
    )


def sensed_scenery(briefing: Briefing, marks: list[Mark], seen: Array) -> Scenery:
    """With no true world, there is the prior map and all that the sensor saw."""
    known, errand = briefing.known, briefing.errand
    mapped = known.centre(np.argwhere(known.occupied))
    return Scenery(
        low=errand.low.tolist(),
        high=errand.high.tolist(),
        marks=marks,
        mapped=Table.of(PLACES, one_per_voxel(mapped, MOST_POINTS, known.voxel)),
        seen=Table.of(PLACES, one_per_voxel(seen, MOST_POINTS)),
    )
