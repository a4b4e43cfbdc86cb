"""What surrounds the planner network: its observation, and the plan that an action stands for.

Everything is in the level frame: forward along the heading, right, and down.
"""

import math

import numpy as np

from quadtool_bridge.autonomy.controller import write
from quadtool_bridge.autonomy.grid import (
    AGE,
    AHEAD,
    CELLS,
    EMPTY,
    MEMORY_STEPS,
    RINGS,
    add_scan,
    column,
    recall,
    remember,
)
from quadtool_bridge.autonomy.lanes import LANES, Array, load, load4
from quadtool_bridge.autonomy.reference import HEADING, HOLDS, PLAN_WIDTH, Envelope, stopping_speed
from quadtool_bridge.autonomy.route import LOOK_AHEAD, MAX_CORNERS, Route, look_ahead, row
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add_scaled,
    clip_norm,
    dot,
    heading_of,
    least,
    level,
    most,
    norm,
    scale,
    sub,
    to_body,
    to_world,
)
from quadtool_bridge.jit import inline, kernel


def _directions(azimuths: list[float], elevation: float) -> list[tuple[float, float, float]]:
    up = math.radians(elevation)
    return [(math.cos(up) * math.cos(a), math.cos(up) * math.sin(a), -math.sin(up)) for a in np.radians(azimuths)]


_SIDE = [6, 12, 19, 27, 36, 47, 60, 78, 100, 135]
PROBES = np.array(
    _directions([0, 180, *_SIDE, *np.negative(_SIDE)], 0)
    + _directions([-25, 0, 25], 20)
    + _directions([-25, 0, 25], -20)
    + _directions([0], 90)
    + _directions([0], -90),
    np.float32,
)

STATIONS = np.array([0.0, 0.25, 0.5, 0.8, 1.15], np.float32)  # s

# Name, width, unit and frame, in the order that the network takes them.
FEATURES = (
    ("look_ahead_point", 3, "4 m", "level"),
    ("goal_nearness", 1, "nearness", "none"),
    ("velocity", 3, "top speed", "level"),
    ("tilt", 2, "thrust direction", "level"),
    ("last_action", 3, "action", "level"),
    ("course_probes", 2, "nearness along the velocity and toward the look-ahead point", "none"),
    ("opening", 4, "x", "level"),
    ("stations", 5 * len(STATIONS), "x", "level"),
    ("probes", len(PROBES), "nearness of the first contact along fixed directions", "level"),
    ("grid", 12 * RINGS, "nearness; 12 sectors from the left, each 8 rings from the top", "level"),
)
FEATURE_SCALE = np.repeat(np.array([1, 1, 2, 2, 1, 2, 3, 2, 2, 0.5], np.float32), [f[1] for f in FEATURES])
FEATURE_COUNT = len(FEATURE_SCALE)
STATIONS_AT = 18
PROBES_AT = STATIONS_AT + 5 * len(STATIONS)
GRID_AT = PROBES_AT + len(PROBES)
FIRST_CELL_AHEAD = AHEAD.start * RINGS

ACTIONS = (
    ("forward", 1, "−1 is −0.25 × top speed, 1 is 1.05 ×", "level"),
    ("right", 1, "0.7 × top speed", "level"),
    ("down", 1, "0.35 × top speed", "level"),
)
ACTION_COUNT = 3

SIGHT = F(10.0)  # m at which nearness reaches 0
PROBE_MARGIN = 0.2  # m around the vehicle's radius
ARRIVAL = F(0.45)  # m from the goal, by the estimate, at which planning ends and the target settles on it

PROGRESS = np.dtype(
    [
        ("corners", np.float32, (MAX_CORNERS, 3)),
        ("corner_count", np.int32),
        ("leg", np.int32),
        ("bounds", np.float32, (2, 3)),
        ("remembered", np.float32, (4, CELLS)),
        ("last_action", np.float32, 3),
        ("attitude", np.float32, 4),  # at the last observation
        ("ahead", np.float32, 3),  # m, NED, from the vehicle to the look-ahead point
        ("remaining", np.float32),  # m to the goal
        ("arrived", np.int32),
    ]
)


@inline
def nearness(distance: Real) -> Real:
    """1 at contact and 0 from `SIGHT` on, falling fastest where it matters most."""
    return most(ONE - distance / SIGHT, ZERO) / (ONE + F(0.3) * most(distance, ZERO))


