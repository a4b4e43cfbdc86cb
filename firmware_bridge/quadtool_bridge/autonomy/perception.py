"""What the planner network sees, and the progress of a flight that this is drawn from.

Everything is in the level frame: forward along the heading, right, and down.
"""

import math
from itertools import accumulate

import numpy as np

from quadtool_bridge.autonomy.escape import ESCAPE, led_toward
from quadtool_bridge.autonomy.grid import (
    AHEAD,
    CELLS,
    EMPTY,
    RINGS,
    add_scan,
    recall,
    remember,
)
from quadtool_bridge.autonomy.lanes import LANES, Array, Block, load, load4, row, vector, write
from quadtool_bridge.autonomy.room import detour, nearness, pressures, room_among, room_in_bounds
from quadtool_bridge.autonomy.route import LOOK_AHEAD, MAX_CORNERS, look_ahead
from quadtool_bridge.autonomy.trail import SLOTS, follow_trail
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    ORIGIN,
    ZERO,
    F,
    Quat,
    Real,
    Vec,
    add_scaled,
    clip_norm,
    dot,
    least,
    level,
    most,
    norm,
    scale,
    sub,
    to_body,
    to_world,
    unit,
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
OPENINGS = len(PROBES) - 2  # straight up and down look open only because the sensor cannot see there
PROBE_MARGIN = F(0.28)  # m around the vehicle's radius
STATIONS = np.array([0.0, 0.25, 0.5, 0.8, 1.15], np.float32)  # s ahead on the present course

# Name, width, unit and frame, in the order that the network takes them.
FEATURES = (
    ("look_ahead_point", 3, f"{LOOK_AHEAD:g} m", "level"),
    ("goal", 1, "nearness", "none"),
    ("velocity", 3, "top speed", "level"),
    ("tilt", 2, "unit vector", "level"),
    ("last_action", 3, "action", "level"),
    ("course_probes", 2, "nearness along the velocity, and toward the look-ahead point", "none"),
    ("opening", 4, "unit vector less forward, and nearness along it", "level"),
    ("stations", 5 * len(STATIONS), "pressure vector, from the left, and from the right", "level"),
    ("probes", len(PROBES), "nearness along fixed directions", "level"),
    ("grid", 12 * RINGS, "nearness; 12 sectors from the left, each 8 rings from the top", "level"),
)
_WIDTHS = [width for _, width, _, _ in FEATURES]
FEATURE_SCALE = np.repeat(np.array([1, 1, 2, 2, 1, 2, 3, 2, 2, 0.5], np.float32), _WIDTHS)
GOAL_AT, VELOCITY_AT, TILT_AT, ACTION_AT, COURSE_AT, OPENING_AT, STATIONS_AT, PROBES_AT, GRID_AT, FEATURE_COUNT = (
    accumulate(_WIDTHS)
)
FIRST_CELL_AHEAD = AHEAD.start * RINGS

SWERVE_COST = F(0.3)  # m of detour that are worth 1 m/s of swerve
RESOLVE = F(1.5)  # m of detour that a large turn of the opening must save; less, and the vehicle dithers in a pocket
FACING = F(math.cos(math.radians(30)))  # a flight begins once the nose is this close to the route
APPROACH = F(2.5)  # m from the goal within which the target glides straight in, while the way is clear
ARRIVAL = F(0.45)  # m from the goal, by the estimate, at which planning ends for good

PROGRESS = np.dtype(
    [
        ("corners", np.float32, (MAX_CORNERS, 3)),
        ("corner_count", np.int32),
        ("leg", np.int32),
        ("bounds", np.float32, (2, 3)),
        ("remembered", np.float32, (4, CELLS)),
        ("trail", np.float32, (4, SLOTS)),
        ("last_action", np.float32, 3),
        ("attitude", np.float32, 4),  # at the last observation
        ("opening", np.float32, 3),  # unit vector, NED
        ("ahead", np.float32, 3),  # m, level, to the look-ahead point
        ("remaining", np.float32),  # m to the goal
        ("escape", ESCAPE),
        ("under_way", np.int32),
        ("approaching", np.int32),
        ("arrived", np.int32),
    ]
)


