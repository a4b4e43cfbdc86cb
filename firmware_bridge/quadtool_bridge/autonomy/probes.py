"""How the surroundings bear on the vehicle's options: the risk of each of some velocities, and the pressure ahead."""

import math

import numpy as np

from quadtool_bridge.autonomy.foresight import STEP, foresee
from quadtool_bridge.autonomy.lanes import Array, Block, quaternion, row, vector, write
from quadtool_bridge.autonomy.limits import speed_limit, within_sight
from quadtool_bridge.autonomy.opening import merit_of, risk_of, within_fence
from quadtool_bridge.autonomy.scene import (
    FAR,
    RADIUS,
    V_EAST,
    V_NORTH,
    from_axis,
)
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add_scaled,
    bits_of,
    clip,
    dot,
    most,
    norm,
    real_of,
    scale,
    sub,
    to_body,
    to_world,
    unit,
)
from quadtool_bridge.jit import inline, kernel


def _fan(speed: float, elevation: float, *sides: float) -> list[tuple[float, float, float]]:
    up, azimuths = math.radians(elevation), np.radians([turn for side in sides for turn in sorted({side, -side % 360})])
    return [
        (speed * math.cos(up) * math.cos(a), speed * math.cos(up) * math.sin(a), -speed * math.sin(up))
        for a in azimuths
    ]


# In top speeds, from the direction of the aim.
PROBES = np.array(
    _fan(0.95, 0, 0, 6, 13, 21, 31, 44, 62)
    + _fan(0.75, 18, 0, 20)
    + _fan(0.75, -18, 0, 20)
    + _fan(0.5, 0, 0, 14, 32, 56, 90, 135, 180)
    + _fan(0.35, 40, 0)
    + _fan(0.35, -40, 0)
    + _fan(0, 0, 0),
    np.float32,
)
STRETCHES, STRETCH = 5, 3  # a probe's path has so many stretches, of so many steps
SWERVE_COST, CLIMB_COST = F(0.2), F(0.4)  # in m of progress
STRAYING_COST = F(2.5)  # the same, for leaving the route where there are no movers that it knows nothing of
STATIONS = 0, 3, 5, 8, 12  # steps along the present course
PRESSURE_MARGIN, PRESSURE_REACH = F(0.25), F(1.5)  # m
THREATS = 2  # movers that are described one by one


@inline
def _try_path(
    rig: Block, progress: Block, path: Array, points: Array, movers: Array, ends: Array, risks: Array
) -> Real:
    """Fill in each stretch's end and risk. Returns the path's, from 0 to 1 and higher the sooner it comes close."""
    start, worst, total = ORIGIN, ZERO, ZERO
    for stretch in range(STRETCHES):
        end = within_fence(progress, row(path, (stretch + 1) * STRETCH))
        write(ends[stretch], 0, end)
        risks[stretch] = (
            risk_of(rig.radius, points, movers, start, end, stretch) if norm(start) < progress.remaining else ZERO
        )
        worst = most(risks[stretch], worst)
        start, total = end, total + worst
    return total / F(2 * STRETCHES)


@kernel
def probe(rig: Block, progress: Block, points: Array, movers: Array, out: Array) -> tuple[Real, Real]:
    """Fill in the risk of the last command, then of each probe. Pick the opening, and return its speed and risk."""
    path, ends = np.empty((STRETCHES * STRETCH + 1, 3), np.float32), np.empty((STRETCHES, 3), np.float32)
    risks, speed = np.empty(STRETCHES, np.float32), speed_limit(rig, progress)
    course, before, highest, best = quaternion(progress.course), vector(progress.opening), F(-1e9), (ZERO, ZERO)
    cos, _, sin = to_body(course, unit(vector(progress.aim)))
    for k in range(-1, len(PROBES)):
        forward, right, down = scale(row(PROBES, max(k, 0)), speed)
        command = to_world(course, (cos * forward - sin * down, right, sin * forward + cos * down))
        command = command if k >= 0 else vector(progress.last_command)
        foresee(rig, progress, within_sight(rig, progress, command), FAR, path)
        out[k + 1] = _try_path(rig, progress, path, points, movers, ends, risks)
        if k >= 0 and forward > F(0.01):
            cost = SWERVE_COST * norm(sub(unit(command), before)) + CLIMB_COST * abs(down)
            cost += STRAYING_COST * norm(sub(unit(command), unit(vector(progress.aim)))) * F(not len(movers))
            merit = merit_of(rig, progress, points, movers, ends, risks, speed, highest + cost) - cost
            if merit > highest:
                highest, best = merit, (norm(command) / rig.speed, out[k + 1])
                write(progress.opening, 0, unit(command))
    return best


