"""How much of a world's reachable free space a map knows to be free."""

import numpy as np
from scipy import ndimage

from quadtool_bridge.autonomy.occupancy import FREE, OccupancyMap
from quadtool_bridge.autonomy.vectors import F
from quadtool_sim.world.index import build_index, clearances
from quadtool_sim.world.world import World


def coverage(world: World, known: OccupancyMap, radius: float) -> float:
    """Reachable is every voxel that lies wholly clear of the still obstacles and that the vehicle could sweep."""
    centres = known.centre(np.indices(known.cells.shape, np.int32).reshape(3, -1).T).astype(np.float32)
    index, zeros = build_index([world.without_movers()]), np.zeros(len(centres), np.float32)
    room = clearances(index, zeros.astype(np.int64), centres, zeros, F(radius)).reshape(known.cells.shape)
    inside = ((centres >= world.low) & (centres <= world.high)).all(axis=1).reshape(room.shape)
    start = tuple(known.index(world.start))
    fits = inside & (room > 0)
    fits[start] = True
    parts = ndimage.label(fits)[0]
    swept = known.voxel * ndimage.distance_transform_edt(parts != parts[start]) <= radius + known.voxel / 2
    reachable = swept & inside & (room + radius > 0.51 * known.voxel)
    reachable[start] = True
    return float((known.cells[reachable] == FREE).mean())
