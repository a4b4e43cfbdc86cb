"""The opening: the probe from which the way on is best, looking two seconds ahead among surfaces and movers."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, row, vector
from quadtool_bridge.autonomy.scene import gap_to_mover, gap_to_points
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    ZERO,
    F,
    Real,
    Vec,
    add_scaled,
    clip,
    least,
    mix,
    most,
    norm,
    scale,
    sub,
    unit,
)
from quadtool_bridge.jit import inline, kernel

STRETCH_TIME = F(0.3)  # s
FIRST_STRETCHES, TURN_STRETCHES, STRETCHES = 2, 4, 7  # on the probe; until the second turn ends; in all
# The second turns: cosine and sine from the beacon's direction, and share of the speed.
TURNS = np.array(
    [
        (math.cos(a), math.sin(a), share)
        for a, share in [(0, 1), (0.3, 1), (-0.3, 1), (0.7, 0.9), (-0.7, 0.9), (0, 0.45)]
    ],
    np.float32,
)
COMFORT, COMFORT_TIME = F(0.22), F(0.08)  # there is risk within so many m, and so many s of the speed
MOVER_COMFORT = F(0.7)  # m
MOVER_SPREAD = F(0.08)  # m/s by which a mover may stray from its forecast
WAKE_TIME, WAKE_RISK = F(0.7), F(0.8)  # a mover may turn round, so where it was so many s before has this much risk
RISK_COST = F(4.0)  # m of progress
DISCOUNT = F(0.9)  # for each stretch
TIME_LEFT = (
    STRETCH_TIME * np.cumsum(DISCOUNT ** np.arange(STRETCHES), dtype=F)[::-1].copy()
)  # s, discounted, by stretch


@inline
def within_fence(progress: Block, place: Vec) -> Vec:
    position = vector(progress.position)
    low, high = sub(row(progress.fence, 0), position), sub(row(progress.fence, 1), position)
    return clip(place[0], low[0], high[0]), clip(place[1], low[1], high[1]), clip(place[2], low[2], high[2])


@kernel
def risk_of(radius: Real, points: Array, movers: Array, start: Vec, end: Vec, stretch: int) -> Real:
    """Of one stretch of a path: 0 with room to spare, 1 at contact, and at most 2."""
    # The first is judged at its end, or what the vehicle is beside now would colour every path.
    comfort = COMFORT + COMFORT_TIME * norm(sub(end, start)) / STRETCH_TIME
    closeness = ONE - (gap_to_points(points, start if stretch else end, end) - radius) / comfort
    risk, began = clip(closeness, ZERO, F(1.26)) ** 3, F(stretch) * STRETCH_TIME
    for k in range(len(movers)):
        gap = gap_to_mover(movers, k, start, end, began, began + STRETCH_TIME)[0] - radius - MOVER_SPREAD * began
        if gap < F(2.5):
            wake = gap_to_mover(movers, k, start, end, began - WAKE_TIME, began - WAKE_TIME + STRETCH_TIME)[0] - radius
            risk += most(
                clip(ONE - gap / MOVER_COMFORT, ZERO, F(1.41)) ** 2, WAKE_RISK * clip(ONE - wake / F(0.45), ZERO, ONE)
            )
    return least(risk, F(2))


@inline
def _worth(beacon: Vec, start: Vec, end: Vec, risk: Real, weight: Real) -> tuple[Real, Real]:
    """What a stretch is worth, in metres, and the weight of the next: little is gained beyond a collision."""
    gain = norm(sub(beacon, start)) - norm(sub(beacon, end))
    kept = ONE - F(0.6) * clip(risk - HALF, ZERO, ONE)
    return weight * (gain * kept - RISK_COST * risk), weight * DISCOUNT * kept


@kernel
def merit_of(
    rig: Block, progress: Block, points: Array, movers: Array, ends: Array, risks: Array, speed: Real, to_beat: Real
) -> Real:
    """Of a probe whose stretches have these ends and risks, with the best of its second turns."""
    beacon, start, before, merit, weight = vector(progress.beacon), ORIGIN, ORIGIN, ZERO, ONE
    for stretch in range(FIRST_STRETCHES):
        worth, weight = _worth(beacon, start, row(ends, stretch), risks[stretch], weight)
        merit, before, start = merit + worth, start, row(ends, stretch)
    entry, best = scale(sub(row(ends, FIRST_STRETCHES), before), HALF / STRETCH_TIME), F(-1e9)
    for turn in range(len(TURNS)):
        (cos, sin, share), place, velocity, total, left = row(TURNS, turn), start, entry, merit, weight
        for stretch in range(FIRST_STRETCHES, STRETCHES):
            # What the rest would be worth at full speed, and with no risk.
            rest = left * speed * TIME_LEFT[stretch]
            if total + rest < most(best, to_beat) or norm(sub(beacon, place)) < F(0.9):
                total += rest * F(norm(sub(beacon, place)) < F(0.9))
                break
            x, y, z = unit(sub(beacon, place))
            wanted = scale((cos * x - sin * y, sin * x + cos * y, z), share) if stretch < TURN_STRETCHES else (x, y, z)
            wanted = scale(wanted, speed)
            after = mix(
                velocity, wanted, least(F(0.6), F(0.8) * rig.acceleration * STRETCH_TIME / norm(sub(wanted, velocity)))
            )
            end = within_fence(progress, add_scaled(place, mix(velocity, after, F(0.45)), STRETCH_TIME))
            worth, left = _worth(beacon, place, end, risk_of(rig.radius, points, movers, place, end, stretch), left)
            total, place, velocity = total + worth, end, after
        best = most(total, best)
    return best