@inline
def _room_in_bounds(direction: Vec, position: Vec, bounds: Array, radius: Real) -> Real:
    room = SIGHT
    for axis in range(3):
        gap = bounds[1, axis] - position[axis] if direction[axis] > ZERO else position[axis] - bounds[0, axis]
        room = least(room, most(gap - radius, F(0.01)) / (abs(direction[axis]) + TINY))
    return room


@inline
def _room_among(direction: Vec, points: Array, squares: Array, radius: Real) -> Real:
    """How far a sphere can go before it touches a point."""
    # Positive floats order like their bits, and a minimum of integers vectorises.
    room = F(SIGHT).view(np.int32)
    for k in range(CELLS):
        along = dot(direction, column(points, k))
        inside = radius * radius - (squares[k] - along * along)
        touch = most(along - math.sqrt(most(inside, ZERO)), ZERO) if (inside > ZERO) & (along > ZERO) else SIGHT
        room = min(room, F(touch).view(np.int32))
    return np.int32(room).view(np.float32)


@inline
def _unit(a: Vec) -> Vec:
    return scale(a, ONE / (norm(a) + TINY))


@inline
def _pressure(station: Vec, course: Vec, points: Array, squares: Array, radius: Real) -> tuple[Vec, Real, Real]:
    x = y = z = total = ZERO
    left = right = F(SIGHT * SIGHT).view(np.int32)
    for k in range(CELLS):
        offset = sub(column(points, k), station)
        square = dot(offset, offset) + F(0.02) if squares[k] < EMPTY else F(SIGHT * SIGHT)
        weight = ONE / (square * square)
        weight = weight * weight if squares[k] < EMPTY else ZERO
        x, y, z, total = x + weight * offset[0], y + weight * offset[1], z + weight * offset[2], total + weight
        on_right = course[0] * offset[1] > course[1] * offset[0]
        left = min(left, F(SIGHT * SIGHT if on_right else square).view(np.int32))
        right = min(right, F(square if on_right else SIGHT * SIGHT).view(np.int32))
    l = most(ONE - (math.sqrt(np.int32(left).view(np.float32)) - radius) / F(1.5), ZERO)
    r = most(ONE - (math.sqrt(np.int32(right).view(np.float32)) - radius) / F(1.5), ZERO)
    return scale(_unit(scale((x, y, z), ONE / (total + TINY))), most(l, r) ** 2), l * l, r * r


