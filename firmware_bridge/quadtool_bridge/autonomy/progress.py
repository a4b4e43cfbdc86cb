"""The records that the planner's kernels share: what is fixed for a vehicle, and how its flight stands."""

import math

import numpy as np

from quadtool_bridge.autonomy.depth import HITS, lens_for
from quadtool_bridge.autonomy.itinerary import EDGE_WIDTH, MAX_EDGES
from quadtool_bridge.autonomy.lanes import PLAN_HZ, Array
from quadtool_bridge.autonomy.movers import MOVERS
from quadtool_bridge.autonomy.reference import Envelope
from quadtool_bridge.autonomy.route import MAX_CORNERS
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.sight import SIGHT
from quadtool_bridge.autonomy.surfaces import SURFACES

PATIENCE = 1.2  # s
VIEW_SHARE = 0.75  # of the sensor's view above and below, within which it climbs and descends into the unseen

RIG = np.dtype(
    [
        ("radius", np.float32),  # the envelope
        ("speed", np.float32),
        ("acceleration", np.float32),
        ("mount_position", np.float32, 3),
        ("mount_attitude", np.float32, 4),
        ("climb", np.float32),  # slopes
        ("descent", np.float32),
        ("side_view", np.float32),  # rad from the nose
        ("all_round", np.int32),  # whether it sees behind too
        ("patience", np.int32),  # steps without headway, after which it creeps
        ("changes_level", np.int32),  # to pass movers; not in training, where the planner must learn to dodge them
        ("edge_count", np.int32),  # of a mission's fences
        ("edges", np.float32, (MAX_EDGES, EDGE_WIDTH)),
    ]
)
# Vectors are NED; those that say "to" are from the vehicle.
PROGRESS = np.dtype(
    [
        ("fence", np.float32, (2, 3)),
        ("floor", np.float32),
        ("corners", np.float32, (MAX_CORNERS, 3)),
        ("corner_count", np.int32),
        ("leg", np.int32),
        ("position", np.float32, 3),  # at the last scan
        ("velocity", np.float32, 3),
        ("attitude", np.float32, 4),
        ("course", np.float32, 4),  # the frame of features and actions: level, and facing the aim
        ("aim", np.float32, 3),  # to the farthest point of the route that is in plain sight
        ("beacon", np.float32, 3),  # to the farthest point of the route that it runs nearly straight to
        ("ahead", np.float32, 3),  # to the look-ahead point
        ("opening", np.float32, 3),  # unit vector
        ("remaining", np.float32),  # m to the end of the route
        ("command", np.float32, 3),  # the velocity that is passed on in this step
        ("last_command", np.float32, 3),
        ("glide", np.float32, (2, 3)),  # the velocity and the acceleration that the commands so far should have led to
        ("nearest", np.float32),  # the least that has remained of this route
        ("waited", np.int32),  # steps since that last fell
        ("creeping", np.int32),  # steps for which it is still to follow the route exactly
        ("approaching", np.int32),
        ("arrived", np.int32),
        ("sight", SIGHT),
        ("hits", HITS),
        ("movers", MOVERS),
        ("surfaces", SURFACES),
    ],
    align=True,
)


def rig_for(envelope: Envelope, sensor: Sensor, hz: int = PLAN_HZ) -> Array:
    up, down, side = sensor.view_ahead
    slopes = (math.tan(math.radians(VIEW_SHARE * min(angle, 45))) for angle in (up, down))
    limits = envelope.radius, envelope.speed, envelope.acceleration
    view = sensor.mount.position, sensor.mount.attitude, *slopes, math.radians(side), side > 170
    return np.array([(*limits, *view, round(PATIENCE * hz), False, 0, 0)], RIG)


def blank_progress(sensor: Sensor, count: int) -> Array:
    progress = np.zeros(count, PROGRESS)
    progress["sight"]["lens"] = lens_for(sensor)
    return progress
