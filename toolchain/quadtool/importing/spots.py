"""A start and a goal for a site, which has none."""

import math
from collections.abc import Callable

import numpy as np
from scipy import ndimage

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import FINEST_VOXEL, OccupancyMap

HEIGHTS = 1.1, 0.6  # m under the vehicle; the second is for low ceilings
ROOM = 0.2  # m around it
ROUGH = 0.4  # m; what is lower is ground that can be taken off from
REACH = 20.0  # m north, south, east and west of the origin for a start, and of that for a goal
SHORTEST = 2.0  # m to a goal that is worth flying to

Mapper = Callable[[Array, Array], OccupancyMap]  # of what lies between a low and a high corner


def free_start(mapped: Mapper, bounds: Array, radius: float) -> Array | None:
    """Over the origin, or else the nearest place, with room all the way up from the ground."""
    for reach in REACH, math.inf:
        spots = []
        for height in (round(radius + under, 1) for under in HEIGHTS):
            places, gaps = _gaps(mapped, bounds[:, :2].clip(-reach, reach), ROUGH, height + radius + ROOM)
            distances = np.hypot(*places)
            places[:, distances == distances.min()] = 0
            roomy = gaps >= radius + ROOM
            spots += [(*places[:, roomy][:, distances[roomy].argmin()], -height)] if roomy.any() else []
        if spots:
            return np.array(min(spots, key=lambda spot: math.hypot(*spot[:2]) // 1))
    return None


def far_goal(mapped: Mapper, bounds: Array, start: Array, radius: float) -> Array | None:
    """The farthest place nearby that level flight reaches; if that reaches nowhere, the farthest that has room."""
    height, around = max(-start[2], radius + HEIGHTS[-1]), np.round(start[:2])
    window = np.clip(bounds[:, :2], around - REACH, around + REACH)
    places, gaps = _gaps(mapped, window, height - radius - ROOM, height + radius + ROOM)
    distances = np.hypot(places[0] - start[0], places[1] - start[1])
    parts = ndimage.label(gaps >= radius)[0]
    roomy = gaps >= radius + 2 * ROOM
    for chosen in roomy & (parts == parts.flat[distances.argmin()]), roomy:
        if distances[chosen].max(initial=0) >= SHORTEST:
            return np.array([*places[:, chosen][:, distances[chosen].argmax()], -height])
    return None


def _gaps(mapped: Mapper, window: Array, bottom: float, top: float) -> tuple[Array, Array]:
    """A grid of places, (2, north, east), and at least how far each is from all that lies between two heights."""
    depth = FINEST_VOXEL * math.ceil((top - bottom) / FINEST_VOXEL - 1e-6)
    known = mapped(np.array([*window[0], -bottom - depth]), np.array([*window[1], -bottom]))
    clear = ~known.occupied[:, :, : math.ceil(depth / known.voxel - 1e-6)].any(axis=2)
    gaps = known.voxel * (ndimage.distance_transform_edt(np.pad(clear, 1))[1:-1, 1:-1] - math.sqrt(2))
    return np.round(known.low[:2, None, None] + known.voxel * (np.indices(clear.shape) + 0.5), 3), gaps