@inline
def _probe(
    progress: Block, position: Vec, ahead: Vec, velocity: Vec, points: Array, squares: Array, radius: Real, out: Array
) -> None:
    """Measure the room in each direction, and pick the opening: the one of least detour and swerve."""
    heading = level(last_attitude(progress))
    before = to_body(heading, vector(progress.opening))
    opening, opening_room, lowest = unit(ahead), ZERO, EMPTY
    for k in range(-2, len(PROBES)):
        direction = unit(velocity) if k == -2 else unit(ahead) if k == -1 else row(PROBES, k)
        to_bounds = room_in_bounds(to_world(heading, direction), position, progress.bounds, radius)
        room = least(room_among(ORIGIN, direction, points, squares, radius), to_bounds)
        out[PROBES_AT + k if k >= 0 else COURSE_AT + 2 + k] = nearness(room)
        swerve = norm(sub(scale(direction, norm(velocity)), velocity))
        cost = detour(direction, room, ahead, points, squares, radius) + SWERVE_COST * swerve
        cost += RESOLVE * most(norm(sub(direction, before)) - HALF, ZERO)
        if cost < lowest and k < OPENINGS:
            opening, opening_room, lowest = direction, room, cost
    write(out, OPENING_AT, sub(opening, (ONE, ZERO, ZERO)))
    out[OPENING_AT + 3] = nearness(opening_room)
    write(progress.opening, 0, to_world(heading, opening))


@inline
def _feel(ahead: Vec, velocity: Vec, points: Array, squares: Array, radius: Real, out: Array) -> None:
    """Measure the pressure at each station. A vehicle at rest takes its course from the route."""
    course = add_scaled(velocity, unit(ahead), most(ONE - HALF * norm(velocity), ZERO))
    for k in range(len(STATIONS)):
        at = STATIONS_AT + 5 * k
        toward, out[at + 3], out[at + 4] = pressures(scale(course, STATIONS[k]), course, points, squares, radius)
        write(out, at, toward)


@inline
def _clear_to_goal(ahead: Vec, velocity: Vec, points: Array, squares: Array, radius: Real) -> bool:
    """With no margin: the planner keeps its distance from things, and would never reach a goal that is close to one."""
    drift = norm(add_scaled(velocity, unit(ahead), -dot(velocity, unit(ahead))))
    return drift < HALF and room_among(ORIGIN, unit(ahead), points, squares, radius) > norm(ahead) - F(0.2)


@inline
def last_attitude(progress: Block) -> Quat:
    return progress.attitude[0], progress.attitude[1], progress.attitude[2], progress.attitude[3]


@kernel
def observe(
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
        follow_trail(progress.trail, position, attitude, view, points, squares)

        progress.leg, point, progress.remaining = look_ahead(
            progress.corners[: progress.corner_count], progress.leg, position
        )
        if progress.under_way:
            point = led_toward(progress.escape, position, point, progress.remaining, progress.opening)
        progress.arrived |= progress.remaining < ARRIVAL
        progress.attitude[0], progress.attitude[1], progress.attitude[2], progress.attitude[3] = attitude
        ahead, velocity = to_body(heading, sub(point, position)), to_body(heading, load(state.velocity, i))
        write(progress.ahead, 0, ahead)
        across = math.hypot(ahead[0], ahead[1])
        progress.under_way |= across < HALF or ahead[0] > FACING * across
        near = progress.remaining < APPROACH
        progress.approaching = near and _clear_to_goal(ahead, velocity, points, squares, radius)
        write(out, 0, clip_norm(scale(ahead, ONE / LOOK_AHEAD), ONE))
        out[GOAL_AT] = nearness(progress.remaining)
        write(out, VELOCITY_AT, scale(velocity, ONE / speed))
        out[TILT_AT], out[TILT_AT + 1], _ = to_body(heading, to_world(attitude, (ZERO, ZERO, -ONE)))
        write(out, ACTION_AT, vector(progress.last_action))
        _probe(progress, position, ahead, velocity, points, squares, radius + PROBE_MARGIN, out)
        _feel(ahead, velocity, points, squares, radius + PROBE_MARGIN, out)
        for k in range(FEATURE_COUNT - GRID_AT):
            cell = FIRST_CELL_AHEAD + k // RINGS * RINGS + k
            out[GRID_AT + k] = nearness(math.sqrt(least(squares[cell], squares[cell + RINGS])))
