"""The point to head for: on the route, in plain sight, and no steeper than the sensor can look."""

import math

from quadtool_bridge.autonomy.lanes import Array, Block, quaternion, row, vector, write, write4
from quadtool_bridge.autonomy.route import LOOK_AHEAD, farther_on, rejoin
from quadtool_bridge.autonomy.scene import gap_to_points
from quadtool_bridge.autonomy.sight import is_free
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    ZERO,
    F,
    Real,
    Vec,
    add,
    add_scaled,
    clip,
    clip_norm,
    dot,
    least,
    level,
    most,
    norm,
    scale,
    sub,
    to_world,
    unit,
)
from quadtool_bridge.autonomy.zones import room_along
from quadtool_bridge.jit import inline, kernel

STRIDES, STRIDE = 7, F(0.75)  # points of the route that are tried, and the metres between them
STRAIGHT = F(1.08)  # a route's length over its chord
BERTH = F(0.15)  # m beyond the vehicle's radius
SWITCHBACK = F(2.0)  # m past a steep aim at which the vehicle turns back toward it
APPROACH = F(2.0)  # m from the goal within which the vehicle glides straight in, while the way is clear
ARRIVAL = F(0.4)  # m from the goal, by the estimate


@inline
def _too_steep(rig: Block, way: Vec) -> bool:
    run = math.hypot(way[0], way[1])
    return way[2] < -rig.climb * run - HALF or way[2] > rig.descent * run + F(0.25)


@inline
def _by_column(rig: Block, progress: Block, position: Vec) -> Vec:
    """The way across to the free column and then along it, if a steep last leg ends there; else `ORIGIN`."""
    goal, column = row(progress.corners, progress.corner_count - 1), progress.sight.column
    way = sub(goal, position)
    run, ends_there = math.hypot(way[0], way[1]), math.hypot(goal[0] - column[0], goal[1] - column[1]) < F(0.01)
    beside = run < LOOK_AHEAD and column[2] - F(0.3) < position[2] < column[3] + F(0.3)
    if not (ends_there and beside and progress.leg == progress.corner_count - 2 and _too_steep(rig, way)):
        return ORIGIN
    return way[0], way[1], clip(way[2], -F(3), F(3)) * F(run < F(0.25))


@inline
def _way_is_free(rig: Block, progress: Block, aim: Vec) -> bool:
    way = clip_norm(aim, F(2.5))
    for share in (F(0.4), F(0.7), ONE):
        below = ZERO, ZERO, rig.radius * F(aim[2] > ZERO)
        if not is_free(progress.sight, add(add_scaled(vector(progress.position), way, share), below), rig.radius):
            return False
    return True


@inline
def _within_view(rig: Block, progress: Block, aim: Vec, nose: Vec) -> Vec:
    """A way that is too steep to see along is flown in switchbacks."""
    run = math.hypot(aim[0], aim[1])
    if not _too_steep(rig, aim) or _way_is_free(rig, progress, aim):
        return aim
    toward = (aim[0], aim[1], ZERO) if run > SWITCHBACK else nose
    run = most(run, F(2) * SWITCHBACK)
    north, east, _ = scale(unit(toward), run)
    return north, east, clip(aim[2], -rig.climb * run, rig.descent * run)


@inline
def _in_plain_sight(
    rig: Block, corners: Array, leg: int, joined: Vec, position: Vec, points: Array
) -> tuple[Vec, Real]:
    """The farthest point whose line has about as much room as any, up to `BERTH`, and the route's length beyond it."""
    aim, beyond = farther_on(
        corners, leg, joined, HALF * LOOK_AHEAD
    )  # if all are hidden, the route is yet to be mended
    widest = F(0.7) * rig.radius
    for k in range(STRIDES):
        point, rest = farther_on(corners, leg, joined, LOOK_AHEAD - F(k) * STRIDE)
        gap = gap_to_points(points, clip_norm(sub(point, position), F(0.4)), sub(point, position))
        gap = least(rig.radius + BERTH + room_along(rig, position, sub(point, position)), gap)
        if gap > widest + F(0.06):
            aim, beyond, widest = point, rest, gap
        if widest > rig.radius + BERTH:
            break
    return sub(aim, position), beyond


@inline
def _straight_on(corners: Array, leg: int, joined: Vec, position: Vec, aim: Vec) -> Vec:
    beacon, whole = aim, farther_on(corners, leg, joined, ZERO)[1]
    for k in range(2, 11):
        point = farther_on(corners, leg, joined, F(k))[0]
        if least(F(k), whole) > STRAIGHT * norm(sub(point, joined)):
            break
        beacon = sub(point, position) if norm(sub(point, position)) > norm(beacon) else beacon
    return beacon


@inline
def _note_headway(rig: Block, progress: Block, faces_aim: bool) -> None:
    """A planner that shies at a gap is overruled: the route has been found to fit, and the shield still acts."""
    if progress.remaining < progress.nearest - F(0.4):
        progress.nearest, progress.waited = progress.remaining, 0
    progress.waited += faces_aim
    shies = progress.waited > rig.patience and progress.movers.activity < ONE
    progress.creeping = rig.patience if shies else max(progress.creeping - 1, 0)


@kernel
def take_aim(rig: Block, progress: Block, points: Array) -> None:
    """Follow the route to where the vehicle now is, and set all that depends on it. `points` are from the vehicle."""
    corners, position = progress.corners[: progress.corner_count], vector(progress.position)
    progress.leg, joined = rejoin(corners, progress.leg, position)
    write(progress.ahead, 0, sub(farther_on(corners, progress.leg, joined, LOOK_AHEAD)[0], position))
    aim, beyond = _in_plain_sight(rig, corners, progress.leg, joined, position, points)
    progress.remaining = norm(aim) + beyond
    progress.arrived = progress.remaining < ARRIVAL + F(0.2) * F(progress.arrived)

    nose = to_world(level(quaternion(progress.attitude)), (ONE, ZERO, ZERO))
    seen = _within_view(rig, progress, aim, nose)
    last_metres = progress.remaining < APPROACH and seen == aim
    way = _by_column(rig, progress, position)
    if norm(way):
        seen, last_metres = way, True
    # With no margin: the planner keeps its distance from things, and would never reach a goal that is close to one.
    clear = gap_to_points(points, ORIGIN, add_scaled(seen, unit(seen), F(-0.25))) > rig.radius + F(0.08)
    progress.approaching = last_metres and clear
    write(progress.aim, 0, seen)
    _note_headway(rig, progress, dot(nose, unit(seen)) > F(0.7) and seen == aim)
    write(progress.beacon, 0, _straight_on(corners, progress.leg, joined, position, aim) if seen == aim else seen)
    north, east, _ = add_scaled(seen, nose, F(0.2))
    half_turn = HALF * math.atan2(east, north)
    write4(progress.course, (math.cos(half_turn), ZERO, ZERO, math.sin(half_turn)))
