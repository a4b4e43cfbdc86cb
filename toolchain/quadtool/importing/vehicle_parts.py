"""The links and rotors of a vehicle model, from SDF or URDF, in the model's own frame: x forward, y left, z up."""

import math
import re
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from quadtool.importing.poses import IDENTITY, urdf_pose
from quadtool.importing.sdf import read_model
from quadtool.importing.solids import PRIMITIVES, Solid, shape_in, solids_of
from quadtool.importing.xml_tree import Node
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import GRAVITY

MAX_LINKS = 1000

_MOTOR = re.compile(r"motor[-_]?model", re.IGNORECASE)
_WING = re.compile(r"lift[-_]?drag", re.IGNORECASE)
_ROTOR_NAME = re.compile(r"(?!.*(guard|mount|arm|duct))(.*[^a-z])?(rotor|prop|propeller)([^a-z].*)?", re.IGNORECASE)
_PLUGIN_KEYS = {"momentConstant": "torque_ratio", "timeConstantUp": "lag_up", "timeConstantDown": "lag_down"}


class Link(NamedTuple):
    name: str
    pose: Array
    mass: float
    centre: Array
    inertia: Array  # about its own centre of mass, in the model's axes
    solids: list[Solid]
    has_mesh: bool  # or any other collision whose size is unknown


class Rotor(NamedTuple):
    link: Link
    position: Array
    turning: str = ""  # cw or ccw, if it is known
    axis: Array = IDENTITY[2, :3]


@dataclass
class Parts:
    name: str
    links: list[Link]
    rotors: list[Rotor] = field(default_factory=list)
    motors: list[dict[str, float]] = field(default_factory=list)  # keys of [rotors], and `drag` and `prop_radius`


def sdf_parts(node: Node) -> Parts:
    top, links, plugins = read_model(node), [], []
    if top.model.parts > 100 * MAX_LINKS:
        raise node.error(f"{node} has more than {100 * MAX_LINKS:,} parts")
    for placed in top.with_descendants():
        model = placed.model
        for owner in filter(None, (model.node, placed.include)):
            plugins += [(placed.scope, plugin) for plugin in owner.all("plugin")]
        for link in model.links:
            if (inertial := link.find("inertial")) is None:
                raise link.error(f"{link} has no <inertial>, so Gazebo would give it 1 kg and 1 kg·m²: add one")
            if inertial.flag("auto"):
                raise inertial.error(f"{link} has an automatic inertia: use `gz sdf -p --expand-auto-inertials`")
            poses = {part: model.pose_in_link(part, link) for part in (inertial, *link.all("collision"))}
            links.append(_link(link, placed.scope, placed.pose @ model.pose_of(link), poses))
    return _with_rotors(node, links, plugins)


def urdf_parts(robot: Node) -> Parts:
    poses = _urdf_link_poses(robot)
    links = [
        _link(link, "", poses[link.name], {p: urdf_pose(p) for p in link.all("inertial") + link.all("collision")})
        for link in robot.all("link")
    ]
    plugins = [("", plugin) for gazebo in robot.all("gazebo") for plugin in gazebo.all("plugin")]
    parts = _with_rotors(robot, links, plugins)
    if not parts.motors and (properties := robot.find("properties")):
        parts.motors = [_pybullet_motor(properties, sum(link.mass for link in links))]
    return parts


def _urdf_link_poses(robot: Node) -> dict[str, Array]:
    """With every joint at zero."""
    names = [link.name for link in robot.all("link")]
    if len(set(names)) < len(names):
        raise robot.error(f"{robot} has two links of one name")
    children: dict[str, list[tuple[str, Node]]] = {name: [] for name in names}
    roots = set(names)
    for joint in robot.all("joint"):
        parent, child = (joint.need(end).get("link") for end in ("parent", "child"))
        if parent not in children or child not in roots:
            raise joint.error(f"{joint} names a link that does not exist, or a child that has another parent")
        roots.remove(child)
        children[parent].append((child, joint))
    poses, waiting = dict.fromkeys(roots, IDENTITY), list(roots)
    while waiting:
        for child, joint in children[parent := waiting.pop()]:
            poses[child] = poses[parent] @ urdf_pose(joint)
            waiting.append(child)
    if len(roots) != 1 or len(poses) < len(names):
        raise robot.error(f"the joints of {robot} must join all its links into one tree")
    return poses


