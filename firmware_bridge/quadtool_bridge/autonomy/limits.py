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
    norm,
    to_body,
    unit,
)
from quadtool_bridge.jit import inline

VERTICAL_SHARE = F(0.45)  # of the top speed; a quick descent would be into the rotors' own wake
CROWD_SHARE = F(0.78)  # among movers. With a narrower view speed is kept, since it brings them in from ahead
VIEW_EDGE, BLIND = F(math.radians(5)), F(math.radians(35))  # past the view's edge: where speed is cut, and to nothing


@inline
def speed_limit(rig: Block, progress: Block) -> Real:
    steepness = abs(unit(vector(progress.aim))[2])
    speed = rig.speed * VERTICAL_SHARE / most(steepness, VERTICAL_SHARE)
    speed *= CROWD_SHARE if rig.all_round and progress.movers.activity > ONE else ONE
    speed = least(speed, F(1.2) + F(1.1) * norm(vector(progress.aim)))  # where little of the route is in sight
    return least(speed, HALF + stopping_speed(progress.remaining, rig.acceleration))


@inline
def within_sight(rig: Block, progress: Block, velocity: Vec) -> Vec:
    forward, right, down = to_body(level(quaternion(progress.attitude)), velocity)
    off_nose = abs(bearing(right, forward + HALF * abs(down)))  # a climb's drift has no bearing to speak of
    seen = ONE if rig.all_round else clip((rig.side_view + BLIND - off_nose) / (BLIND - VIEW_EDGE), TINY, ONE)
    return clip_norm(velocity, seen * rig.speed)
