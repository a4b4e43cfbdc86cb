"""A scan as a depth image, which tells in one lookup whether the sensor saw through a place."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block, quaternion, vector, write_column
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
    bearing,
    least,
    norm,
    scale,
    sub,
    to_body,
    to_world,
)
from quadtool_bridge.jit import inline, kernel

PIXEL_WIDTH, PIXEL_HEIGHT = 2.0, 3.75  # degrees; a few rays each, so that their noise averages out
MAX_COLUMNS, ROWS = 180, 16
PIXELS = MAX_COLUMNS * ROWS
OUTSIDE = np.int32(PIXELS)  # the pixel of all that is out of view; its depth is 0
SURFACE = F(0.2)  # m behind a pixel's nearest return within which the others are of the same surface

# A hit's nature: earlier images say nothing of its place, saw the same there, or saw through it; or it is on a mover.
UNSURE, STILL, MOVED, MOVING = range(4)

LENS = np.dtype(
    [
        ("columns", np.int32),
        ("rows", np.int32),
        ("half_width", np.float32),  # rad
        ("top", np.float32),  # sine of the dip of the view's upper edge; rows are even in that sine
        ("span", np.float32),
        ("range", np.float32),
    ]
)
IMAGE = np.dtype(
    [
        ("time", np.float64),
        ("origin", np.float32, 3),  # of the sensor; m, NED
        ("attitude", np.float32, 4),
        ("depths", np.float32, PIXELS + 1),  # m, column by column
        ("cautious", np.float32, PIXELS + 1),  # the least of each pixel and its neighbours, against errors of pose
    ]
)
HITS = np.dtype(
    [
        ("count", np.int32),
        ("points", np.float32, (3, PIXELS)),  # m, NED; one for each pixel with a return above the floor
        ("pixels", np.int32, PIXELS),
        ("natures", np.uint8, PIXELS),
    ],
    align=True,
)

Lens = tuple[Real, Real, Real, Real, Real]


def lens_for(sensor: Sensor) -> tuple:
    """The fields of a `LENS`."""
    top, bottom = (-math.sin(math.radians(sensor.elevation + side * sensor.height / 2)) for side in (1, -1))
    columns, rows = math.ceil(sensor.width / PIXEL_WIDTH), min(round(sensor.height / PIXEL_HEIGHT), ROWS)
    return columns, rows, math.radians(sensor.width / 2), top, bottom - top, sensor.range


@inline
def in_registers(lens: Block) -> Lens:
    """A loop vectorises only if it need not read these from memory."""
    return F(lens.columns), F(lens.rows), lens.half_width, lens.top, lens.span


@inline
def pixel_of(lens: Lens, point: Vec) -> tuple[np.int32, Real]:
    """The pixel and the distance of a point in the sensor's frame."""
    columns, rows, half_width, top, span = lens
    distance = norm(point)
    across = (bearing(point[1], point[0]) / half_width * F(0.49999) + HALF) * columns
    down = (point[2] / (distance + TINY) - top) / span * rows
    inside = (across >= ZERO) & (across < columns) & (down >= ZERO) & (down < rows)
    pixel = np.int32(across if inside else ZERO) * np.int32(ROWS) + np.int32(down if inside else ZERO)
    return np.int32(pixel if inside else OUTSIDE), distance


@inline
def ray_of(lens: Lens, across: int, down: int) -> Vec:
    """The direction of a pixel's middle, in the sensor's frame."""
    columns, rows, half_width, top, span = lens
    angle, z = ((F(across) + HALF) / columns - HALF) * F(2) * half_width, top + (F(down) + HALF) / rows * span
    level = math.sqrt(ONE - z * z)
    return level * math.cos(angle), level * math.sin(angle), z


@inline
def locate(lens: Block, image: Block, point: Vec) -> tuple[np.int32, Real]:
    """The pixel and the distance of a point in the world."""
    return pixel_of(in_registers(lens), to_body(quaternion(image.attitude), sub(point, vector(image.origin))))


@kernel
def locate_all(lens: Block, image: Block, points: Array, count: int, pixels: Array, distances: Array) -> None:
    optics, origin, attitude = in_registers(lens), vector(image.origin), quaternion(image.attitude)
    xs, ys, zs = points[0], points[1], points[2]
    for k in range(count):
        pixels[k], distances[k] = pixel_of(optics, to_body(attitude, sub((xs[k], ys[k], zs[k]), origin)))


@inline
def _erode(lens: Block, depths: Array, cautious: Array) -> None:
    closed = lens.half_width > F(3.14)
    for across in range(lens.columns):
        at = across * ROWS
        left = (across - 1 if across else lens.columns - 1) * ROWS
        right = at + ROWS if across + 1 < lens.columns else 0
        cautious[at : at + ROWS] = ZERO
        if closed or 0 < across < lens.columns - 1:
            above = here = ZERO
            for down in range(lens.rows):
                below = least(depths[at + down], least(depths[left + down], depths[right + down]))
                if down:
                    cautious[at + down - 1] = least(above, least(here, below))
                above, here = here, below


@kernel
def develop(lens: Block, scan: Array, floor: Real, centre: Vec, radius: Real, image: Block, hits: Block) -> None:
    """Fill an image, whose pose is set, from a scan: (3, n) in the sensor's frame.

    A zero or non-finite point is a ray with no return. Returns from the floor are left to the fence. Those within
    `radius` of the vehicle's `centre` are from its own airframe: they hide what is behind them, and are no obstacle.
    """
    optics, depths, xs, ys, zs = in_registers(lens), image.depths, scan[0], scan[1], scan[2]
    pixels, distances, reach = np.empty(len(xs), np.uint32), np.empty(len(xs), np.float32), lens.range
    for k in range(len(xs)):
        pixel, distances[k] = pixel_of(optics, (xs[k], ys[k], zs[k]))
        pixels[k] = pixel if (distances[k] > ZERO) & (distances[k] < reach) else OUTSIDE
    returns, count = np.empty(len(xs), np.uint32), 0
    for k in range(len(xs)):
        returns[count] = k
        count += pixels[k] != OUTSIDE
    used = lens.columns * ROWS
    depths[:used] = reach
    depths[OUTSIDE] = image.cautious[OUTSIDE] = ZERO
    for k in returns[:count]:
        depths[pixels[k]] = least(distances[k], depths[pixels[k]])
    sums = np.zeros((used, 4), np.float32)
    for k in returns[:count]:
        pixel = pixels[k]
        share = F(distances[k] < depths[pixel] + SURFACE)
        for axis, value in enumerate((xs[k], ys[k], zs[k], ONE)):
            sums[pixel, axis] += share * value
    _erode(lens, depths, image.cautious)

    origin, attitude, count = vector(image.origin), quaternion(image.attitude), 0
    for pixel in range(used):
        if sums[pixel, 3]:
            mean = scale((sums[pixel, 0], sums[pixel, 1], sums[pixel, 2]), ONE / sums[pixel, 3])
            point = add(origin, to_world(attitude, mean))
            write_column(hits.points, count, point)
            hits.pixels[count], hits.natures[count] = pixel, UNSURE
            # An error of tilt lifts the floor more, the farther it is.
            count += (point[2] < floor - F(0.12) - F(0.025) * depths[pixel]) & (norm(sub(point, centre)) > radius)
    hits["count"] = count
