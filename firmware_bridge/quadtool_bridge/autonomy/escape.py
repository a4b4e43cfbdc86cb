"""Out of a pocket: a vehicle that gets no nearer its goal is led aside and then past, on each side in turn."""

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, vector, write
from quadtool_bridge.autonomy.route import LOOK_AHEAD
from quadtool_bridge.autonomy.vectors import HALF, ONE, ZERO, F, Real, Vec, add, add_scaled, dot, norm, scale, sub, unit
from quadtool_bridge.jit import inline

PATIENCE, ASIDE_STEPS, PAST_STEPS = 25, 35, 25  # planner steps: without gain, and at most in each part of an escape
ASIDE, BACK = F(4.0), F(1.5)  # m from the pocket to the refuge

ESCAPE = np.dtype(
    [
        ("nearest", np.float32),  # m from the goal, at best; 0 before the first step
        ("waited", np.int32),  # steps since that last improved, outside an escape
        ("steps_left", np.int32),
        ("side", np.float32),  # of the last escape: 1 right, −1 left, 0 none yet
        ("shift", np.float32, 3),  # m, NED
        ("refuge", np.float32, 3),
    ]
)


@inline
def _begin(escape: Block, position: Vec, point: Vec, opening: Array) -> None:
    onward = unit((point[0] - position[0], point[1] - position[1], ZERO))
    right = -onward[1], onward[0], ZERO
    escape.side = -escape.side if escape.side else ONE if dot(vector(opening), right) > ZERO else -ONE
    shift = scale(right, escape.side * ASIDE)
    write(escape.shift, 0, shift)
    write(escape.refuge, 0, add_scaled(add(position, shift), onward, -BACK))
    escape.waited, escape.steps_left = 0, ASIDE_STEPS + PAST_STEPS


@inline
def led_toward(escape: Block, position: Vec, point: Vec, remaining: Real, opening: Array) -> Vec:
    """The point to head for in this step: the look-ahead point itself, unless an escape is on."""
    if not escape.nearest or remaining < escape.nearest - HALF:
        escape.nearest, escape.waited = remaining, 0
    if remaining < ASIDE:  # a detour would be longer than what is left
        escape.steps_left = 0
    elif not escape.steps_left:
        escape.waited += 1
        if escape.waited > PATIENCE:
            _begin(escape, position, point, opening)
    if not escape.steps_left:
        return point
    escape.steps_left -= 1
    gap = sub(vector(escape.refuge), position)
    if escape.steps_left > PAST_STEPS and norm(gap) > F(1.5):
        return add_scaled(position, unit(gap), LOOK_AHEAD)
    escape.steps_left = min(escape.steps_left, PAST_STEPS)
    return add(point, vector(escape.shift))
