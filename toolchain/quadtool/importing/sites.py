"""Sites as worlds to simulate, and as prior maps to fly by."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quadtool.console import say
from quadtool.importing.clouds import read_cloud, voxels_of
from quadtool.importing.ground import ground_height
from quadtool.importing.octomap import read_octomap
from quadtool.importing.voxels import Voxels
from quadtool.importing.xml_tree import Node, read_xml
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.occupancy import FREE, SURVEYED, OccupancyMap
from quadtool_bridge.errors import InputError
from quadtool_bridge.map_file import load_map
from quadtool_sim.world.format import MAX_EXTENT
from quadtool_sim.world.shapes import extents
from quadtool_sim.world.world import World, load_world

CLOUD, OCTOMAP, GAZEBO, WORLD, MAP = "point cloud", "OctoMap", "Gazebo world", "quadtool world", "quadtool map"
FORMATS = {".pcd": CLOUD, ".ply": CLOUD, ".bt": OCTOMAP, ".sdf": GAZEBO, ".world": GAZEBO, ".json": WORLD, ".npz": MAP}
FOREIGN_SUFFIXES = ".las", ".laz", ".e57", ".xyz", ".pts", ".ot", ".obj", ".stl", ".dae", ".glb", ".bag", ".db3"
MARGIN = 5.0  # m of open air beside and above a site, inside its bounds
FLAT = 0.1  # m; what is no higher is the ground itself
USUAL_RADIUS = 0.38  # m; the X500's
THINNEST = 0.37  # of a voxel; half the width of a shape that cannot hide between voxels' centres


@dataclass(frozen=True)
class Site:
    path: Path
    format: str
    solid: Array | Voxels  # shapes or occupied voxels, over the ground
    extent: Array  # a low and a high corner; m, NED
    obstacles: int  # shapes or occupied voxels in the file, the ground's included
    free: Voxels | None = None
    points: int = 0
    ground: float = 0.0  # m; the height in the file that became z = 0
    own_world: World | None = None
    own_map: OccupancyMap | None = None

    def mapped(self, low: Array, high: Array) -> OccupancyMap:
        """A voxel is occupied if any of it is, and free only if the file shows that all of it is."""
        known = OccupancyMap.empty(low, high)
        if not isinstance(self.solid, Voxels):
            shapes = self.solid.copy()
            shapes["mapped"], shapes["half"] = True, np.maximum(shapes["half"], THINNEST * known.voxel)
            return World(self.path.stem, low, high, low, low, 0, shapes).briefing(0, explores=True).known
        if self.free:
            known.cells[self.free.share_of(known) > 1 - 1e-9] = FREE
        known.cells[self.solid.share_of(known) > 0] = SURVEYED
        return known

    def prior_map(self, distance: float = math.inf) -> OccupancyMap:
        """Of what lies within a distance of the origin, along each axis."""
        low, high = _around(self.extent, 1).clip(-distance, distance)
        if (low >= high).any():
            raise InputError(f"{self.path}: none of it is within {distance:g} m of the origin")
        return self.mapped(low, high)

    def world(self, start: Array | None = None, goal: Array | None = None, radius: float = USUAL_RADIUS) -> World:
        if own := self.own_world:
            return _sent(own, start, goal)
        from quadtool.importing.spots import far_goal, free_start  # slow to import, for a map

        ends = [end for end in (start, goal) if end is not None]
        bounds = _around(np.vstack([self.extent, np.zeros(3), *ends]), max(MARGIN, 5 * radius))
        start = free_start(self.mapped, bounds, radius) if start is None else start
        if goal is None and start is not None:
            goal = far_goal(self.mapped, bounds, start, radius)
        if start is None or goal is None:
            wanted = "start" if start is None else "goal"
            raise InputError(f"{self.path}: found no {wanted} with room for a vehicle of {radius:g} m radius: give one")
        shapes = self.solid.boxes[0] if isinstance(self.solid, Voxels) else self.solid
        return World(self.path.stem, bounds[0], bounds[1], start, goal, _time_for(start, goal), shapes)


def read_world(
    path: Path, start: Sequence[float] | None = None, goal: Sequence[float] | None = None, radius: float = USUAL_RADIUS
) -> World:
    """`start` and `goal` are NED. Those that are left out are a world file's own, or have room for the radius."""
    ends = _point(start, "start"), _point(goal, "goal")
    if format_of(path) == WORLD:
        return _sent(load_world(path), *ends)
    return _announced(read_site(path)).world(*ends, radius)


def read_prior_map(path: Path) -> OccupancyMap:
    return load_map(path) if format_of(path, MAP) == MAP else _announced(read_site(path)).prior_map()


def format_of(path: Path, unnamed: str = WORLD) -> str:
    """Our own files may have any name."""
    if (suffix := path.suffix.lower()) in FOREIGN_SUFFIXES:
        raise InputError(f"{path}: {suffix} files are not read: convert it to .pcd, .ply or .bt")
    return FORMATS.get(suffix, unnamed)


