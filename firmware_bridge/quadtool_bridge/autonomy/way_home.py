"""How long the way home would take, by the map so far."""

import math

import numpy as np

from quadtool_bridge.autonomy.astar import path_to, search
from quadtool_bridge.autonomy.guide import Guide
from quadtool_bridge.autonomy.lanes import Array, Block
from quadtool_bridge.autonomy.occupancy import UNKNOWN

SEEN, UNSEEN = 1.5, 3.5  # times as long as at top speed, for a part of the route that has been seen, and for the rest
TURNING_BACK, LANDING = 6.0, 6.0  # s; the second is beside the descent
SINKING = 0.7  # m/s


def seconds_home(guide: Guide, rig: Block, speed: float, position: Array, home: Array) -> float | None:
    """Until it is on the ground. None if the map leaves no route."""
    chart = guide.chart
    first, last = chart.open_cell_near(position), chart.open_cell_near(home)
    if first is None or last is None:
        return None
    spent, came_by = search(chart.room, chart.costs, first, last, math.inf)
    cells = path_to(spent, came_by, last)
    if not len(cells):
        return None
    places = np.vstack([position, chart.centre(cells[1:-1]), home])
    seen = guide.map.cells[tuple(guide.map.index(places[1:]).T)] != UNKNOWN
    length = np.linalg.norm(np.diff(places, axis=0), axis=1) @ np.where(seen, SEEN, UNSEEN)
    switchbacks = SEEN * max(home[2] - position[2], 0) / max(rig["descent"], 0.05)
    return float(max(length, switchbacks) / speed + TURNING_BACK + LANDING - home[2] / SINKING)
