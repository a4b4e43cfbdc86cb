"""The simulated LiDAR. Its rays form upright fans; a shape is tested only against the fans whose plane cuts it."""

import math
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.lanes import LANES, Array, Block, column, load, load4, quaternion, vector, write_column
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.autonomy.vectors import (
    HALF,
    ONE,
    TINY,
    ZERO,
    F,
    Real,
    Vec,
    add,
    add_scaled,
    bearing,
    compose,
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
from quadtool_sim.world.shapes import BOX, CYLINDER, MISS, SPHERE, centre_at, in_own_axes, ray_to

FAN_SPACING = 1.0  # degrees; a pole of 10 cm radius spans 1.15° at 10 m
FAN_RAYS, BUNCH = 32, 8  # rays are traced a bunch at a time
PRESETS = Path(__file__).parents[1] / "presets" / "sensors"


Axes = tuple[Vec, Vec, Vec]  # the sensor's forward, right and down


@inline
def _seen_along(axes: Axes, from_place: Vec) -> Vec:
    """A place in the sensor's frame."""
    return -dot(axes[0], from_place), -dot(axes[1], from_place), -dot(axes[2], from_place)


@inline
def _cut_by(kind: int, half: Vec, origin: Vec, normal: Vec) -> bool:
    """Whether the plane through `origin` cuts a shape, all in the shape's own axes."""
    if kind == BOX:
        across = half[0] * abs(normal[0]) + half[1] * abs(normal[1])
    else:
        across = half[0] * math.sqrt(normal[0] * normal[0] + normal[1] * normal[1])
    return abs(dot(origin, normal)) <= across + half[2] * abs(normal[2])


@inline
def _trace_fan(
    kind: int, half: Vec, origin: Vec, ahead: Vec, down: Vec, rays: Array, bunches: tuple[int, int], ranges: Array
) -> None:
    for k in range(np.uint32(BUNCH * bunches[0]), np.uint32(BUNCH * bunches[1])):
        direction = add_scaled(scale(ahead, rays[0, k]), down, rays[1, k])
        ranges[k] = least(ray_to(kind, half, origin, direction), ranges[k])


@inline
def _bunches_around(middle: Vec, bulk: Real, rays: Array) -> tuple[int, int]:
    """The bunches of each fan's rays that may cut a sphere, given in the sensor's frame."""
    level, first, stop = math.sqrt(middle[0] * middle[0] + middle[1] * middle[1]), 0, FAN_RAYS // BUNCH
    for k in range(BUNCH, FAN_RAYS if level > F(1.05) * bulk else 0, BUNCH):
        first += middle[2] * rays[0, k - 1] - level * rays[1, k - 1] > bulk
        stop -= level * rays[1, k] - middle[2] * rays[0, k] > bulk
    return first, stop


@inline
def _fans_around(spheres: Array, reach: Real, fans: Array, rays: Array, spans: Array) -> None:
    """For spheres in the sensor's frame, with squared radii: the first of the fans that may cut each, and the stop."""
    count, first = F(fans.shape[1]), bearing(fans[1, 0], fans[0, 0])
    per_radian, wide = (
        (count - ONE) / (-F(2) * first),
        first < F(-1.5),
    )  # enough for a shape to reach in from both sides
    top, bottom = (rays[0, 0], rays[1, 0]), (rays[0, -1], rays[1, -1])
    side = (fans[0, -1], fans[1, -1]) if fans[0, -1] > ZERO else (ZERO, ZERO)
    for k in range(spheres.shape[1]):
        (x, y, z), bulk = column(spheres, k), math.sqrt(spheres[3, k])
        level = math.sqrt(x * x + y * y)
        above, below, beside = (
            level * top[1] - z * top[0],
            z * bottom[0] - level * bottom[1],
            abs(y) * side[0] - x * side[1],
        )
        at = (bearing(y, x) - first) * per_radian
        spread = bearing(bulk, math.sqrt(most(level * level - bulk * bulk, ZERO))) * per_radian + F(0.05)
        over = level <= F(1.05) * bulk
        whole = over | (wide & ((at < spread) | (at + spread > count - ONE)))
        unseen = (norm((x, y, z)) > reach + bulk) | ((most(most(above, below), beside) > bulk) & (not over))
        stop = count if whole else least(np.floor(at + spread) + ONE, count)
        spans[0, k], spans[1, k] = ZERO if whole else most(np.ceil(at - spread), ZERO), ZERO if unseen else stop


@inline
def _part_in_range(shape: Block, origin: Vec, reach: Real) -> tuple[Vec, Vec]:
    """Only that part of a tall shape can be hit. Returns its half sizes, and the sensor's place from its centre."""
    top, bottom = most(-shape.half[2], origin[2] - reach), least(shape.half[2], origin[2] + reach)
    half = shape.half[0], shape.half[1], HALF * most(bottom - top, ZERO)
    return half, (origin[0], origin[1], origin[2] - HALF * (bottom + top))


@inline
def _trace(
    shape: Block, origin: Vec, axes: Axes, reach: Real, span: tuple[Real, Real], fans: Array, rays: Array, ranges: Array
) -> None:
    """Shorten `ranges` to one shape. `origin` is the sensor's place from the shape's centre."""
    half, kind, (part, from_part), (first, stop) = (
        vector(shape.half),
        shape.kind,
        _part_in_range(shape, origin, reach),
        span,
    )
    bulk = norm(part)
    bunches = _bunches_around(_seen_along(axes, from_part), bulk, rays)
    forward, right, down = in_own_axes(shape, axes[0]), in_own_axes(shape, axes[1]), in_own_axes(shape, axes[2])
    origin, from_part = in_own_axes(shape, origin), in_own_axes(shape, from_part)
    for f in range(np.uint32(first), np.uint32(stop)):
        ahead = add_scaled(scale(forward, fans[0, f]), right, fans[1, f])
        normal = add_scaled(scale(right, fans[0, f]), forward, -fans[1, f])
        if _cut_by(kind, part, from_part, normal) and dot(from_part, ahead) < bulk:
            # A constant kind in each call lets the loop over the rays vectorise.
            if kind == BOX:
                _trace_fan(BOX, half, origin, ahead, down, rays, bunches, ranges[f])
            elif kind == CYLINDER:
                _trace_fan(CYLINDER, half, origin, ahead, down, rays, bunches, ranges[f])
            else:
                _trace_fan(SPHERE, half, origin, ahead, down, rays, bunches, ranges[f])


@kernel
def _trace_all(
    shapes: Array,
    near: Array,
    position: Vec,
    axes: Axes,
    time: Real,
    reach: Real,
    fans: Array,
    rays: Array,
    ranges: Array,
) -> None:
    spheres, spans = np.empty((4, len(near)), np.float32), np.empty((2, len(near)), np.float32)
    for k in range(len(near)):
        shape = shapes[np.uint32(near[k])]
        part, from_part = _part_in_range(shape, sub(position, centre_at(shape, time)), reach)
        write_column(spheres, k, _seen_along(axes, from_part))
        spheres[3, k] = dot(part, part)
    _fans_around(spheres, reach, fans, rays, spans)
    for k in range(len(near)):
        if spans[0, k] < spans[1, k]:
            shape = shapes[np.uint32(near[k])]
            _trace(
                shape,
                sub(position, centre_at(shape, time)),
                axes,
                reach,
                (spans[0, k], spans[1, k]),
                fans,
                rays,
                ranges,
            )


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
    mount: Array,
    reach: Real,
    noise: Real,
    draw: int,
    scans: Array,
) -> None:
    found = np.empty(len(index.shapes), np.int32)
    ranges = np.empty(directions.shape[1], np.float32)
    by_fan = ranges.reshape(fans.shape[1], rays.shape[1])
    xs, ys, zs = directions[0], directions[1], directions[2]
    for n in range(first, first + len(scans)):
        position, attitude = load(states[n // LANES].position, n % LANES), load4(states[n // LANES].attitude, n % LANES)
        position, attitude = add(position, to_world(attitude, vector(mount))), compose(attitude, quaternion(mount[3:]))
        down = to_body(attitude, (ZERO, ZERO, ONE))
        for k in range(len(ranges)):
            descent = dot(down, (xs[k], ys[k], zs[k]))
            ranges[k] = -position[2] / descent if descent > TINY else MISS
        axes = (
            to_world(attitude, (ONE, ZERO, ZERO)),
            to_world(attitude, (ZERO, ONE, ZERO)),
            to_world(attitude, (ZERO, ZERO, ONE)),
        )
        near = found[: nearby(index, worlds[n], position, reach, found)]
        _trace_all(index.shapes, near, position, axes, times[n], reach, fans, rays, by_fan)
        stream, scan = scrambled(draw + n), scans[n - first]
        for k in range(len(ranges)):
            ranges[k] = most(ranges[k] + noise * gaussian(stream + k), ZERO) if ranges[k] <= reach else ZERO
        for axis in range(3):
            for k in range(len(ranges)):
                scan[axis, k] = ranges[k] * directions[axis, k]


def load_sensor(name_or_file: str) -> Sensor:
    presets = {path.stem: path for path in sorted(PRESETS.glob("*.toml"))}
    if name_or_file not in presets and not Path(name_or_file).exists():
        raise InputError(f"sensor {name_or_file!r} is neither a file nor a preset ({', '.join(presets)})")
    return read_toml(presets.get(name_or_file, Path(name_or_file)), Sensor)


class Lidar:
    def __init__(self, sensor: Sensor, index: Index) -> None:
        self._index, self._reach, self._noise = index, F(sensor.range), F(sensor.noise)
        azimuths, dips = (
            _centred(sensor.width, math.ceil(sensor.width / FAN_SPACING)),
            _centred(sensor.height, FAN_RAYS) - math.radians(sensor.elevation),
        )
        self._mount = np.array([*sensor.mount.position, *sensor.mount.attitude], np.float32)
        self._fans, self._rays = (np.array([np.cos(a), np.sin(a)], np.float32) for a in (azimuths, dips))
        level = np.outer(self._fans, self._rays[0]).reshape(2, -1)
        self.directions = np.vstack([level, np.tile(self._rays[1], len(azimuths))])  # (3, ray), in the sensor's frame

    def scan(self, worlds: Array, states: Array, times: Array, draw: int, vehicles: range = range(1)) -> Array:
        """Points, (vehicle, 3, ray) in the sensor's frame, from true states. A ray with no return gives zeros."""
        scans = np.empty((len(vehicles), *self.directions.shape), np.float32)
        geometry = self._fans, self._rays, self.directions, self._mount, self._reach
        _scan(vehicles.start, self._index, worlds, states, times, *geometry, self._noise, draw, scans)
        return scans


def _centred(span: float, count: int) -> Array:
    return np.radians(((np.arange(count) + 0.5) / count - 0.5) * span)