def read_site(path: Path, origin: Sequence[float] | None = None) -> Site:
    """`origin` is the place on the ground, in the file's z-up axes, that is to be the world's origin."""
    kind, (east, north, up) = format_of(path), origin or (0.0, 0.0, 0.0)
    shift, finds_ground = np.array([-north, -east, up]), origin is None
    if not np.isfinite(shift).all():
        raise InputError("the origin must be three finite numbers")
    if origin and kind in (WORLD, MAP):
        raise InputError(f"{path}: a {kind} keeps its own origin")
    if kind == WORLD:
        world = load_world(path)
        return Site(path, kind, world.shapes, np.array([world.low, world.high]), len(world.shapes), own_world=world)
    if kind == GAZEBO:
        return gazebo_site(read_xml(path), shift)
    if kind == CLOUD:
        points = read_cloud(path)
        _require_near(path, np.array([points.min(axis=1), points.max(axis=1)]) - (east, north, up), "xyz")
        site = _voxel_site(path, kind, voxels_of(points, np.array([east, north, up])), None, finds_ground)
        return replace(site, points=points.shape[1])
    known = load_map(path) if kind == MAP else None
    occupied, free = (part.moved(shift) for part in (_map_voxels(known) if known else read_octomap(path)))
    _require_near(path, np.vstack([occupied.extent(), free.extent()]), ("north", "east", "down"))
    return replace(_voxel_site(path, kind, occupied, free, finds_ground and kind == OCTOMAP), own_map=known)


def ground_note(site: Site) -> list[str]:
    moved = f"The ground is taken to be at z = {site.ground:g} m in {site.path.name}; heights count from there."
    return [moved] * bool(site.ground)


def _announced(site: Site) -> Site:
    for note in ground_note(site):
        say(note)
    return site


def gazebo_site(root: Node, shift: Array | float = 0.0) -> Site:
    from quadtool.importing.gazebo import world_shapes  # slow to import

    shapes = world_shapes(root)
    shapes["centre"] += shift
    low, high = extents(shapes)
    standing = -low[:, 2] > FLAT  # a slab of asphalt can be kilometres wide
    return Site(root.path, GAZEBO, shapes, _extent_of(np.vstack([low[standing], high[standing]])), len(shapes))


def _map_voxels(known: OccupancyMap) -> list[Voxels]:
    corners = (np.array(cells.nonzero(), np.int32) for cells in (known.occupied, known.cells == FREE))
    return [Voxels(part, np.ones(part.shape[1], np.int32), known.voxel, known.low) for part in corners]


def _voxel_site(path: Path, kind: str, occupied: Voxels, free: Voxels | None, finds_ground: bool) -> Site:
    ground = ground_height(occupied) if finds_ground else 0.0
    lift = np.array([0, 0, ground])
    occupied, free = occupied.moved(lift), free and free.moved(lift)
    extent = _extent_of(np.vstack([part.extent() for part in (occupied, free) if part]))
    return Site(path, kind, occupied.only(occupied.tops > FLAT + 1e-6), extent, occupied.count, free, ground=ground)


def _extent_of(corners: Array) -> Array:
    return np.array([corners.min(axis=0), corners.max(axis=0)], float) if len(corners) else np.zeros((2, 3))


def _around(corners: Array, margin: float) -> Array:
    """Bounds that stand on the ground. In whole metres, so that the voxels of one map lie on those of another."""
    low, high = np.round(_extent_of(corners), 3)
    return np.array([np.floor(np.minimum(low, [np.inf, np.inf, 0]) - margin), [*np.ceil(high[:2] + margin), 0]])


def _require_near(path: Path, corners: Array, axes: Sequence[str]) -> None:
    if (abs(corners) > MAX_EXTENT).any():
        axis = abs(corners).max(axis=0).argmax()
        raise InputError(
            f"{path}: {axes[axis]} runs from {corners[:, axis].min():.7g} to {corners[:, axis].max():.7g}, beyond the "
            f"limit of {MAX_EXTENT:g} m from the origin: save it in metres, or move that with `quadtool map --origin`"
        )


def _point(given: Sequence[float] | None, name: str) -> Array | None:
    if given is None:
        return None
    if len(given) != 3 or not all(abs(value) <= MAX_EXTENT for value in given):
        raise InputError(f"the {name} must be north, east and down, each within {MAX_EXTENT:g} m of the origin")
    return np.array(given, float)


def _sent(world: World, start: Array | None, goal: Array | None) -> World:
    if start is None and goal is None:
        return world
    start, goal = world.start if start is None else start, world.goal if goal is None else goal
    return replace(world, start=start, goal=goal, time_limit=max(world.time_limit, _time_for(start, goal)))


def _time_for(start: Array, goal: Array) -> float:
    """In s; enough for a long way round."""
    return min(round(60 + 3 * math.dist(start, goal)), 3600)
