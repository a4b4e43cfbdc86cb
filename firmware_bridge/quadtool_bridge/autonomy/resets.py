"""When the estimate jumps, what was sensed must jump with it. What was known beforehand must not."""

import math

import numpy as np

from quadtool_bridge.autonomy.lanes import Array, Block
from quadtool_bridge.autonomy.occupancy import SURVEYED, UNKNOWN


def shift_senses(flight: Block, offset: Array, turn: float) -> None:
    """Move a flight's surfaces, images, tracks and route. The turn is about the vehicle; the goal stays."""
    cos, sin, pivot = math.cos(turn), math.sin(turn), flight["position"]
    rotation = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    images, tracks = flight["sight"]["images"], flight["movers"]["tracks"]
    corners, places = flight["corners"][: flight["corner_count"] - 1], tracks["state"][:, :2]
    for points in flight["surfaces"]["points"].T, images["origin"], corners, places:
        axes = slice(points.shape[1])
        points[:] = (points - pivot[axes]) @ rotation[axes, axes] + pivot[axes] + offset[axes]
    tracks["state"][:, 2:] = tracks["state"][:, 2:] @ rotation[:2, :2]
    tracks["top"] += offset[2]
    tracks["bottom"] += offset[2]
    attitudes = images["attitude"]
    attitudes[:] = math.cos(turn / 2) * attitudes + math.sin(turn / 2) * attitudes[:, ::-1] * [-1, -1, 1, 1]


def shift_cells(cells: Array, prior: Array, voxels: Array) -> None:
    """Move all that a map has learned since it was `prior`, by whole voxels."""
    learned, voxels = np.where(cells == prior, UNKNOWN, cells), np.clip(voxels, np.negative(cells.shape), cells.shape)
    to, source = (
        tuple(slice(max(k, 0), count + min(k, 0)) for k, count in zip(way, cells.shape, strict=True))
        for way in (voxels, -voxels)
    )
    cells[:] = prior
    np.copyto(cells[to], learned[source], where=(learned[source] != UNKNOWN) & (prior[to] != SURVEYED))