@kernel
def _observe(
    first: int,
    stop: int,
    scans: Array,
    progresses: Array,
    states: Array,
    view: tuple[Real, Real],
    radius: Real,
    speed: Real,
    features: Array,
) -> None:
    """Observe for the vehicles from `first` to `stop`, whose scans are `scans[0]` onward."""
    points, squares = np.zeros((4, CELLS), np.float32), np.empty(CELLS, np.float32)
    cells = np.empty(scans.shape[2], np.int32)
    for n in range(first, stop):
        progress, state, i, out = progresses[n], states[n // LANES], n % LANES, features[n]
        position, attitude = load(state.position, i), load4(state.attitude, i)
        heading = level(attitude)
        recall(progress.remembered, position, attitude, view, points, squares)
        add_scan(scans[n - first], attitude, points, squares, cells)
        remember(points, squares, position, attitude, progress.remembered)

        progress.leg, point, progress.remaining = look_ahead(
            progress.corners[: progress.corner_count], progress.leg, position
        )
        progress.arrived |= progress.remaining < ARRIVAL
        progress.attitude[0], progress.attitude[1], progress.attitude[2], progress.attitude[3] = attitude
        write(progress.ahead, 0, sub(point, position))
        ahead, velocity = to_body(heading, sub(point, position)), to_body(heading, load(state.velocity, i))
        write(out, 0, clip_norm(scale(ahead, ONE / LOOK_AHEAD), ONE))
        out[3] = nearness(progress.remaining)
        write(out, 4, scale(velocity, ONE / speed))
        out[7], out[8], _ = to_body(heading, to_world(attitude, (ZERO, ZERO, -ONE)))
        write(out, 9, (progress.last_action[0], progress.last_action[1], progress.last_action[2]))
        course = add_scaled(velocity, _unit(ahead), most(ONE - HALF * norm(velocity), ZERO))
        for k in range(len(STATIONS)):
            push, left, right = _pressure(scale(course, STATIONS[k]), course, points, squares, radius)
            write(out, STATIONS_AT + 5 * k, push)
            out[STATIONS_AT + 5 * k + 3], out[STATIONS_AT + 5 * k + 4] = left, right
        opening, opening_room, lowest, wanted = _unit(ahead), ZERO, EMPTY, least(norm(ahead), F(5.0))
        for k in range(-2, len(PROBES)):
            direction = _unit(velocity) if k == -2 else _unit(ahead) if k == -1 else row(PROBES, k)
            to_bounds = _room_in_bounds(to_world(heading, direction), position, progress.bounds, radius)
            room = least(_room_among(direction, points, squares, radius), to_bounds)
            out[PROBES_AT + k if k >= 0 else 14 + k] = nearness(room)
            cost = most(wanted - room, ZERO) + F(0.5) * wanted * norm(sub(direction, _unit(ahead)))
            cost += F(0.4) * norm(sub(scale(direction, norm(velocity)), velocity))
            if cost < lowest:
                opening, opening_room, lowest = direction, room, cost
        write(out, 14, opening)
        out[14] -= ONE
        out[17] = nearness(opening_room)
        write(progress.ahead, 0, to_world(heading, opening))
        for k in range(FEATURE_COUNT - GRID_AT):
            cell = FIRST_CELL_AHEAD + k // RINGS * RINGS + k
            out[GRID_AT + k] = nearness(math.sqrt(least(squares[cell], squares[cell + RINGS])))


@kernel
def _plan(progresses: Array, actions: Array, speed: Real, acceleration: Real, plans: Array) -> None:
    for n in range(len(actions)):
        progress, plan = progresses[n], plans[n]
        forward, right, down = row(actions, n)
        write(progress.last_action, 0, (forward, right, down))
        attitude = progress.attitude[0], progress.attitude[1], progress.attitude[2], progress.attitude[3]
        wanted = scale((F(0.4) + F(0.65) * forward, F(0.7) * right, F(0.35) * down), speed)
        limit = least(speed, F(0.4) + stopping_speed(progress.remaining, acceleration))
        velocity = to_world(level(attitude), scale(clip_norm(wanted, speed), limit / speed))
        write(plan, 0, velocity)
        # The sensor looks between where the route leads and where the vehicle is going.
        look = add_scaled(_unit((progress.ahead[0], progress.ahead[1], progress.ahead[2])), velocity, F(0.7) / speed)
        turns = progress.remaining > ONE and look[0] ** 2 + look[1] ** 2 > F(0.05)
        plan[HEADING] = math.atan2(look[1], look[0]) if turns else heading_of(attitude)
        plan[HOLDS] = progress.arrived
        write(plan, HOLDS + 1, row(progress.corners, progress.corner_count - 1))


class Planner:
    """The planners of `count` vehicles. Each step is one `observe` and one `plan`."""

    def __init__(self, envelope: Envelope, sensor: Sensor, count: int = 1) -> None:
        self._limits = F(envelope.speed), F(envelope.acceleration)
        # A little inside the true view, so that a point at its very edge is not forgotten unseen.
        view = F(math.cos(math.radians(sensor.width / 2 - 2))), F(math.sin(math.radians(sensor.height / 2 - 2)))
        self._settings = view, F(envelope.radius + PROBE_MARGIN), F(envelope.speed)
        self.progress = np.zeros(count, PROGRESS)
        self.features = np.zeros((count, FEATURE_COUNT), np.float32)
        self.plans = np.zeros((count, PLAN_WIDTH), np.float32)

    def reset(self, vehicle: int, route: Route) -> None:
        self.progress[vehicle] = 0
        progress = self.progress[vehicle]
        progress["corners"][: len(route.corners)], progress["corner_count"] = route.corners, len(route.corners)
        progress["bounds"] = route.low, route.high
        progress["remembered"][AGE] = MEMORY_STEPS

    def observe(self, states: Array, scans: Array, first: int = 0) -> Array:
        """Take in scans, (vehicle, 3, point) in FRD, for the vehicles from `first` on."""
        _observe(first, first + len(scans), scans, self.progress, states, *self._settings, self.features)
        return self.features

    def plan(self, actions: Array) -> Array:
        _plan(self.progress, actions, *self._limits, self.plans)
        return self.plans
