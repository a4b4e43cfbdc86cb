"""Gazebo worlds of primitive shapes, new and Classic, as obstacles. docs/sites.md gives the rules."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from quadtool.importing.poses import sdf_pose
from quadtool.importing.sdf import Placed, read_model, refuse_unread
from quadtool.importing.solids import PRIMITIVES, Solid, shape_in, solids_of
from quadtool.importing.upright import upright_cover
from quadtool.importing.xml_tree import Node
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_sim.world.format import MAX_EXTENT, MAX_OBSTACLES
from quadtool_sim.world.shapes import make_shapes

GROUND_THICKNESS = 0.02  # m; people lift a floor or a marker a little, so that it is drawn above the ground
DEEPEST_FLOOR = 0.5  # m; a world with nothing higher is built on some other ground, and is not empty


def is_world(root: Node) -> bool:
    """An .sdf file holds either a world or a model."""
    return bool(root.all("world"))


def world_shapes(root: Node) -> Array:
    path = root.path
    if not is_world(root):
        raise InputError(f"{path}: holds no <world>" + (", only a model" if root.all("model") else ""))
    world = root.need("world")
    _check_axes(world)
    state = _apply_changes(world)
    top = read_model(world)
    if state:
        _check_names(top, state)
    pieces, count = [np.zeros((0, 8))], 0
    for name, shape, solid in _solids(top, state):
        pieces.append(cover := upright_cover(solid))
        count += len(cover)
        if count > MAX_OBSTACLES:
            raise InputError(f"{path}: more than {MAX_OBSTACLES:,} obstacles, counting the pieces of tilted ones")
        if cover[:, 1:7].max() > MAX_EXTENT or cover[:, 1:4].min() < -MAX_EXTENT:
            raise shape.error(f"{name} reaches more than {MAX_EXTENT:g} m from the origin")
    rows = np.concatenate(pieces)
    tops = rows[:, 3] + rows[:, 6]
    if len(rows) and tops.max() < -DEEPEST_FLOOR:
        raise InputError(f"{path}: all its shapes lie under z = 0, which is taken for the ground: raise them")
    kind, east, north, up, half_east, half_north, half_up, yaw = rows[tops > 0].T
    size = 2 * np.column_stack([half_north, half_east, half_up])
    return make_shapes(kind, np.column_stack([north, east, -up]), size, -yaw)


def _check_axes(world: Node) -> None:
    if globe := world.find("spherical_coordinates"):
        if (axes := globe.text_of("world_frame_orientation").upper()) not in ("", "ENU"):
            raise globe.error(f"world_frame_orientation is {axes[:40]!r}, and only ENU is read")
        if globe.has("heading_deg") and (heading := globe.number("heading_deg")) % 360:
            raise globe.error(f"heading_deg is {heading:g}: set it to 0, to take x as east and y as north")


def _apply_changes(world: Node) -> Node | None:
    """Adds and removes the models that the saved state says to, and returns that state."""
    if state := world.find("state"):
        refuse_unread(state)
        deleted = {name.text for group in state.all("deletions") for name in group.all("name")}
        inserted = [model for group in state.all("insertions") for model in group.all("model")]
        models = world.children + inserted
        world.children = [node for node in models if (node.name or node.text_of("name") or None) not in deleted]
    return state


def _check_names(world: Placed, state: Node) -> None:
    counts = Counter(child.name for child in world.model.children)
    for saved in state.all("model"):
        if counts[saved.name] > 1:
            raise saved.error(f"the state places {saved}, and {counts[saved.name]} models have that name")


def _solids(placed: Placed, state: Node | None) -> Iterator[tuple[str, Node, Solid]]:
    """In a saved state, the poses of models and links alike are in the world's frame."""
    model, name = placed.model, f"model {placed.scope.removesuffix('::')[:200]!r}"
    saved = {(node.tag, node.name): node for node in state.children} if state else {}
    scale = tuple(state.numbers("scale", 3)) if state and state.has("scale") else (1.0, 1.0, 1.0)
    if state and min(scale) <= 0:
        raise state.error(f"the scale of {name} must be positive")
    role = "collision" if any(link.all("collision") for link in model.links) else "visual"
    for link in model.links:
        moved = saved.get(("link", link.name))
        link_pose = sdf_pose(moved) if moved and moved.find("pose") else placed.pose @ model.pose_of(link)
        for part in link.all(role):
            shape, pose = shape_in(part), link_pose @ model.pose_in_link(part, link)
            if shape.tag == "plane":
                solids = _plane(shape, pose, name, role)
            elif shape.tag in PRIMITIVES:
                solids = solids_of(shape, pose, scale)
            else:
                raise shape.error(f"{name} has a {shape.tag} for its {role}, and only primitive shapes are read")
            yield from ((name, shape, solid) for solid in solids)
    for child, inner in zip(model.children, placed.children(), strict=True):
        moved = state if child.merged else saved.get(("model", child.name))
        if moved and not child.merged and moved.find("pose"):
            inner = inner._replace(pose=sdf_pose(moved))
        yield from _solids(inner, moved)


def _plane(shape: Node, pose: Array, name: str, role: str) -> list[Solid]:
    """Nothing for the ground. Any other plane has no end if it is a collision, and is a sheet if it is a visual."""
    normal = np.array(shape.numbers("normal", 3) if shape.has("normal") else [0.0, 0.0, 1.0])
    x, y, z = pose[:3, :3] @ normal
    if np.hypot(x, y) < 1e-4 * z and pose[2, 3] <= GROUND_THICKNESS:
        return []
    if role == "collision" or normal[:2].any():
        raise shape.error(f"{name} has a plane that is tilted or above z = 0: make it a box")
    return [Solid("box", np.maximum([*shape.numbers("size", 2), 0], 1e-6) / 2, pose)]
