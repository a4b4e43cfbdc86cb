"""The paper's planner around its network: its position, a look-ahead point and one scan in, a nearby point out."""

import math

import numpy as np

from quadtool_bridge.autonomy.grid import PAPER_RINGS, PAPER_SECTORS
from quadtool_bridge.autonomy.lanes import LANES, Array, load, load4, quaternion, row, vector, write, write4
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import HOLDS, Envelope
from quadtool_bridge.autonomy.route import GOAL_RADIUS, MAX_CORNERS, farther_on, rejoin
from quadtool_bridge.autonomy.scene import nearness
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import HALF, ZERO, F, add_scaled, bearing, mix, norm, sub, to_body, to_world
from quadtool_bridge.jit import kernel

REACH = F(1.0)  # m that an action of 1 stands for
SPACING, CIRCLE = 3.0, F(2.5)  # m between the points of a path, at most; the look-ahead rule's radius
SECTOR, RING = F(math.radians(10)), F(math.radians(7.5))

FEATURES = (
    ("position", 3, "m", "NED"),
    ("look_ahead_point", 3, "m", "FRD"),
    ("grid", PAPER_SECTORS * PAPER_RINGS, "nearness; 12 sectors from the left, each 8 rings from the top", "sensor"),
)
FEATURE_SCALE = np.repeat(np.array([0.01, 0.3, 1], np.float32), [width for _, width, _, _ in FEATURES])
ACTIONS = (("target", 3, f"{REACH:g} m from the vehicle", "FRD"),)


@kernel
def fill_grid(scan: Array, grid: Array) -> None:
    grid[:] = 0
    for k in range(scan.shape[1]):
        x, y, z = point = scan[0, k], scan[1, k], scan[2, k]
        sector = bearing(y, x) / SECTOR + F(PAPER_SECTORS / 2)
        ring = bearing(z, math.sqrt(x * x + y * y)) / RING + F(PAPER_RINGS / 2)
        if x > ZERO and ZERO <= sector < PAPER_SECTORS and ZERO <= ring < PAPER_RINGS:
            cell = int(sector) * PAPER_RINGS + int(ring)
            grid[cell] = max(grid[cell], nearness(norm(point)))


@kernel
def look_ahead(points: Array, leg: int) -> tuple[float, float, float]:
    """The nearest point ahead; or, if the next is inside a circle around that, the middle of the two."""
    nearest, following = row(points, leg + 1), row(points, min(leg + 2, len(points) - 1))
    return nearest if norm(sub(following, nearest)) > CIRCLE else mix(nearest, following, HALF)


@kernel
def _observe(progress: Array, states: Array, first: int, scans: Array, features: Array) -> None:
    for n in range(first, first + len(scans)):
        flight, state = progress[n], states[n // LANES]
        position, attitude = load(state.position, n % LANES), load4(state.attitude, n % LANES)
        points = flight.corners[: flight.corner_count]
        flight.leg, joined = rejoin(points, flight.leg, position)
        flight.remaining = farther_on(points, flight.leg, joined, ZERO)[1]
        flight.arrived = norm(sub(row(points, len(points) - 1), position)) < GOAL_RADIUS
        write(flight.position, 0, position)
        write4(flight.attitude, attitude)
        write(flight.ahead, 0, sub(look_ahead(points, flight.leg), position))
        write(features[n], 0, position)
        write(features[n], 3, to_body(attitude, vector(flight.ahead)))
        fill_grid(scans[n - first], features[n, 6:])


@kernel
def _plan(progress: Array, actions: Array, plans: Array) -> None:
    for n in range(len(actions)):
        offset = to_world(quaternion(progress[n].attitude), row(actions, n))
        plans[n, HOLDS] = 1
        write(plans[n], HOLDS + 1, add_scaled(vector(progress[n].position), offset, REACH))


class PaperPlanner(Planner):
    def __init__(self, envelope: Envelope, sensor: Sensor, count: int = 1) -> None:
        super().__init__(envelope, sensor, count)
        self.features = np.zeros((count, len(FEATURE_SCALE)), np.float32)

    def follow(self, vehicle: int, corners: Array) -> None:
        """The rule needs a path of points, so each leg is cut into equal parts."""
        lengths = np.linalg.norm(np.diff(corners, axis=0), axis=1)
        parts = np.ceil(lengths / max(SPACING, 2 * lengths.sum() / MAX_CORNERS)).clip(1).astype(int)
        legs = [np.linspace(corners[k], corners[k + 1], n, endpoint=False) for k, n in enumerate(parts)]
        super().follow(vehicle, np.vstack([*legs, corners[-1]]))

    def observe(self, states: Array, scans: Array, times: Array, lag: float, first: int = 0) -> Array:
        _observe(self.progress, states, first, scans, self.features)
        return self.features

    def velocities(self, actions: Array) -> Array:
        """It commands none: its plans are made from the actions themselves."""
        return actions

    def plan(self, velocities: Array) -> Array:
        _plan(self.progress, velocities, self.plans)
        return self.plans
