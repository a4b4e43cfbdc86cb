"""How the surroundings bear on the vehicle's options: the risk of each of some velocities, and the pressure ahead."""

import math

import numpy as np

from quadtool_bridge.autonomy.foresight import STEP, foresee
from quadtool_bridge.autonomy.lanes import Array, Block, quaternion, row, vector, write
from quadtool_bridge.autonomy.reference import stopping_speed
from quadtool_bridge.autonomy.scene import (
    FAR,
    RADIUS,
    V_EAST,
    V_NORTH,
    bits_of,
    from_axis,
    gap_to_mover,
    gap_to_points,
    real_of,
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
    clip,
    dot,
    least,
    most,
    norm,
    scale,
    sub,
    to_body,
    to_world,
    unit,
)
from quadtool_bridge.jit import inline, kernel


def _fan(speed: float, elevation: float, *sides: float) -> list[tuple[float, float, float]]:
    up, azimuths = math.radians(elevation), np.radians(sorted({*sides, *(-side for side in sides if side < 180)}))
    return [
        (speed * math.cos(up) * math.cos(a), speed * math.cos(up) * math.sin(a), -speed * math.sin(up))
        for a in azimuths
    ]


# In top speeds, from the direction of the aim.
PROBES = np.array(
    _fan(0.85, 0, 0, 6, 13, 21, 31, 44, 62)
    + _fan(0.75, 18, 0, 20)
    + _fan(0.75, -18, 0, 20)
    + _fan(0.45, 0, 0, 14, 32, 56, 90, 135, 180)
    + _fan(0.35, 40, 0)
    + _fan(0.35, -40, 0)
    + _fan(0, 0, 0),
    np.float32,
)
STRETCHES, STRETCH = 5, 3  # a probe's path has so many stretches, of so many steps
COMFORT = F(0.4)  # m of room below which there is risk
MOVER_SPREAD = F(0.2)  # m/s by which a mover may stray from its forecast
RISK_COST, SWERVE_COST, CLIMB_COST = F(0.8), F(0.5), F(0.5)  # in m of progress
STATIONS = 0, 3, 5, 8, 12  # steps along the present course
PRESSURE_MARGIN, PRESSURE_REACH = F(0.25), F(1.5)  # m
THREATS = 2  # movers that are described one by one


@inline
def _fenced(progress: Block, place: Vec) -> Vec:
    low, high = (
        sub(row(progress.fence, 0), vector(progress.position)),
        sub(row(progress.fence, 1), vector(progress.position)),
    )
    return clip(place[0], low[0], high[0]), clip(place[1], low[1], high[1]), clip(place[2], low[2], high[2])


@inline
def _try_path(rig: Block, progress: Block, path: Array, points: Array, movers: Array) -> tuple[Real, Real]:
    """A path's risk, from 0 to 1 and higher the sooner it comes close; and its merit, in metres toward the aim."""
    start, toward, worst, risk, merit = ORIGIN, unit(vector(progress.aim)), ZERO, ZERO, ZERO
    for stretch in range(STRETCHES):
        end, began = _fenced(progress, row(path, (stretch + 1) * STRETCH)), F(stretch * STRETCH) * STEP
        if dot(start, toward) < progress.remaining:
            # The first is judged at its end, or what the vehicle is beside now would colour every probe.
            gap = gap_to_points(points, start if stretch else end, end)
            for k in range(len(movers)):
                gap = least(
                    gap_to_mover(movers, k, start, end, began, began + F(STRETCH) * STEP)[0]
                    - MOVER_SPREAD * began
                    - F(0.1),
                    gap,
                )
            worst = most(worst, clip(ONE - (gap - rig.radius) / COMFORT, ZERO, F(1.2)) ** 2)
        # Past the aim the route may turn, so what lies straight on says little.
        relevance = clip(norm(vector(progress.aim)) - dot(start, toward), ZERO, ONE)
        merit += relevance * (dot(sub(end, start), toward) * (ONE - HALF * least(worst, ONE)) - RISK_COST * worst)
        start, risk = end, risk + worst
    return risk / F(1.44 * STRETCHES), merit


@kernel
def probe(rig: Block, progress: Block, points: Array, movers: Array, risks: Array) -> tuple[Real, Real]:
    """Fill `risks`: of the last command, then of each probe. Pick the opening, and return its speed and its risk."""
    path, last = np.empty((STRETCHES * STRETCH + 1, 3), np.float32), vector(progress.last_command)
    speed = least(rig.speed, HALF + stopping_speed(progress.remaining, rig.acceleration))
    course, before, lowest, best = quaternion(progress.course), vector(progress.opening), F(1e9), (ZERO, ZERO)
    cos, _, sin = to_body(course, unit(vector(progress.aim)))
    for k in range(-1, len(PROBES)):
        forward, right, down = scale(row(PROBES, max(k, 0)), speed)
        command = to_world(course, (cos * forward - sin * down, right, sin * forward + cos * down)) if k >= 0 else last
        foresee(rig, progress, command, FAR, path)
        risks[k + 1], merit = _try_path(rig, progress, path, points, movers)
        cost = SWERVE_COST * norm(sub(unit(command), before)) + CLIMB_COST * abs(down) - merit
        if cost < lowest and k >= 0 and forward > F(0.01):
            lowest, best = cost, (norm(command) / rig.speed, risks[k + 1])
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
        k = urgencies.argmax()
        miss = from_axis(movers, k, scale(going, times[k]), times[k])
        drift = to_body(course, (movers[k, V_NORTH], movers[k, V_EAST], times[k]))
        write(threats, 7 * n, scale(to_body(course, miss), urgencies[k] / (norm(miss) + F(0.3))))
        write(threats, 7 * n + 3, scale(drift, HALF * urgencies[k]))
        threats[7 * n + 6], urgencies[k] = urgencies[k], ZERO
