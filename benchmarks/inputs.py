"""Made-up files of any size."""

import json
from pathlib import Path

import numpy as np
from pypcd4 import Encoding, PointCloud

from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TICKS_PER_PLAN, blocks, only_lane
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.recorder import Recorder
from quadtool_bridge.runtime.mailbox import Letter
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.shipped import shipped_bundle
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar

POINTS = 20_000  # a Mid-360's sweep indoors


def write_log(path: Path, seconds: int) -> None:
    """A vehicle is carried round and round a forest. Its scans are filled up with noisy copies of their points."""
    bundle, rng = Bundle.load(shipped_bundle("x500-mid360")), np.random.default_rng(0)
    world = generate("forest", EVALUATION, 0, 0.38)
    recorder = Recorder(path, preamble_for(Orders(bundle, world.briefing(0.38), Conduct()), 1.0))
    lidar, state, tick, step = Lidar(bundle.manifest.sensor, build_index([world])), blocks(STATE, 1), Tick(), Step()
    tick.attitude[0] = tick.logged[0] = 1
    tick.supervisor[0], tick.phase[0], tick.age[0] = 2, 2, 0.01
    for number in range(10 * seconds):
        ticks = []
        for now in (number * TICKS_PER_PLAN + np.arange(TICKS_PER_PLAN)) / CONTROL_HZ:
            turn = np.array([np.cos(now / 4), np.sin(now / 4), 0])
            tick.position[:] = (world.low + world.high) / 2 + (5 + now / 200) * turn
            tick.velocity[:2] = -1.5 * turn[1], 1.5 * turn[0]
            tick.target[:6] = tick.state[:6] + rng.normal(0, 0.02, 6)
            tick.command[:], tick.work[0] = rng.normal(0.5, 0.1, 4), rng.uniform(80, 200)
            ticks.append(Letter(now, tick.values.copy()))
        only_lane(state)[:] = step.state[:] = tick.state
        scan = lidar.scan(np.zeros(1, np.int64), state, np.zeros(1, np.float32), number)[0]
        scan = scan[:, np.resize(np.flatnonzero(scan.any(axis=0)), POINTS)] + rng.random((3, POINTS), np.float32) / 50
        recorder.write([Letter(now, np.concatenate([step.values, scan.ravel()]))], ticks, [])
    recorder.finish()


def wood(count: int) -> np.ndarray:
    """Half the points are on the ground, and half on 1,000 trunks."""
    rng, half = np.random.default_rng(0), count // 2
    ground = np.column_stack([rng.uniform(-100, 100, (half, 2)), rng.normal(-1.5, 0.02, half)])
    trunks, angles = rng.uniform(-100, 100, (1000, 2))[rng.integers(1000, size=half)], rng.uniform(0, 2 * np.pi, half)
    bark = trunks + 0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    return np.vstack([ground, np.column_stack([bark, rng.uniform(-1.5, 10, half)])]).astype(np.float32)


def write_cloud(path: Path, points: np.ndarray, encoding: str) -> None:
    if path.suffix == ".pcd":
        return PointCloud.from_xyz_points(points).save(path, Encoding(encoding))
    properties = "".join(f"property float {axis}\n" for axis in "xyz")
    with path.open("wb") as file:
        file.write(f"ply\nformat {encoding} 1.0\nelement vertex {len(points)}\n{properties}end_header\n".encode())
        np.savetxt(file, points, "%.4f")


def write_world(path: Path, obstacles: int, length: float, width: float = 60) -> None:
    """Thin posts, half of them mapped, on either side of a lane. The goal is 40 m along it, however long the field."""
    rng = np.random.default_rng(0)
    places = rng.uniform([0, 2], [length, width / 2], (obstacles, 2)) * np.column_stack(
        [np.ones(obstacles), rng.choice([-1, 1], obstacles)]
    )
    posts = [
        {"shape": "box", "center": [x, y, -2], "size": [0.1, 0.1, 4], "yaw": x, "mapped": k % 2 == 0}
        for k, (x, y) in enumerate(places.tolist())
    ]
    bounds = {"min": [0, -width / 2, -10], "max": [length, width / 2, 0]}
    path.parent.mkdir(exist_ok=True)
    path.write_text(
        json.dumps({"bounds": bounds, "start": [2, 0, -2], "goal": [42, 0, -2], "time_limit": 60, "obstacles": posts})
    )


def write_survey(path: Path, waypoints: int) -> None:
    """Lanes of 100 m, 0.5 m apart, as a QGC WPL 110 list."""
    places = [(0, 0, 0, 488), *((3, 9e-4 * ((k + 1) // 2 % 2), 6.6e-6 * (k // 2), 10) for k in range(waypoints))]
    rows = (
        (k, int(not k), frame, 16, 0, 0, 0, 0, 47 + north, 8 + east, altitude, 1)
        for k, (frame, north, east, altitude) in enumerate(places)
    )
    path.write_text("QGC WPL 110\n" + "".join("\t".join(map(str, cells)) + "\n" for cells in rows))
