"""Where a commanded velocity would take the vehicle: the gliding target's motion, in coarse steps."""

from quadtool_bridge.autonomy.lanes import Array, Block, vector, write
from quadtool_bridge.autonomy.reference import JERK, VELOCITY_GAIN
from quadtool_bridge.autonomy.vectors import HALF, ORIGIN, F, Real, Vec, add, add_scaled, clip_norm, mix, scale, sub
from quadtool_bridge.jit import kernel

STEP = F(0.1)  # s between the rows of a path
HALF_STEP = F(0.05)
LATE = F(0.55)  # share of the first half step in which the last command still rules
ACCELERATION_SHARE = F(0.55)  # of its gap, in half a step


@kernel
def foresee(rig: Block, progress: Block, command: Vec, hold: Real, path: Array) -> tuple[Vec, Vec]:
    """Fill `path`, from the vehicle, for a command that is held for `hold` seconds and then is zero.

    Returns the velocity and the acceleration at its end.
    """
    position, velocity, acceleration = ORIGIN, vector(progress.glide[0]), vector(progress.glide[1])
    before = vector(progress.last_command)
    write(path[0], 0, position)
    for k in range(2 * len(path) - 2):
        wanted = command if (F(k) + HALF) * HALF_STEP < hold else ORIGIN
        gap = sub(mix(wanted, before, LATE), add_scaled(velocity, acceleration, HALF * HALF_STEP))
        push = clip_norm(scale(gap, VELOCITY_GAIN), rig.acceleration)
        change = clip_norm(scale(sub(push, acceleration), ACCELERATION_SHARE), JERK * HALF_STEP)
        gain = scale(add_scaled(acceleration, change, F(0.57)), HALF_STEP)
        position = add_scaled(position, add_scaled(velocity, gain, HALF), HALF_STEP)
        velocity, acceleration, before = add(velocity, gain), add(acceleration, change), wanted
        write(path[k // 2 + 1], 0, position)
    return velocity, acceleration