def _link(link: Node, scope: str, pose: Array, poses: dict[Node, Array]) -> Link:
    """`poses` holds those of its inertial and its collisions, within it."""
    mass, frame, inertia = 0.0, pose, np.zeros((3, 3))
    if inertial := link.find("inertial"):
        frame, weight, tensor = pose @ poses[inertial], inertial.need("mass"), inertial.need("inertia")
        mass = weight.amount("value", True) if weight.has("value") else inertial.amount("mass", True)
        xx, yy, zz = (tensor.amount(key, may_be_zero=True) for key in ("ixx", "iyy", "izz"))
        xy, xz, yz = (tensor.number(key) if tensor.has(key) else 0.0 for key in ("ixy", "ixz", "iyz"))
        inertia = frame[:3, :3] @ np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]) @ frame[:3, :3].T
    shapes = [(shape_in(collision), pose @ poses[collision]) for collision in link.all("collision")]
    solids = [solid for shape, at in shapes if shape.tag in PRIMITIVES for solid in solids_of(shape, at)]
    has_mesh = any(shape.tag not in PRIMITIVES for shape, _ in shapes)
    return Link(scope + link.name, pose, mass, frame[:3, 3], inertia, solids, has_mesh)


def _with_rotors(node: Node, links: list[Link], plugins: list[tuple[str, Node]]) -> Parts:
    """The rotors are the links that motor plugins drive or, where there are none, the links named as rotors."""
    if len(links) > MAX_LINKS:
        raise node.error(f"{node} has more than {MAX_LINKS} links")
    parts = Parts(node.name, links)
    for scope, plugin in plugins:
        if _MOTOR.search(plugin.get("filename")):
            link = _driven_link(plugin, scope, links)
            if (turning := plugin.need("turningDirection").text.lower()) not in ("cw", "ccw"):
                raise plugin.error(f"turningDirection must be cw or ccw, not {turning[:40]!r}")
            parts.rotors.append(Rotor(link, link.centre, turning, link.pose[:3, 2]))
            parts.motors.append(_gazebo_motor(plugin, link))
    for _, plugin in plugins:
        if parts.motors and _WING.search(plugin.get("filename")):
            raise plugin.error(f"{node} has wings or control surfaces, and only a plain quadrotor can be flown")
    parts.rotors = parts.rotors or [Rotor(link, link.centre) for link in links if _ROTOR_NAME.fullmatch(link.name)]
    return parts


def _driven_link(plugin: Node, scope: str, links: list[Link]) -> Link:
    name = plugin.need("linkName").text
    found = [link for link in links if link.name == scope + name]
    found = found or [link for link in links if f"::{link.name}".endswith(f"::{name}")]
    if len(found) != 1:
        raise plugin.error(f"the motor drives {name[:80]!r}, and {len(found) or 'no'} links have that name")
    return found[0]


def _gazebo_motor(plugin: Node, link: Link) -> dict[str, float]:
    """New Gazebo, Classic and RotorS share these keys. Speeds are in rad/s."""
    if (kind := plugin.text_of("motorType").lower()) not in ("", "velocity"):
        raise plugin.error(f"motorType is {kind[:40]!r}, and only velocity is read")
    speed, axis = plugin.amount("maxRotVelocity"), link.pose[:3, 2]
    motor = {ours: plugin.amount(key, may_be_zero=True) for key, ours in _PLUGIN_KEYS.items() if plugin.has(key)}
    if plugin.has("rotorDragCoefficient"):
        motor["drag"] = plugin.amount("rotorDragCoefficient", may_be_zero=True) * speed
    momentum = float(axis @ link.inertia @ axis) * speed
    return motor | {"max_thrust": plugin.amount("motorConstant") * speed**2, "momentum": momentum}


def _pybullet_motor(properties: Node, mass: float) -> dict[str, float]:
    """The <properties> of gym-pybullet-drones. Thrust and torque are per RPM², but drag is per rad/s."""
    motor = {key: properties.amount(key) for key in ("arm", "prop_radius") if properties.has(key)}
    if properties.has("kf") and properties.has("km"):
        motor["torque_ratio"] = properties.amount("km") / properties.amount("kf")
    if properties.has("thrust2weight"):
        motor["max_thrust"] = thrust = properties.amount("thrust2weight") * mass * GRAVITY / 4
        if properties.has("kf") and properties.has("drag_coeff_xy"):
            speed = math.sqrt(thrust / properties.amount("kf")) * math.pi / 30
            motor["drag"] = properties.amount("drag_coeff_xy", may_be_zero=True) * speed
    return motor
