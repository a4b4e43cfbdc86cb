"""A depth camera's image as a cloud."""

import math
from typing import NamedTuple

import numpy as np

from quadtool_bridge.sensors.cloud import MAX_POINTS, Cloud, View
from quadtool_bridge.sensors.returns import Array, BadSweep, cloud_of, from_optical


class Intrinsics(NamedTuple):
    """Of a pinhole, in pixels. The middle of the top left pixel is (0, 0)."""

    fx: float
    fy: float
    cx: float
    cy: float


def view_of(lens: Intrinsics, width: int, height: int) -> View:
    """A box of azimuth and elevation inside the image. The image's corners reach least far up and down."""
    half_width = math.atan(min(lens.cx, width - 1 - lens.cx) / lens.fx)
    up, down = (math.atan(rows / lens.fy * math.cos(half_width)) for rows in (lens.cy, height - 1 - lens.cy))
    return View(math.degrees(2 * half_width), math.degrees(up + down), math.degrees(up - down) / 2)


@np.errstate(over="ignore", invalid="ignore")
def depth_cloud(image: Array, lens: Intrinsics, time: float) -> Cloud:
    """`image` holds depth along the optical axis, as uint16 in mm or as floats in m."""
    height, width = image.shape
    if not (1 <= lens.fx < 1e6 and 1 <= lens.fy < 1e6 and 0 < lens.cx < width - 1 and 0 < lens.cy < height - 1):
        raise BadSweep(f"{lens} do not fit an image of {width} × {height}")
    depths = image.astype(np.float32)
    if image.dtype.kind == "u":
        depths *= 1e-3
    elif ((depths < 0) & (depths > -np.inf)).any():
        raise BadSweep("the depth image has negative depths")
    np.copyto(depths, np.inf, where=~(depths > 0))
    rows, columns, nearest = _nearest_in_each_block(depths)
    points = from_optical((columns - lens.cx) / lens.fx * nearest, (rows - lens.cy) / lens.fy * nearest, nearest)
    return cloud_of(points, None, time, view_of(lens, width, height))


def _nearest_in_each_block(depths: Array) -> tuple[Array, Array, Array]:
    """The row, column and depth of each block's nearest pixel."""
    height, width = depths.shape
    side = 1
    while (down := math.ceil(height / side)) * (across := math.ceil(width / side)) > MAX_POINTS:
        side += 1
    padded = np.pad(depths, [(0, -height % side), (0, -width % side)], constant_values=np.inf)
    within = padded.reshape(down, side, across, side).swapaxes(1, 2).reshape(down, across, -1).argmin(axis=2)
    rows = side * np.arange(down)[:, None] + within // side
    columns = side * np.arange(across) + within % side
    return rows, columns, padded[rows, columns]
