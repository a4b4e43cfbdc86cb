"""The paper's baseline: model-predictive control along the A* route, as one quadratic program for each scan.

It takes the learned planner's place, and has the same sensor, map, route, mover tracks, speed limits and controller.
"""

import daqp
import numpy as np

from quadtool_bridge.autonomy.lanes import Array, row, vector, write
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import VELOCITY_GAIN, Envelope
from quadtool_bridge.autonomy.route import farther_on, rejoin
from quadtool_bridge.autonomy.scene import RADIUS, from_axis, gap_to_points, movers_of, points_within
from quadtool_bridge.autonomy.vectors import ORIGIN, F, Real, add_scaled, dot, norm, sub, unit
from quadtool_bridge.jit import kernel

STEPS, STEP = 10, 0.18  # of the horizon; s
LAG = 0.15  # s from a command to the acceleration that it asks for
PLANES = 4  # of still surfaces, and as many of movers, for each step
SIDES = 8  # of the polygons that stand in for the circles of speed and acceleration

MARGIN = 0.35  # m beyond the vehicle's radius
MOVER_MARGIN = 0.65
CRUISE = 0.8  # share of the top speed at which the tracked point runs along the route
AROUND = 0.7  # m that it may run beyond the part of the route that is in sight
EFFORT_COST = 0.04  # cost of (1 m/s²)², against (1 m)² off the tracked point
BREACH_COST = 1000.0  # cost of (1 m)² inside a margin


@kernel
def _route_ahead(progress: Array, distances: Array) -> Array:
    flight, points = progress[0], np.empty((len(distances), 3), np.float32)
    corners, position = flight.corners[: flight.corner_count], vector(flight.position)
    leg, joined = rejoin(corners, flight.leg, position)
    for k in range(len(distances)):
        write(points[k], 0, sub(farther_on(corners, leg, joined, distances[k])[0], position))
    return points


@kernel
def _planes(progress: Array, guess: Array, room: Real, mover_room: Real) -> tuple[Array, Array]:
    """Half-spaces, normal · place ≥ offset, that keep each step of a guessed path clear. An unused one is all zeros."""
    position = vector(progress[0].position)
    points, movers = (
        points_within(progress[0].surfaces, position, ORIGIN, F(8)),
        movers_of(progress),
    )
    normals, offsets = np.zeros((STEPS, 2 * PLANES, 3)), np.zeros((STEPS, 2 * PLANES))
    place, blocked = ORIGIN, False
    for k in range(STEPS):
        # Past a wall the planes would face the wrong way, so the guess stops short of one.
        blocked = blocked or gap_to_points(points, place, row(guess, k)) < F(0.3) * room
        place, time = place if blocked else row(guess, k), F((k + 1) * STEP)
        squares = (points[0] - place[0]) ** 2 + (points[1] - place[1]) ** 2 + (points[2] - place[2]) ** 2
        near = np.flatnonzero(squares < 6)
        for n in range(PLANES):
            if len(near):
                nearest = vector(points[:, near[squares[near].argmin()]])
                normal = unit(sub(place, nearest))
                write(normals[k, n], 0, normal)
                offsets[k, n] = dot(normal, nearest) + room
                heights = normal[0] * points[0, near] + normal[1] * points[1, near] + normal[2] * points[2, near]
                near = near[heights > dot(normal, nearest) + 0.12]  # the rest are behind this plane
        gaps = np.array([norm(from_axis(movers, m, place, time)) - movers[m, RADIUS] for m in range(len(movers))])
        for n, m in enumerate(np.argsort(gaps)[:PLANES]):
            normal = unit(from_axis(movers, m, place, time))
            write(normals[k, PLANES + n], 0, normal)
            offsets[k, PLANES + n] = dot(normal, add_scaled(place, normal, -gaps[m])) + mover_room
    return normals, offsets


class Mpc:
    """A `Steering`. The unknowns are an acceleration and a slack for each step; obstacles are linearised twice."""

    def __init__(self, envelope: Envelope) -> None:
        self._envelope = envelope
        self._times = STEP * np.arange(1, STEPS + 1)
        # How each step's acceleration, which begins late, shows in each step's velocity and position.
        since = np.clip(self._times[:, None] - (self._times - STEP + LAG), 0, None)
        spell = np.minimum(since, STEP)
        self._to_position = spell * (since - spell / 2)
        square = np.kron(self._to_position.T @ self._to_position + EFFORT_COST * np.eye(STEPS), np.eye(3))
        self._cost = np.block(
            [[square, np.zeros((3 * STEPS, STEPS))], [np.zeros((STEPS, 3 * STEPS)), BREACH_COST * np.eye(STEPS)]]
        )
        angles = 2 * np.pi * np.arange(SIDES // 2) / SIDES
        self._sides = np.vstack([np.column_stack([np.cos(angles), np.sin(angles), 0 * angles]), [0, 0, 2.5]])
        summed = STEP * np.tri(STEPS)
        limits = np.vstack([np.kron(np.eye(STEPS), self._sides), np.kron(summed, self._sides)])
        self._limits = np.hstack([limits, np.zeros((len(limits), STEPS))])
        self._accelerations = np.zeros((STEPS, 3))

    def __call__(self, planner: Planner) -> Array:
        flight, envelope = planner.progress[0], self._envelope
        velocity, pushed = flight["glide"][0].astype(float), LAG * flight["glide"][1]
        drift = self._times[:, None] * velocity + (self._times[:, None] - LAG / 2) * pushed
        # A tracked point far around a corner would pull the vehicle into the wall.
        along = np.minimum(CRUISE * envelope.speed * self._times, np.linalg.norm(flight["aim"]) + AROUND)
        tracked = _route_ahead(planner.progress, along.astype(np.float32))
        if abs(flight["aim"][2] - flight["ahead"][2]) > 2:  # too steep to see along
            tracked = np.outer(self._times / self._times[-1], flight["aim"])
        gradient = np.concatenate([(self._to_position.T @ (drift - tracked)).ravel(), np.zeros(STEPS)])
        reached = np.tile(self._sides @ (velocity + pushed), STEPS)
        speeds = np.maximum(envelope.speed, abs(reached))
        high = np.concatenate([np.full(len(reached), envelope.acceleration), speeds - reached])
        low = np.concatenate([np.full(len(reached), -envelope.acceleration), -speeds - reached])
        plan = self._accelerations + 0.1 / STEP * np.diff(self._accelerations, axis=0, append=0)
        rooms = F(envelope.radius + MARGIN), F(envelope.radius + MOVER_MARGIN)
        for _ in range(2):
            normals, offsets = _planes(planner.progress, (drift + self._to_position @ plan).astype(np.float32), *rooms)
            step, _ = used = np.nonzero(normals.any(axis=2))
            rows = (self._to_position[step, :, None] * normals[used][:, None]).reshape(len(step), 3 * STEPS)
            matrix = np.vstack([self._limits, np.hstack([rows, np.eye(STEPS)[step]])])
            least = np.concatenate([low, offsets[used] - (normals[used] * drift[step]).sum(axis=1)])
            solution, _, outcome, _ = daqp.solve(
                self._cost, gradient, matrix, np.append(high, np.full(len(step), 1e30)), least
            )
            if outcome < 1:
                self._accelerations[:] = 0
                return np.zeros((1, 3), np.float32)
            plan = solution[: 3 * STEPS].reshape(STEPS, 3)
        self._accelerations = plan
        command = velocity + pushed / 3 + plan[0] / VELOCITY_GAIN
        return (command * min(1, envelope.speed / (np.linalg.norm(command) + 1e-9)))[None].astype(np.float32)
