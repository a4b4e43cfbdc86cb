"""How fast the planner may fly: slowly near the goal, up and down, and toward where the sensor is not looking."""

import math

from quadtool_bridge.autonomy.lanes import Block, quaternion, vector
from quadtool_bridge.autonomy.reference import stopping_speed
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    F,
    Real,
    Vec,
    bearing,
    clip,
    clip_norm,
    least,
    level,
    most,
    to_body,
    unit,
)
from quadtool_bridge.jit import inline

VERTICAL_SHARE = F(0.45)  # of the top speed; a quick descent would be into the rotors' own wake
VIEW_EDGE, BLIND = F(math.radians(-5)), F(math.radians(35))  # past the view's edge: where speed is cut, and to nothing


@inline
def speed_limit(rig: Block, progress: Block) -> Real:
    steepness = abs(unit(vector(progress.aim))[2])
    speed = rig.speed * VERTICAL_SHARE / most(steepness, VERTICAL_SHARE)
    return least(speed, HALF + stopping_speed(progress.remaining, rig.acceleration))


@inline
def within_sight(rig: Block, progress: Block, velocity: Vec) -> Vec:
    forward, right, down = to_body(level(quaternion(progress.attitude)), velocity)
    off_nose = abs(bearing(right, forward + HALF * abs(down)))  # a climb's drift has no bearing to speak of
    seen = ONE if rig.side_view > F(3) else clip((rig.side_view + BLIND - off_nose) / (BLIND - VIEW_EDGE), TINY, ONE)
    return clip_norm(velocity, seen * rig.speed)
