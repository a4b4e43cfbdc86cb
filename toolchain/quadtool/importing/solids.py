"""The primitive shapes of SDF and URDF."""

import math
from typing import Literal, NamedTuple

import numpy as np

from quadtool.importing.xml_tree import Node
from quadtool_bridge.autonomy.lanes import Array

PRIMITIVES = "box", "cylinder", "cone", "capsule", "sphere", "ellipsoid", "empty"


class Solid(NamedTuple):
    """Centred on its pose. A cylinder lies along its own z."""

    kind: Literal["box", "cylinder", "ellipsoid"]
    half: Array
    pose: Array

    def moved(self, pose: Array) -> "Solid":
        return Solid(self.kind, self.half, pose @ self.pose)

    def beyond(self, points: Array) -> Array:
        """How far points in its own axes are outside it. For an ellipsoid, along the radius: never too little."""
        if self.kind == "ellipsoid":
            scale = np.maximum(np.linalg.norm(points / self.half, axis=-1), 1)
            return np.linalg.norm(points, axis=-1) * (1 - 1 / scale)
        if self.kind == "cylinder":
            points = np.stack([np.hypot(points[..., 0], points[..., 1]), 0 * points[..., 1], points[..., 2]], axis=-1)
        return np.linalg.norm(np.maximum(abs(points) - self.half, 0), axis=-1)

    def reach_from(self, point: Array) -> float:
        """The radius of a sphere about the point that takes it in."""
        x, y, z = offset = abs((point - self.pose[:3, 3]) @ self.pose[:3, :3])
        if self.kind == "ellipsoid":
            return math.hypot(x, y, z) + float(self.half.max())
        if self.kind == "cylinder":
            return math.hypot(math.hypot(x, y) + self.half[0], z + self.half[2])
        return math.hypot(*(offset + self.half))


def shape_in(owner: Node) -> Node:
    """What the <geometry> of a collision or a visual holds."""
    geometry = owner.need("geometry")
    if len(geometry.children) != 1:
        raise geometry.error(f"the geometry of {owner} must hold one shape, and holds {len(geometry.children)}")
    return geometry.children[0]


def solids_of(shape: Node, pose: Array, scale: tuple[float, ...] = (1.0, 1.0, 1.0)) -> list[Solid]:
    """Of one of the `PRIMITIVES`, scaled as Gazebo Classic scales it. A cone is taken for its cylinder."""
    if shape.tag == "empty":
        return []
    if shape.tag in ("box", "ellipsoid"):
        key = "size" if shape.tag == "box" else "radii"
        if min(lengths := shape.numbers(key, 3)) < 0:
            raise shape.error(f"{key} of {shape} cannot be negative")
        size = np.maximum(np.multiply(lengths, scale), 1e-6)  # a sheet with no thickness is still in the way
        return [Solid("box", size / 2, pose) if shape.tag == "box" else Solid("ellipsoid", size, pose)]
    if shape.tag == "sphere":
        return [Solid("ellipsoid", np.full(3, shape.amount("radius") * max(scale)), pose)]
    radius, half = shape.amount("radius") * max(scale[:2]), shape.amount("length", may_be_zero=True) * scale[2] / 2
    solids = [Solid("cylinder", np.array([radius, radius, max(half, 1e-6)]), pose)]
    for end in (-half, half) if shape.tag == "capsule" else ():
        cap = pose.copy()
        cap[:3, 3] += end * pose[:3, 2]
        solids.append(Solid("ellipsoid", np.full(3, radius), cap))
    return solids
