"""SDF's tree of models, with includes read and frames resolved. A world is a model too, that holds no links."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quadtool.importing.poses import IDENTITY, relative_to, sdf_pose
from quadtool.importing.sdf_includes import included_file, stock_model
from quadtool.importing.xml_tree import Node, read_xml
from quadtool_bridge.autonomy.lanes import Array

MAX_NESTING = 32  # models within models, included or not
MAX_PARTS = 600_000  # models, links, collisions and visuals, with each include counted as often as it is used
MAX_FRAME_CHAIN = 100

_UNREAD = {
    "actor": "is animated, which cannot be imported",
    "population": "is placed by Gazebo at run time: save the world from Gazebo, and remove the population",
    "model_state": "is not read: give the pose in the model itself",
    "experimental:params": "changes the included model, and is not read: expand it with `gz sdf -p`",
}


class Child(NamedTuple):
    node: Node  # the <model> or the <include>
    model: "Model"

    @property
    def name(self) -> str:
        return (self.node.text_of("name") if self.node.tag == "include" else "") or self.model.node.name

    @property
    def merged(self) -> bool:
        return self.node.flag("merge")


class Model:
    """A definition, in its own frame. All the includes of one file share one."""

    def __init__(self, node: Node, children: list[Child]) -> None:
        self.node, self.children, self.links = node, children, node.all("link")
        own = sum(1 + len(link.all("collision") or link.all("visual")) for link in self.links)
        self.parts: int = 1 + own + sum(child.model.parts for child in children)
        self.depth: int = 1 + max((child.model.depth for child in children), default=0)
        self._merged = [child for child in children if child.merged]
        self._named: dict[str, list[Node | Child]] = defaultdict(list)
        for frame in self.links + node.all("joint") + node.all("frame"):
            self._named[frame.name].append(frame)
        for child in children:
            if not child.merged:
                self._named[child.name].append(child)
        self._poses: dict[Node | Child, Array] = {}

    def pose_of(self, part: Node | Child, chain: int = 0) -> Array:
        """Of a link, joint, frame or model that this one holds."""
        if part not in self._poses:
            node = part.node if isinstance(part, Child) else part
            if chain > MAX_FRAME_CHAIN:
                raise node.error(f"the frames of {node} form a loop, or a chain of more than {MAX_FRAME_CHAIN}")
            base = node.text_of("child") if node.tag == "joint" else node.get("attached_to")
            posed = part.model.node if isinstance(part, Child) and not node.find("pose") else node
            pose = self.frame(relative_to(node) or base, node, chain + 1) @ sdf_pose(posed)
            if isinstance(part, Child) and (
                placed := node.text_of("placement_frame") or part.model.node.get("placement_frame")
            ):
                pose = pose @ np.linalg.inv(part.model.frame(placed, node, chain + 1))
            self._poses[part] = pose
        return self._poses[part]

    def pose_in_link(self, part: Node, link: Node) -> Array:
        """Of a link's collision, visual or inertial."""
        if frame := relative_to(part):
            return np.linalg.inv(self.pose_of(link)) @ self.frame(frame, part) @ sdf_pose(part)
        return sdf_pose(part)

    def frame(self, name: str, user: Node, chain: int = 0) -> Array:
        if not name:
            return IDENTITY
        found = self._frames(name, chain)
        if len(found) != 1:
            count = "more than one frame" if found else "no frame"
            raise user.error(f"{user} refers to {name[:80]!r}, and {self.node} has {count} of that name")
        return found[0]

    def _frames(self, name: str, chain: int) -> list[Array]:
        if name == ("world" if self.node.tag == "world" else "__model__"):
            return [IDENTITY]
        if name in self._named:
            return [self.pose_of(part, chain) for part in self._named[name]]
        scope, _, rest = name.partition("::")
        inside = [(child, rest) for child in self._named.get(scope, []) if isinstance(child, Child)]
        return [
            self.pose_of(child, chain) @ pose
            for child, inner in inside + [(child, name) for child in self._merged]
            for pose in child.model._frames(inner, chain)
        ]


class Placed(NamedTuple):
    """One use of a model. `scope` goes before the names of its parts, as in "shelf::drawer::"."""

    model: Model
    scope: str = ""
    pose: Array = IDENTITY
    include: Node | None = None

    def children(self) -> Iterator["Placed"]:
        for child in self.model.children:
            scope = self.scope if child.merged else f"{self.scope}{child.name}::"
            include = child.node if child.node.tag == "include" else None
            yield Placed(child.model, scope, self.pose @ self.model.pose_of(child), include)

    def with_descendants(self) -> Iterator["Placed"]:
        yield self
        for child in self.children():
            yield from child.with_descendants()


class _Reader:
    def __init__(self, top: Path) -> None:
        self._top = top
        self._open = [top.resolve()]
        self._files: dict[tuple[Path, str], Path | None] = {}
        self._models: dict[Path, Model | None] = {}

    def model(self, node: Node, depth: int) -> Model:
        too_deep = f"models are nested more than {MAX_NESTING} deep"
        if depth > MAX_NESTING:
            raise node.error(too_deep)
        refuse_unread(node)
        children = [
            Child(child, model)
            for child in node.children
            if child.tag in ("model", "include")
            and (model := (self.model if child.tag == "model" else self._included)(child, depth + 1))
        ]
        result = Model(node, children)
        if result.depth > MAX_NESTING + 1:
            raise node.error(too_deep)
        if result.parts > MAX_PARTS:
            raise node.error(f"{node} holds more than {MAX_PARTS:,} models, links and shapes")
        return result

    def _included(self, include: Node, depth: int) -> Model | None:
        refuse_unread(include)
        key = include.path, include.need("uri").text
        if key not in self._files:
            self._files[key] = included_file(include, self._top)
        if (file := self._files[key]) is None:
            return self._only_model(stock_model(include), depth)
        if file in self._open:
            raise include.error(f"{key[1][:200]!r} includes itself")
        if file not in self._models:
            self._open.append(file)
            self._models[file] = self._only_model(read_xml(file), depth)
            self._open.pop()
        return self._models[file]

    def _only_model(self, root: Node, depth: int) -> Model | None:
        refuse_unread(root)
        if root.all("light") and not root.all("model"):
            return None
        return self.model(root.need("model"), depth)


def refuse_unread(node: Node) -> None:
    for child in node.children:
        if child.tag in _UNREAD:
            raise child.error(f"{child} {_UNREAD[child.tag]}")


def read_model(node: Node) -> Placed:
    """A <model> or a <world>, at its own origin."""
    return Placed(_Reader(node.path).model(node, 0))
