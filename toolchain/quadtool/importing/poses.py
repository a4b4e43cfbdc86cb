"""Poses as SDF and URDF write them, as 4 × 4 matrices."""

import numpy as np
from scipy.spatial.transform import Rotation

from quadtool.importing.xml_tree import Node
from quadtool_bridge.autonomy.lanes import Array

IDENTITY = np.eye(4)


def _pose(position: list[float], rotation: Rotation | None) -> Array:
    pose = IDENTITY.copy()
    pose[:3, 3] = position
    if rotation is not None:
        pose[:3, :3] = rotation.as_matrix()
    return pose


def _from_angles(position: list[float], angles: list[float], degrees: bool = False) -> Array:
    return _pose(position, Rotation.from_euler("xyz", angles, degrees) if any(angles) else None)


def sdf_pose(owner: Node) -> Array:
    """An element's <pose>, in whichever frame that is given."""
    pose = owner.find("pose")
    if pose is None or not pose.text:
        return IDENTITY
    match pose.get("rotation_format"):
        case "" | "euler_rpy":
            values = pose.numbers(None, 6)
            return _from_angles(values[:3], values[3:], pose.flag("degrees"))
        case "quat_xyzw":
            values = pose.numbers(None, 7)
            if np.linalg.norm(values[3:]) < 1e-6:
                raise pose.error("the quaternion is zero")
            return _pose(values[:3], Rotation.from_quat(values[3:]))
        case other:
            raise pose.error(f"rotation_format must be euler_rpy or quat_xyzw, not {other[:40]!r}")


def relative_to(owner: Node) -> str:
    """The frame that an element's <pose> names, if any. Before SDF 1.7 the attribute was `frame`."""
    pose = owner.find("pose")
    return pose.get("relative_to") or pose.get("frame") if pose else ""


def urdf_pose(owner: Node) -> Array:
    if (origin := owner.find("origin")) is None:
        return IDENTITY
    position, angles = (origin.numbers(key, 3) if origin.has(key) else [0.0] * 3 for key in ("xyz", "rpy"))
    return _from_angles(position, angles)
