"""LiDAR rays from 64 places in a world. Embree gets the movers frozen, and the rays already turned."""

from pathlib import Path

import numpy as np
import trimesh

from contests import Work
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.conditions import Conditions, attitudes
from quadtool_sim.vehicle.fleet import Fleet, rotation_of
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar, load_sensor
from quadtool_sim.world.shapes import BOX, CYLINDER, SPHERE
from quadtool_sim.world.world import World, distances, load_world

PLACES, AT_ONCE = 64, 4
SENSOR = load_sensor("paper").model_copy(update={"noise": 0.0})


def _poses(world: World) -> tuple[np.ndarray, np.ndarray]:
    """Clear of obstacles, near the line from the start to the goal."""
    rng = np.random.default_rng(0)
    places = np.linspace(world.start, world.goal, 10 * PLACES) + rng.normal(0, [1, 1, 0], (10 * PLACES, 3))
    clear = [place for place in places.astype(np.float32) if distances(world.shapes, place).min() > 0.4]
    return rng.permutation(clear)[:PLACES], attitudes(
        rng.normal(0, 0.2, (PLACES, 3)), rng.uniform(-np.pi, np.pi, PLACES)
    )


def quadtool(file: Path) -> Work:
    world, fleet = load_world(file), Fleet(load_airframe("x500"), PLACES)
    positions, turns = _poses(world)
    fleet.reset(np.arange(PLACES), Conditions(), positions, attitude=turns)
    lidar, given = (
        Lidar(SENSOR, build_index([world])),
        (np.zeros(PLACES, int), fleet.truth, np.zeros(PLACES, np.float32)),
    )
    groups = [range(first, first + AT_ONCE) for first in range(0, PLACES, AT_ONCE)]
    return lambda: [lidar.scan(*given, 0, group) for group in groups], PLACES * lidar.directions.shape[1]


def _triangles(world: World) -> np.ndarray:
    make, shapes = trimesh.creation, world.shapes
    units = {BOX: make.box((2, 2, 2)), CYLINDER: make.cylinder(1, 2, sections=16), SPHERE: make.icosphere(1)}
    parts = [make.box(bounds=[[-1e3, -1e3, 0], [1e3, 1e3, 1]]).triangles]  # the ground
    for kind, unit in units.items():
        own = shapes[shapes["kind"] == kind][:, None, None]
        x, y, z = np.moveaxis(unit.triangles * own["half"], -1, 0)
        turned = np.stack([own["cos"] * x - own["sin"] * y, own["sin"] * x + own["cos"] * y, z], axis=-1)
        parts.append((turned + own["centre"]).reshape(-1, 3, 3))
    return np.concatenate(parts).astype(np.float32)


def embreex(file: Path) -> Work:
    from embreex.mesh_construction import TriangleMesh
    from embreex.rtcore_scene import EmbreeScene

    world, scene = load_world(file), EmbreeScene()
    TriangleMesh(scene, _triangles(world))
    (positions, turns), own = _poses(world), Lidar(SENSOR, build_index([world])).directions
    directions = np.vstack([(rotation_of(turn) @ own).T for turn in turns]).astype(np.float32, order="C")
    origins, reaches = np.repeat(positions, own.shape[1], axis=0), np.full(len(directions), SENSOR.range, np.float32)

    def trace() -> np.ndarray:
        return scene.run(origins, directions, reaches.copy(), query="DISTANCE")

    ours = np.linalg.norm(np.concatenate(quadtool(file)[0]()), axis=1).ravel()
    assert np.mean(abs(np.where(ours, ours, SENSOR.range) - trace()) < 0.3) > 0.98, "facets apart, they see the same"
    return trace, len(directions)
