"""Passing over or under movers. That is safe even if one turns round, which passing just behind it is not."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, vector, write
from quadtool_bridge.autonomy.opening import within_fence
from quadtool_bridge.autonomy.scene import BOTTOM, EAST, NORTH, TOP, V_EAST, V_NORTH, gap_to_mover, gap_to_points
from quadtool_bridge.autonomy.vectors import ONE, ORIGIN, TINY, ZERO, F, Real, Vec, clip, least, most, norm, scale
from quadtool_bridge.jit import inline, kernel

SLOPES = np.array([0, -0.08, 0.08, -0.16, 0.16, -0.25, 0.25, -0.36, 0.36], np.float32)  # added to the aim's
MOMENTS, INTERVAL = 9, F(0.25)  # that are looked at, and the s between them
CLIMB_LAG = F(0.3)  # s
TALLEST = F(2.6)  # m; there is no way over or under a taller mover
COMFORT, BERTH = F(0.5), F(0.4)  # m beyond the vehicle's radius: from a mover's lane, and from surfaces
SLOPE_COST = F(3)


@inline
def _exposure(radius: Real, movers: Array, place: Vec, time: Real) -> Real:
    """To all the places where each mover may be by then, whichever way along its line it goes."""
    total = ZERO
    for k in range(len(movers)):
        north, east = movers[k, V_NORTH], movers[k, V_EAST]
        along = (place[0] - movers[k, NORTH]) * north + (place[1] - movers[k, EAST]) * east
        when = clip(along / (north * north + east * east + TINY), -time, time)
        gap = gap_to_mover(movers, k, place, place, when, when)[0] - radius
        total += clip(ONE - gap / COMFORT, ZERO, F(2)) * F(movers[k, BOTTOM] - movers[k, TOP] < TALLEST)
    return total


@kernel
def choose_level(rig: Block, progress: Block, points: Array, movers: Array) -> None:
    """Tilt the aim and the beacon, as little as will keep the way out of the movers' lanes."""
    aim, beacon, velocity = vector(progress.aim), vector(progress.beacon), vector(progress.velocity)
    run = math.hypot(aim[0], aim[1])
    if not len(movers) or run < F(2) or progress.remaining < F(5):
        return
    speed, lowest, best = most(norm(velocity), F(0.7) * rig.speed), F(1e9), ZERO
    for change in SLOPES:
        slope = aim[2] / run + change
        tilted = aim[0], aim[1], slope * run
        in_view = -rig.climb < slope < rig.descent and within_fence(progress, tilted)[2] == tilted[2]
        if change and not (in_view and gap_to_points(points, ORIGIN, tilted) > rig.radius + BERTH):
            continue
        cost = SLOPE_COST * abs(change)
        for moment in range(1, MOMENTS + 1):
            time = F(moment) * INTERVAL
            north, east, down = scale(tilted, speed * time / run)
            lagged = (velocity[2] - slope * speed) * least(time, CLIMB_LAG)
            cost += _exposure(rig.radius, movers, (north, east, down + lagged), time)
        if cost < lowest:
            lowest, best = cost, change
    write(progress.aim, 0, (aim[0], aim[1], aim[2] + best * run))
    progress.beacon[2] += best * math.hypot(beacon[0], beacon[1])
