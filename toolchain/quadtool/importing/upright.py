"""Covering a solid at any angle with shapes that stand upright. The cover is never smaller than the solid."""

import math
from itertools import product

import numpy as np

from quadtool.importing.solids import Solid
from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE

TOLERANCE = 0.1  # m that a cover may stand out from its solid
MAX_PIECES = 512  # for one solid; a cover that needs more is coarser instead

_CORNERS = np.array(list(product((-1, 1), repeat=3)))
_CURVED = {"box": (0, 0, 0), "cylinder": (1, 1, 0), "ellipsoid": (1, 1, 1)}  # along which of its own axes


def upright_cover(solid: Solid) -> Array:
    """A row for each piece, in the solid's z-up frame: kind, centre, half size, yaw."""
    centre, (x, y, z) = solid.pose[:3, 3].tolist(), solid.half.tolist()
    lean = math.hypot(solid.pose[0, 2], solid.pose[1, 2])  # the sine of the tilt
    if solid.kind == "box" and lean < 1e-9:
        return np.array([[BOX, *centre, x, y, z, math.atan2(solid.pose[1, 0], solid.pose[0, 0])]])
    if solid.kind == "cylinder" and 2 * lean * math.hypot(x, z) <= TOLERANCE and lean < 0.1:
        return np.array([[CYLINDER, *centre, x + lean * z, x + lean * z, z + lean * x, 0]])
    if solid.kind == "ellipsoid" and max(x, y, z) - min(x, y, z) <= TOLERANCE:
        return np.array([[SPHERE, *centre, *[max(x, y, z)] * 3, 0]])
    return _boxes(solid)


def _boxes(solid: Solid) -> Array:
    """Halves the solid along its own axes, until the upright box around each cell stays close to it."""
    rotation = solid.pose[:3, :3]
    yaws = [math.atan2(rotation[1, axis], rotation[0, axis]) for axis in range(3)]
    yaw = min(yaws, key=lambda yaw: (abs(_unturned(rotation, yaw)) @ solid.half).prod())
    tilt = _unturned(rotation, yaw)
    waste = np.linalg.norm(abs(tilt).T @ abs(tilt) - np.eye(3), axis=0) + _CURVED[solid.kind]  # per metre of each axis
    cells, half, pieces, count = np.zeros((1, 3)), solid.half.copy(), [], 0
    while len(cells):
        cover = abs(tilt) @ half
        done = solid.beyond(cells[:, None] + (_CORNERS * cover) @ tilt).max(axis=1) <= TOLERANCE
        if count + 2 * len(cells) - done.sum() > MAX_PIECES:
            done[:] = True
        rows = np.tile([BOX, *solid.pose[:3, 3], *cover, yaw], (done.sum(), 1))
        rows[:, 1:4] += cells[done] @ rotation.T
        pieces.append(rows)
        count += len(rows)
        axis = np.argmax(half * waste)
        half[axis] /= 2
        step = half[axis] * np.eye(3)[axis]
        cells = np.concatenate([cells[~done] - step, cells[~done] + step])
        # Each solid is symmetric about its axes, so a cell touches it if the cell's innermost point does.
        cells = cells[solid.beyond(np.maximum(abs(cells) - half, 0)) == 0]
    return np.concatenate(pieces)


def _unturned(rotation: Array, yaw: float) -> Array:
    cos, sin = math.cos(yaw), math.sin(yaw)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) @ rotation
