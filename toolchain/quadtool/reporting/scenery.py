"""What stands around a replayed flight."""

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured

from quadtool.reporting.model import COLLISION, PLACES, SHAPES, Event, Mark, Scenery, Table
from quadtool.reporting.thinning import evenly, one_per_voxel
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.route import Errand
from quadtool_sim.world.world import World, distances

MOST_SHAPES, MOST_POINTS = 3000, 30_000  # that a page can draw as it plays
PROBES = 60  # places on the path from which the nearest shapes are sought


def marks_of(errand: Errand, has_goal: bool = True) -> list[Mark]:
    """Of the legs of one item, only the last is named."""
    legs = errand.itinerary.legs
    ends = {leg.item: leg for leg in legs}
    goals = [Mark(name=str(leg.item) * (ends[leg.item] is leg), place=leg.goal) for leg in legs]
    goals = goals or [Mark(name="goal", place=errand.goal.tolist())] * has_goal
    return [Mark(name="start", place=errand.start.tolist()), *goals]


def true_scenery(world: World, marks: list[Mark], track: Array, verdict: Event) -> Scenery:
    """The track's rows begin with a time and a position."""
    shapes, moment = world.shapes, track[abs(track[:, 0] - verdict.time).argmin()]
    if len(shapes) > MOST_SHAPES:
        gaps = _gaps(shapes, moment)
        for row in track[evenly(len(track), PROBES)]:
            gaps = np.fmin(gaps, _gaps(shapes, row))
        shapes = shapes[gaps.argpartition(MOST_SHAPES)[:MOST_SHAPES]]
    gaps = _gaps(shapes, moment)
    struck = verdict.text.startswith(COLLISION) and gaps.min(initial=np.inf) < -moment[3]
    return Scenery(
        low=world.low.tolist(),
        high=world.high.tolist(),
        marks=marks,
        zones=world.itinerary.zones,
        shapes=Table.of(SHAPES, structured_to_unstructured(shapes, np.float32)),
        left_out=len(world.shapes) - len(shapes),
        struck=int(gaps.argmin()) if struck else None,
    )


def _gaps(shapes: Array, row: Array) -> Array:
    return distances(shapes, row[1:4].astype(np.float32), max(float(row[0]), 0.0))


def sensed_scenery(briefing: Briefing, marks: list[Mark], seen: Array) -> Scenery:
    """With no true world, there is the prior map and all that the sensor saw."""
    known, errand = briefing.known, briefing.errand
    mapped = known.centre(np.argwhere(known.occupied))
    return Scenery(
        low=errand.low.tolist(),
        high=errand.high.tolist(),
        marks=marks,
        zones=errand.itinerary.zones,
        mapped=Table.of(PLACES, one_per_voxel(mapped, MOST_POINTS, known.voxel)),
        seen=Table.of(PLACES, one_per_voxel(seen, MOST_POINTS)),
    )