@inline
def _pressure_at(square: Real, radius: Real) -> Real:
    return most(ONE - (math.sqrt(square) - radius - PRESSURE_MARGIN) / PRESSURE_REACH, ZERO) ** 2


@inline
def _pressures(place: Vec, course: Vec, points: Array, radius: Real) -> tuple[Vec, Real, Real]:
    """How hard the points press on a place: as a vector toward the nearest, and from each side of a course."""
    x = y = z = total = ZERO
    far, xs, ys, zs = FAR * FAR, points[0], points[1], points[2]
    left = right = bits_of(far)
    for k in range(len(xs)):
        offset = sub((xs[k], ys[k], zs[k]), place)
        square = dot(offset, offset) + F(0.02)
        weight = (ONE / (square * square)) ** 2  # so steep that the nearest points decide
        x, y, z, total = x + weight * offset[0], y + weight * offset[1], z + weight * offset[2], total + weight
        on_right = course[0] * offset[1] > course[1] * offset[0]
        left, right = min(left, bits_of(far if on_right else square)), min(right, bits_of(square if on_right else far))
    from_left, from_right = _pressure_at(real_of(left), radius), _pressure_at(real_of(right), radius)
    return scale(unit(scale((x, y, z), ONE / (total + TINY))), most(from_left, from_right)), from_left, from_right


@kernel
def feel(rig: Block, progress: Block, points: Array, movers: Array, stations: Array, threats: Array) -> None:
    """Describe the way that the vehicle is going: the pressure at its stations, and the movers that come closest."""
    course, velocity = quaternion(progress.course), vector(progress.velocity)
    going = add_scaled(velocity, unit(vector(progress.aim)), most(ONE - HALF * norm(velocity), ZERO))
    for n, steps in enumerate(STATIONS):
        toward, left, right = _pressures(scale(going, F(steps) * STEP), going, points, rig.radius)
        write(stations, 5 * n, to_body(course, toward))
        stations[5 * n + 3], stations[5 * n + 4] = left, right
    urgencies, times = np.zeros(len(movers), np.float32), np.zeros(len(movers), np.float32)
    for k in range(len(movers)):
        closing = sub(going, (movers[k, V_NORTH], movers[k, V_EAST], ZERO))
        times[k] = clip(
            -dot(from_axis(movers, k, ORIGIN, ZERO), closing) / (dot(closing, closing) + TINY), ZERO, F(2.5)
        )
        miss = norm(from_axis(movers, k, scale(going, times[k]), times[k])) - movers[k, RADIUS] - rig.radius
        urgencies[k] = clip(ONE - HALF * miss, ZERO, ONE) * (ONE - times[k] / F(2.6))
    threats[:] = ZERO
    for n in range(min(THREATS, len(movers))):
        k = int(urgencies.argmax())
        miss = from_axis(movers, k, scale(going, times[k]), times[k])
        drift = to_body(course, (movers[k, V_NORTH], movers[k, V_EAST], times[k]))
        write(threats, 7 * n, scale(to_body(course, miss), urgencies[k] / (norm(miss) + F(0.3))))
        write(threats, 7 * n + 3, scale(drift, HALF * urgencies[k]))
        threats[7 * n + 6], urgencies[k] = urgencies[k], ZERO
