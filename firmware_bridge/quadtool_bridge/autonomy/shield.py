"""The safety margin. A velocity is passed on only if the vehicle could fly it and then still stop in safety."""

import math
from itertools import product

import numpy as np

from quadtool_bridge.autonomy.foresight import STEP, foresee
from quadtool_bridge.autonomy.lanes import Array, Block, row, vector, write
from quadtool_bridge.autonomy.reference import HOLDS
from quadtool_bridge.autonomy.scene import FAR, gap_to_mover, gap_to_points, movers_of, points_within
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
    clip_norm,
    least,
    most,
    norm,
    scale,
    sub,
    unit,
)
from quadtool_bridge.autonomy.zones import room_along, room_at
from quadtool_bridge.jit import inline, kernel

CAUSES = "", "obstacle", "mover", "unseen space", "fence"
SAFE, OBSTACLE, MOVER, UNSEEN, FENCE = range(5)

MARGIN, MARGIN_TIME = F(0.07), F(0.035)  # the margin is so many m, and so many s of the speed
EFFORT_TIME = F(0.04)  # and so many s of the change of velocity, since a hard manoeuvre is less well foreseen
MOVER_MARGIN, CLOSING_TIME = F(0.1), F(0.05)  # the same for movers, of the closing speed
MOVER_SPREAD = F(0.12)  # m/s by which a mover may stray from its forecast
TURNABOUT = F(0.7)  # s that it takes to see a mover turn round, and to answer
HOLDS_TRIED = F(0.1), F(0.45), F(1.1)  # s before braking; any one that is safe will do
STRETCH, STRETCHES, MOVER_STRETCHES = 2, 11, 8  # steps; stretches for which the stop, and movers, are foreseen
DRAW_AWAY = F(0.7)  # m/s at which it may leave a margin that it is already inside
CERTAINTY = F(5)  # of a still surface, beside a mover's forecast
TURNABOUT_WEIGHT, UNSEEN_WEIGHT = F(0.3), F(0.18)  # of those breaches, when nothing is safe
DAWDLE = F(0.45)  # among movers, lost speed counts so much farther: a slow vehicle is hit from where it cannot see
DEVIATION_COST = F(0.14)  # when nothing is safe: the breach that is worth 1 m/s of change or, with no movers, of speed

# The other velocities: a turn from the wanted one, a share of its speed, a share of its slope, and an added slope.
_TURNS = np.radians([0, 8, -8, 18, -18, 30, -30, 45, -45, 65, -65, 90, -90, 130, -130, 180])
OPTIONS = np.array(
    [
        *((math.cos(turn), math.sin(turn), share, 0.5, 0) for turn, share in product(_TURNS, (1, 0.75, 0.5, 0.22))),
        *((math.cos(turn), math.sin(turn), 0.4, 0, 0) for turn in _TURNS),
        *(
            (1, 0, share, *slope)
            for share, slope in product((0.88, 0.62, 0.35, 0.12), ((1, 0), (0, 0), (1, 0.3), (1, -0.3)))
        ),
    ],
    np.float32,
)


@inline
def _weight(depth: Real) -> Real:
    """Of a breach so deep: touching counts for far more than a thin margin."""
    return most(depth, ZERO) * (ONE + F(12) * depth)


@inline
def _unseen(rig: Block, progress: Block, start: Vec, end: Vec, margin: Real) -> bool:
    """Whether the tip or a shoulder of the vehicle would be unseen, or its underside or top if it changes height."""
    place, way = add(vector(progress.position), end), scale(unit(sub(end, start)), rig.radius + most(margin, MARGIN))
    # Close by, its very sides are out of a forward sensor's view; they were looked at when they were still ahead.
    forward, outward = (F(0.64), F(0.77)) if norm(end) < F(0.7) else (F(0.25), F(0.97))
    nose, aside = add_scaled(place, way, forward), scale((-way[1], way[0], ZERO), outward)
    edge = add(place, (ZERO, ZERO, math.copysign(rig.radius, end[2])))
    for point in (add(nose, aside), sub(nose, aside), add(place, way)):  # a corner can fit between the shoulders
        if not is_free(progress.sight, point, rig.radius):
            return True
    return abs(end[2]) >= F(0.15) and not is_free(progress.sight, edge, rig.radius)


@inline
def _past_fence(progress: Block, end: Vec) -> Real:
    """By how much more than the vehicle is now."""
    past = ZERO
    for axis in range(3):
        at, low, high = progress.position[axis], progress.fence[0, axis], progress.fence[1, axis]
        past = most(past, most(min(low, at) - at - end[axis], at + end[axis] - max(high, at)))
    return past - F(0.05)


@inline
def _into_zone(rig: Block, progress: Block, start: Vec, end: Vec, before: Real) -> Real:
    """The same for a mission's fences, but with no slack: unlike the bounds, they do not hold the target too."""
    position = vector(progress.position)
    if before > F(0.3):  # however thin the zone, all that follows is past it
        return before + norm(sub(end, start))
    return least(room_at(rig, position), ZERO) - room_along(rig, add(position, start), sub(end, start))


