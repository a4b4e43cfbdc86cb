"""Where a commanded velocity would take the vehicle: the gliding target's motion, in coarse steps."""

from quadtool_bridge.autonomy.lanes import Array, Block, vector, write
from quadtool_bridge.autonomy.reference import JERK, VELOCITY_GAIN
from quadtool_bridge.autonomy.vectors import HALF, ORIGIN, F, Real, Vec, add, add_scaled, clip_norm, scale, sub
from quadtool_bridge.jit import kernel

STEP = F(0.1)  # s between the rows of a path
HALF_STEP = F(0.05)  # also the time until a new command begins to tell
ACCELERATION_SHARE = F(0.55)  # of its gap, in half a step


@kernel
def foresee(rig: Block, progress: Block, command: Vec, hold: Real, path: Array) -> Vec:
    """Fill `path`, from the vehicle, for a command that is held for `hold` seconds and then is zero.

    Returns the acceleration at its end.
    """
    position, velocity, acceleration = ORIGIN, vector(progress.velocity), vector(progress.acceleration)
    last, limit = vector(progress.last_command), rig.acceleration
    write(path[0], 0, position)
    for k in range(2 * len(path) - 2):
        wanted = last if not k else command if (F(k) - HALF) * HALF_STEP < hold else ORIGIN
        push = clip_norm(scale(sub(wanted, velocity), VELOCITY_GAIN), limit)
        change = clip_norm(scale(sub(push, acceleration), ACCELERATION_SHARE), JERK * HALF_STEP)
        before, acceleration = velocity, add(acceleration, change)
        velocity = add_scaled(velocity, add_scaled(acceleration, change, F(-0.4)), HALF_STEP)
        position = add_scaled(position, add(before, velocity), HALF * HALF_STEP)
        write(path[k // 2 + 1], 0, position)
    return acceleration
