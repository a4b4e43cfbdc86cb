"""Obstacles as records, and their geometry."""

import math

import numpy as np
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import Array, Block, vector
from quadtool_bridge.autonomy.vectors import ONE, TINY, TWO, ZERO, Real, Vec, add_scaled, dot, least, most, norm, sub
from quadtool_bridge.jit import inline

BOX, CYLINDER, SPHERE = range(3)
KIND_NAMES = "box", "cylinder", "sphere"
SHAPE = np.dtype(
    [
        ("kind", np.int32),
        ("mapped", np.int32),
        ("centre", np.float32, 3),  # at t = 0
        ("half", np.float32, 3),  # half the size along the shape's own axes
        ("cos", np.float32),  # of the yaw
        ("sin", np.float32),
        ("leg", np.float32, 3),  # from the centre to the far end of a mover's track
        ("pace", np.float32),  # legs a second
    ]
)
MISS = np.float32(1e9)


def make_shapes(
    kind: ArrayLike,
    centre: ArrayLike,
    size: ArrayLike,
    yaw: ArrayLike = 0.0,
    mapped: ArrayLike = False,
    leg: ArrayLike = (0.0, 0.0, 0.0),
    speed: ArrayLike = 0.0,
) -> Array:
    """One shape for each row of `centre`. A round shape's `size` holds its diameter."""
    shapes = np.zeros(len(np.asarray(centre)), SHAPE)
    shapes["kind"], shapes["mapped"], shapes["centre"], shapes["half"] = kind, mapped, centre, np.divide(size, 2)
    shapes["cos"], shapes["sin"], shapes["leg"] = np.cos(yaw), np.sin(yaw), leg
    shapes["pace"] = np.divide(speed, np.maximum(np.linalg.norm(shapes["leg"], axis=1), 1e-9))
    return shapes


def extents(shapes: Array) -> tuple[Array, Array]:
    """The corners of the upright box around all the places that each shape ever takes."""
    cos, sin, (x, y, z) = abs(shapes["cos"]), abs(shapes["sin"]), shapes["half"].T
    half = np.column_stack([cos * x + sin * y, sin * x + cos * y, z])
    centre, leg = shapes["centre"], shapes["leg"]
    return centre + np.minimum(leg, 0) - half, centre + np.maximum(leg, 0) + half


@inline
def centre_at(shape: Block, time: Real) -> Vec:
    if not shape.pace:
        return vector(shape.centre)
    phase = time * shape.pace
    return add_scaled(vector(shape.centre), vector(shape.leg), ONE - abs(ONE - phase + TWO * np.floor(phase / TWO)))


@inline
def in_own_axes(shape: Block, a: Vec) -> Vec:
    return shape.cos * a[0] + shape.sin * a[1], shape.cos * a[1] - shape.sin * a[0], a[2]


@inline
def distance_to(shape: Block, point: Vec, time: Real) -> Real:
    """Zero inside."""
    x, y, z = offset = in_own_axes(shape, sub(point, centre_at(shape, time)))
    above = most(abs(z) - shape.half[2], ZERO)
    if shape.kind == SPHERE:
        return most(norm(offset) - shape.half[0], ZERO)
    if shape.kind == CYLINDER:
        return norm((most(math.sqrt(x * x + y * y) - shape.half[0], ZERO), ZERO, above))
    return norm((most(abs(x) - shape.half[0], ZERO), most(abs(y) - shape.half[1], ZERO), above))


@inline
def _slab(origin: Real, direction: Real, half: Real) -> tuple[Real, Real]:
    """Where a ray enters and leaves the space within `half` of a plane."""
    inverse = ONE / (direction + TINY)
    one, other = (-half - origin) * inverse, (half - origin) * inverse
    return least(one, other), most(one, other)


@inline
def _round(origin: Vec, direction: Vec, radius: Real) -> tuple[Real, Real]:
    inverse = ONE / (dot(direction, direction) + TINY)
    middle = -dot(origin, direction) * inverse
    closest = add_scaled(origin, direction, middle)
    inside = radius * radius - dot(closest, closest)
    spread = math.sqrt(most(inside, ZERO) * inverse) if inside >= ZERO else -MISS
    return middle - spread, middle + spread


@inline
def _both(a: tuple[Real, Real], b: tuple[Real, Real]) -> tuple[Real, Real]:
    return most(a[0], b[0]), least(a[1], b[1])


@inline
def ray_to(kind: int, half: Vec, origin: Vec, direction: Vec) -> Real:
    """The length of a ray, given in the shape's own axes, to its surface; `MISS` if it has none."""
    if kind == SPHERE:
        enter, leave = _round(origin, direction, half[0])
    else:
        if kind == CYLINDER:
            across = _round((origin[0], origin[1], ZERO), (direction[0], direction[1], ZERO), half[0])
        else:
            across = _both(_slab(origin[0], direction[0], half[0]), _slab(origin[1], direction[1], half[1]))
        enter, leave = _both(across, _slab(origin[2], direction[2], half[2]))
    return enter if (enter <= leave) & (enter > ZERO) else MISS
