"""The simulated LiDAR. Its rays form upright fans; a shape is tested only against the fans whose plane cuts it."""

import math
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.lanes import LANES, Array, Block, load, load4, vector
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    Quat,
    Real,
    Vec,
    add_scaled,
    dot,
    least,
    most,
    norm,
    scale,
    sub,
    to_body,
    to_world,
)
from quadtool_bridge.errors import InputError
from quadtool_bridge.files import read_toml
from quadtool_bridge.jit import inline, kernel
from quadtool_sim.noise import gaussian, scrambled
from quadtool_sim.world.index import Index, nearby
from quadtool_sim.world.shapes import BOX, CYLINDER, MISS, SPHERE, centre_at, distance_to, in_own_axes, ray_to

FAN_SPACING = 1.0  # degrees; a pole of 10 cm radius spans 1.15° at 10 m
FAN_RAYS = 32


@inline
def _cut_by(kind: int, half: Vec, origin: Vec, normal: Vec) -> bool:
    """Whether the plane through `origin` cuts a shape, all in the shape's own axes."""
    if kind == BOX:
        across = half[0] * abs(normal[0]) + half[1] * abs(normal[1])
    else:
        across = half[0] * math.sqrt(normal[0] * normal[0] + normal[1] * normal[1])
    return abs(dot(origin, normal)) <= across + half[2] * abs(normal[2])


@inline
def _trace_fan(kind: int, half: Vec, origin: Vec, ahead: Vec, down: Vec, rays: Array, ranges: Array) -> None:
    for k in range(len(ranges)):
        direction = add_scaled(scale(ahead, rays[0, k]), down, rays[1, k])
        ranges[k] = least(ray_to(kind, half, origin, direction), ranges[k])


@inline
def _trace(
    shape: Block, origin: Vec, attitude: Quat, reach: Real, fans: Array, rays: Array, cut: Array, ranges: Array
) -> None:
    """Shorten `ranges` to one shape. `origin` is the sensor's place from the shape's centre."""
    forward = in_own_axes(shape, to_world(attitude, (ONE, ZERO, ZERO)))
    right = in_own_axes(shape, to_world(attitude, (ZERO, ONE, ZERO)))
    down = in_own_axes(shape, to_world(attitude, (ZERO, ZERO, ONE)))
    origin, half, kind = in_own_axes(shape, origin), vector(shape.half), shape.kind
    # Only the part of a tall shape that is in range can be hit.
    top, bottom = most(-half[2], origin[2] - reach), least(half[2], origin[2] + reach)
    part, from_part = (
        (half[0], half[1], HALF * (bottom - top)),
        (origin[0], origin[1], origin[2] - HALF * (bottom + top)),
    )
    bulk = norm(part)
    for f in range(len(cut)):
        ahead, normal = (
            add_scaled(scale(forward, fans[0, f]), right, fans[1, f]),
            add_scaled(scale(right, fans[0, f]), forward, -fans[1, f]),
        )
        cut[f] = _cut_by(kind, part, from_part, normal) & (dot(from_part, ahead) < bulk)
    for f in range(len(cut)):
        if cut[f]:
            ahead = add_scaled(scale(forward, fans[0, f]), right, fans[1, f])
            # A constant kind in each call lets the loop over the rays vectorise.
            if kind == BOX:
                _trace_fan(BOX, half, origin, ahead, down, rays, ranges[f])
            elif kind == CYLINDER:
                _trace_fan(CYLINDER, half, origin, ahead, down, rays, ranges[f])
            else:
                _trace_fan(SPHERE, half, origin, ahead, down, rays, ranges[f])


@kernel
def _scan(
    first: int,
    index: Index,
    worlds: Array,
    states: Array,
    times: Array,
    fans: Array,
    rays: Array,
    directions: Array,
    reach: Real,
    noise: Real,
    draw: int,
    scans: Array,
) -> None:
    found, cut = np.empty(len(index.shapes), np.int32), np.empty(fans.shape[1], np.bool_)
    ranges = np.empty(directions.shape[1], np.float32)
    by_fan = ranges.reshape(fans.shape[1], rays.shape[1])
    xs, ys, zs = directions[0], directions[1], directions[2]
    for n in range(first, first + len(scans)):
        position, attitude = load(states[n // LANES].position, n % LANES), load4(states[n // LANES].attitude, n % LANES)
        down = to_body(attitude, (ZERO, ZERO, ONE))
        for k in range(len(ranges)):
            descent = dot(down, (xs[k], ys[k], zs[k]))
            ranges[k] = -position[2] / descent if descent > TINY else MISS
        for k in range(nearby(index, worlds[n], position, reach, found)):
            shape = index.shapes[found[k]]
            if distance_to(shape, position, times[n]) < reach:
                _trace(shape, sub(position, centre_at(shape, times[n])), attitude, reach, fans, rays, cut, by_fan)
        stream, scan = scrambled(draw + n), scans[n - first]
        for k in range(len(ranges)):
            ranges[k] = most(ranges[k] + noise * gaussian(stream + k), ZERO) if ranges[k] <= reach else ZERO
        for axis in range(3):
            for k in range(len(ranges)):
                scan[axis, k] = ranges[k] * directions[axis, k]


def load_sensor(name_or_file: str) -> Sensor:
    if name_or_file == Sensor().name:
        return Sensor()
    if not Path(name_or_file).exists():
        raise InputError(f"sensor {name_or_file!r} is neither a file nor a preset ({Sensor().name})")
    return read_toml(Path(name_or_file), Sensor)


class Lidar:
    def __init__(self, sensor: Sensor, index: Index) -> None:
        self._index, self._reach, self._noise = index, F(sensor.range), F(sensor.noise)
        azimuths, dips = (
            _centred(sensor.width, math.ceil(sensor.width / FAN_SPACING)),
            _centred(sensor.height, FAN_RAYS),
        )
        self._fans, self._rays = (np.array([np.cos(a), np.sin(a)], np.float32) for a in (azimuths, dips))
        level = np.outer(self._fans, self._rays[0]).reshape(2, -1)
        self.directions = np.vstack([level, np.tile(self._rays[1], len(azimuths))])  # (3, ray), FRD

    def scan(self, worlds: Array, states: Array, times: Array, draw: int, vehicles: range = range(1)) -> Array:
        """Points, (vehicle, 3, ray) in FRD, from some vehicles' true states. A ray with no return gives zeros."""
        scans = np.empty((len(vehicles), *self.directions.shape), np.float32)
        geometry = self._fans, self._rays, self.directions, self._reach
        _scan(vehicles.start, self._index, worlds, states, times, *geometry, self._noise, draw, scans)
        return scans


def _centred(span: float, count: int) -> Array:
    return np.radians(((np.arange(count) + 0.5) / count - 0.5) * span)
