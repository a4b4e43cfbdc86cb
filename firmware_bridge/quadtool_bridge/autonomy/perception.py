"""What the planner network sees. The course frame is level: forward toward the aim, right, and down."""

from itertools import accumulate

import numpy as np

from quadtool_bridge.autonomy.aim import take_aim
from quadtool_bridge.autonomy.grid import PAPER_RINGS, PAPER_SECTORS, closest_points
from quadtool_bridge.autonomy.lanes import Array, quaternion, vector, write
from quadtool_bridge.autonomy.levels import choose_level
from quadtool_bridge.autonomy.probes import PROBES, STATIONS, THREATS, feel, probe
from quadtool_bridge.autonomy.route import LOOK_AHEAD
from quadtool_bridge.autonomy.scene import movers_of, nearness
from quadtool_bridge.autonomy.vectors import ONE, ZERO, clip_norm, level, scale, sub, to_body, to_world, unit
from quadtool_bridge.jit import kernel

# Name, width, unit and frame, in the order that the network takes them.
FEATURES = (
    ("aim", 3, f"{LOOK_AHEAD:g} m", "course"),
    ("look_ahead_point", 3, "unit vector, less that to the aim", "course"),
    ("goal_and_fence", 3, "nearness of the goal, the ceiling and the floor", "none"),
    ("velocity", 3, "top speed", "course"),
    ("tilt_and_nose", 4, "unit vectors: up, and forward less the frame's", "course"),
    ("last_command", 3, "top speed", "course"),
    ("opening", 5, "unit vector less forward, top speed, and risk", "course"),
    ("stations", 5 * len(STATIONS), "pressure vector, from the left, and from the right", "course"),
    ("movers", 7 * THREATS, "by urgency: the miss, the velocity in 2 m/s, the time in 2 s, and 1", "course"),
    ("probes", 1 + len(PROBES), "risk of the last command, and of fixed velocities", "course"),
    ("grid", PAPER_SECTORS * PAPER_RINGS, "nearness; 12 sectors from the left, each 8 rings from the top", "level"),
)
_WIDTHS = [width for _, width, _, _ in FEATURES]
FEATURE_SCALE = np.repeat(np.array([1.5, 2, 1, 2, 2, 1.5, 3, 2, 2, 2, 0.3], np.float32), _WIDTHS)
(
    AHEAD_AT,
    GOAL_AT,
    VELOCITY_AT,
    TILT_AT,
    COMMAND_AT,
    OPENING_AT,
    STATIONS_AT,
    MOVERS_AT,
    PROBES_AT,
    GRID_AT,
    FEATURE_COUNT,
) = accumulate(_WIDTHS)


@kernel
def observe(rigs: Array, progress: Array, out: Array) -> None:
    """The features of the first of `progress`, from the last scan that it took in."""
    rig, flight = rigs[0], progress[0]
    position, attitude = vector(flight.position), quaternion(flight.attitude)
    points = closest_points(flight.surfaces, position, level(attitude), out[GRID_AT:])
    movers = movers_of(progress)
    take_aim(rig, flight, points)
    if rig.changes_level:
        choose_level(rig, flight, points, movers)
    course, aim = quaternion(flight.course), vector(flight.aim)
    write(out, 0, clip_norm(scale(to_body(course, aim), ONE / LOOK_AHEAD), ONE))
    write(out, AHEAD_AT, to_body(course, sub(unit(vector(flight.ahead)), unit(aim))))
    out[GOAL_AT] = nearness(flight.remaining)
    out[GOAL_AT + 1] = nearness(position[2] - flight.fence[0, 2]) ** 3
    out[GOAL_AT + 2] = nearness(flight.fence[1, 2] - position[2]) ** 3
    write(out, VELOCITY_AT, scale(to_body(course, vector(flight.velocity)), ONE / rig.speed))
    out[TILT_AT], out[TILT_AT + 1], _ = to_body(course, to_world(attitude, (ZERO, ZERO, -ONE)))
    forward, out[TILT_AT + 3], _ = to_body(course, to_world(level(attitude), (ONE, ZERO, ZERO)))
    out[TILT_AT + 2] = forward - ONE
    write(out, COMMAND_AT, scale(to_body(course, vector(flight.command)), ONE / rig.speed))
    out[OPENING_AT + 3], out[OPENING_AT + 4] = probe(rig, flight, points, movers, out[PROBES_AT:GRID_AT])
    write(out, OPENING_AT, sub(to_body(course, vector(flight.opening)), (ONE, ZERO, ZERO)))
    feel(rig, flight, points, movers, out[STATIONS_AT:MOVERS_AT], out[MOVERS_AT:PROBES_AT])
