"""Checking the sensor's mounting by where it sees the floor, while the vehicle stands on it."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, column, quaternion, write_column
from quadtool_bridge.autonomy.sensor import Mount
from quadtool_bridge.autonomy.vectors import nose_heading, to_world
from quadtool_bridge.jit import kernel
from quadtool_bridge.preflight.finding import Finding

TRIALS, SAMPLE, THICKNESS = 400, 1500, 0.04  # planes that are tried, on so many points; m
STEEPEST = math.radians(40)  # a steeper plane is a wall
SQUARE, WALL_HEIGHT = 0.3, 0.4  # m; a square with something low over it is a slice of a wall, and no floor
LEAST_POINTS, LEAST_BREADTH = 60, 0.25  # on the floor, and m of their spread in its narrower direction
MOST_TILT = 3.0  # degrees
DEPTHS = 0.05, 1.6  # m below the sensor: on its legs, or on a table
STAND = "stand the vehicle on level ground with some clear metres in view"


@kernel
def levelled(points: Array, mount: Array, attitude: Array) -> Array:
    """From the sensor's frame to NED about it."""
    result = np.empty_like(points)
    for k in range(points.shape[1]):
        on_body = to_world(quaternion(mount), column(points, k))
        write_column(result, k, to_world(quaternion(attitude), on_body))
    return result


def floor_findings(points: Array, mount: Mount, attitude: Array, radius: float) -> list[Finding]:
    """For points in the sensor's frame. A floor cannot show an error of yaw, unless the sensor is also tilted."""
    points = levelled(points, np.array(mount.attitude), attitude.astype(float)).T
    plane = _floor_in(points[np.linalg.norm(points, axis=1) > radius])
    remount = "mount it as the bundle's sensor file says, or train with a file that says how it is mounted"
    if plane is None:
        return [Finding("the sensor sees no floor below it: is it covered, or upside down?", f"{STAND}; {remount}")]
    north, east, _ = plane
    if (tilt := math.degrees(math.atan(math.hypot(north, east)))) <= MOST_TILT:
        return []
    heading = nose_heading(attitude)
    ahead, right = (
        north * math.cos(heading) + east * math.sin(heading),
        east * math.cos(heading) - north * math.sin(heading),
    )
    pitch, roll = math.degrees(math.atan(ahead)), -math.degrees(math.atan(right))
    problem = (
        f"the sensor sees the floor tilted by {tilt:.1f}°: it is off by {roll:+.1f}° of roll, {pitch:+.1f}° of pitch"
    )
    return [Finding(problem, f"{STAND}; {remount}")]


def _floor_in(points: Array) -> Array | None:
    """The slopes to the north and east, and the depth, of the fullest plane below with little beneath it."""
    if len(points) < LEAST_POINTS:
        return None
    rng = np.random.default_rng(0)
    points = rng.permutation(points)[: 20 * SAMPLE]
    points = points[points[:, 2] > -math.tan(STEEPEST) * np.hypot(points[:, 0], points[:, 1])]
    lowest = points[np.argsort(-points[:, 2] / np.linalg.norm(points, axis=1))]
    trials = lowest[(len(lowest) * rng.random((TRIALS, 3)) ** 3).astype(int)] if len(lowest) else np.zeros((0, 3, 3))
    planes = np.einsum("nij,nj->ni", np.linalg.pinv(_basis(trials)), trials[..., 2])
    likely = (np.hypot(*planes.T[:2]) < math.tan(STEEPEST)) & (DEPTHS[0] < planes[:, 2]) & (planes[:, 2] < DEPTHS[1])
    if not likely.any():
        return None
    below = points[:SAMPLE, 2] - planes[likely] @ _basis(points[:SAMPLE]).T
    plane = planes[likely][((abs(below) < THICKNESS).sum(axis=1) - 5 * (below > 3 * THICKNESS).sum(axis=1)).argmax()]
    for _ in range(3):
        floor = points[abs(points[:, 2] - _basis(points) @ plane) < THICKNESS]
        plane = np.linalg.lstsq(_basis(floor), floor[:, 2])[0]
    heights, squares = _basis(points) @ plane - points[:, 2], (points[:, :2] // SQUARE) @ [1, 1e4]
    walled = np.isin(squares, squares[(heights > 3 * THICKNESS) & (heights < WALL_HEIGHT)])
    floor, beneath = points[(abs(heights) < THICKNESS) & ~walled], (heights < -3 * THICKNESS).sum()
    if len(floor) < LEAST_POINTS or beneath > len(floor) / 4 or plane[2] < DEPTHS[0]:
        return None
    return plane if np.linalg.eigvalsh(np.cov(floor[:, :2].T))[0] > LEAST_BREADTH**2 else None


def _basis(points: Array) -> Array:
    return np.concatenate([points[..., :2], np.ones_like(points[..., :1])], axis=-1)