@kernel
def _breach(
    rig: Block, progress: Block, path: Array, points: Array, movers: Array, effort: Real, cramped: Real, enough: Real
) -> tuple[Real, int]:
    """How badly a path breaks the margins, and what first does. It stops adding at `enough`."""
    total, worst, cause, blind, fastest, in_zone = ZERO, ZERO, SAFE, False, ZERO, ZERO
    care = F(1 + rig.all_round)  # with a narrower view, more care means less speed, and so more hits from behind
    for stretch in range(STRETCHES):
        start, end, began = (
            row(path, stretch * STRETCH),
            row(path, (stretch + 1) * STRETCH),
            F(stretch * STRETCH) * STEP,
        )
        length, urgency = norm(sub(end, start)), ONE / (ONE + began * began)
        obstacle = mover = unseen = fence = ZERO
        if length > F(0.015) or stretch == STRETCHES - 1:  # where it rests counts too, or it could inch up to a wall
            fastest = most(length / (F(STRETCH) * STEP), fastest)
            margin = MARGIN + MARGIN_TIME * fastest + EFFORT_TIME * effort * least(F(3) * began, ONE)
            margin = least(margin, cramped + HALF * norm(start))
            # From the end of the first stretch, since nothing can change where the vehicle is before that.
            obstacle = _weight(rig.radius + margin - gap_to_points(points, start if stretch else end, end))
            in_zone = _into_zone(rig, progress, start, end, in_zone)
            fence = _weight(most(_past_fence(progress, end), in_zone))
            blind = blind or (stretch > 0 and norm(end) > F(0.07) and _unseen(rig, progress, start, end, margin))
            unseen = UNSEEN_WEIGHT * length * F(blind)
        for k in range(len(movers) if stretch < MOVER_STRETCHES else 0):
            gap, closing = gap_to_mover(movers, k, start, end, began, began + F(STRETCH) * STEP)
            if began < TURNABOUT:  # it may be turning round just now
                back = gap_to_mover(movers, k, start, end, -began, -began - F(STRETCH) * STEP)[0]
                mover += care * TURNABOUT_WEIGHT * _weight(rig.radius + F(0.05) - back)
            margin = care * (MOVER_MARGIN + MOVER_SPREAD * began) + CLOSING_TIME * closing
            mover += F(0.25) * _weight(rig.radius + margin - gap) + _weight(rig.radius + F(0.05) - gap)
        # The worst so far counts on, or the least bad way past an obstacle would be to dash through it.
        breach = (CERTAINTY * obstacle + mover) * (ONE + length) + unseen + fence
        worst = most(urgency * breach, worst)
        total += urgency * breach + F(0.5) * worst
        cause = cause or (OBSTACLE if obstacle else MOVER if mover else UNSEEN if unseen else FENCE if fence else SAFE)
        if total + F(0.5) * worst * F(STRETCHES - 1 - stretch) > enough:
            return F(1e9), cause
    return total, cause


@kernel
def _options(rig: Block, progress: Block, wanted: Vec) -> Array:
    """The wanted velocity first, and last the two that were safe a step ago: going on as before, and stopping."""
    options = np.zeros((len(OPTIONS) + 3, 3), np.float32)
    write(options[0], 0, wanted)
    write(options[-2], 0, vector(progress.last_command))
    north, east, _ = unit(add_scaled((wanted[0], wanted[1], ZERO), (ONE, ZERO, ZERO), F(1e-3)))
    speed = most(norm(wanted), F(0.6) * rig.speed)
    for k in range(len(OPTIONS)):
        cos, sin, share, kept, slope = OPTIONS[k, 0], OPTIONS[k, 1], OPTIONS[k, 2], OPTIONS[k, 3], OPTIONS[k, 4]
        direction = cos * north - sin * east, sin * north + cos * east, kept * wanted[2] / speed + slope
        write(options[k + 1], 0, clip_norm(scale(direction, share * speed), rig.speed))
    return options


@kernel
def screen(rigs: Array, progresses: Array, plan: Array) -> int:
    """Leave a plan's velocity if it is safe, or else change it to the nearest safe one, or to the least unsafe.

    Returns the cause of a change, or `SAFE`.
    """
    rig, progress, wanted = rigs[0], progresses[0], vector(plan)
    position, velocity = vector(progress.position), vector(progress.velocity)
    reach = rig.radius + F(0.3) + F(1.25) * rig.speed
    points, movers = (
        points_within(progress.surfaces, position, scale(velocity, F(0.3)), reach),
        movers_of(progresses),
    )
    cramped = gap_to_points(points, ORIGIN, ORIGIN) - rig.radius + F(0.005)  # from inside the margin, it may draw away
    options = _options(rig, progress, ORIGIN if plan[HOLDS] else wanted)
    deviations, dawdle = np.empty(len(options), np.float32), DAWDLE * F(len(movers) > 0 and not rig.all_round)
    for k in range(len(options)):
        slower = most(norm(row(options, 0)) - norm(row(options, k)), ZERO)
        deviations[k] = norm(sub(row(options, k), row(options, 0))) + dawdle * slower
    path, lowest, best, first_cause = np.empty((STRETCH * STRETCHES + 1, 3), np.float32), F(1e9), 0, SAFE
    for _ in range(len(options)):  # from the least deviation up
        k = int(deviations.argmin())
        effort = norm(sub(row(options, k), velocity))
        price = DEVIATION_COST * deviations[k] if len(movers) else HALF * DEVIATION_COST * norm(row(options, k))
        deviations[k] = np.inf
        slow = norm(row(options, k)) < DRAW_AWAY
        for hold in HOLDS_TRIED:
            if hold < ONE or len(movers):
                foresee(rig, progress, row(options, k), hold, path)
                breach, cause = _breach(
                    rig, progress, path, points, movers, effort, cramped if slow else FAR, most(lowest - price, ZERO)
                )
                first_cause = first_cause or cause
                if not cause or breach + price < lowest:
                    lowest, best = (breach + price if cause else -ONE), k
                if not cause:
                    break
        if lowest < ZERO:
            break
    if best:
        write(plan, 0, row(options, best))
        plan[HOLDS] = ZERO
    write(progress.command, 0, vector(plan))
    return first_cause if best else SAFE
