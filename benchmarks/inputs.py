"""Made-up files of any size. The tests' writers must be on the path."""

import json
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from gazebo_files import box, collision, link, quadrotor, sdf
from measure import quadtool
from plans import visit, write_list
from px4_logs import fly, ulog
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TICKS_PER_PLAN, blocks, only_lane
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.log.preamble import preamble_for
from quadtool_bridge.log.recorder import Recorder
from quadtool_bridge.runtime.mailbox import Letter
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.shipped import shipped_bundle
from quadtool_sim.airframe import load_airframe
from quadtool_sim.world.generators import EVALUATION, generate
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar
from site_files import write_cloud

POINTS = 20_000  # a Mid-360's sweep indoors


def write_log(path: Path, seconds: int) -> None:
    """A vehicle is carried round and round a forest. Its scans are filled up with noisy copies of their points.

    The plans and commands are made up too, so a replay does all its work and finds that they differ.
    """
    bundle, rng = Bundle.load(shipped_bundle("x500-mid360")), np.random.default_rng(0)
    world = generate("forest", EVALUATION, 0, 0.38)
    recorder = Recorder(path, preamble_for(Orders(bundle, world.briefing(0.38), Conduct()), 1.0))
    lidar, state, tick, step = Lidar(bundle.manifest.sensor, build_index([world])), blocks(STATE, 1), Tick(), Step()
    tick.attitude[0] = tick.logged[0] = 1
    tick.supervisor[0], tick.phase[0], tick.age[0] = 2, 2, 0.01
    tick.engagement[0], tick.hover_throttle[0], step.episode[0] = 1, 0.5, 1
    for number in range(10 * seconds):
        ticks, tick.step[0], step.number[0] = [], number, number + 1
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


def write_wood(path: Path, count: int, encoding: str) -> None:
    """Half the points are on the ground, and half on 1,000 trunks."""
    rng, half = np.random.default_rng(0), count // 2
    ground = np.column_stack([rng.uniform(-100, 100, (half, 2)), rng.normal(-1.5, 0.02, half)])
    trunks, angles = rng.uniform(-100, 100, (1000, 2))[rng.integers(1000, size=half)], rng.uniform(0, 2 * np.pi, half)
    bark = trunks + 0.25 * np.column_stack([np.cos(angles), np.sin(angles)])
    points = np.vstack([ground, np.column_stack([bark, rng.uniform(-1.5, 10, half)])])
    write_cloud(path, points.astype(np.float32), encoding)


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


def write_hops(folder: Path, count: int) -> None:
    """Worlds in which the goal is 4 m away, past a post."""
    folder.mkdir()
    for k, east in enumerate(np.random.default_rng(0).uniform(0.5, 2, count).tolist()):
        post = {"shape": "box", "center": [4, east, -2], "size": [0.2, 0.2, 4]}
        errand = {"start": [2, 0, -2], "goal": [6, 0, -2], "time_limit": 20}
        bounds = {"min": [0, -5, -5], "max": [10, 5, 0]}
        (folder / f"{k}.json").write_text(json.dumps({"bounds": bounds, **errand, "obstacles": [post]}))


def write_evaluation(path: Path, worlds: int) -> None:
    """Only the worst few flights are kept whole, so the rest are copies."""
    report = Path(quadtool("eval", "x500", "--count", min(worlds, 12))["report"])
    results = json.loads(report.with_name("evaluation.json").read_text())
    path.write_text(json.dumps(results | {"flights": list(islice(cycle(results["flights"]), worlds))}))


def write_run(path: Path, width: int) -> None:
    quadtool("train", "controller", "--set", f"actor_layers=[{width},{width}]", "--out", path)


def write_survey(path: Path, waypoints: int) -> None:
    """Lanes of 20 m, 2 m apart."""
    write_list(path, *(visit(20 * ((k + 1) // 2 % 2), 2 * (k // 2), 10) for k in range(waypoints)))


def write_px4_log(path: Path, seconds: int) -> None:
    path.write_bytes(ulog(fly(load_airframe("x500"), seconds=seconds)))


def write_model(path: Path, links: int) -> None:
    """A quadrotor, whose links beyond the first five are screws."""
    places = np.random.default_rng(0).uniform(-0.1, 0.1, (links - 5, 3))
    shape = collision(box("0.01 0.01 0.01"))
    screws = (link(f"screw_{k}", 1e-4, [1e-9] * 3, f"{x} {y} {z}", shape) for k, (x, y, z) in enumerate(places))
    path.write_text(quadrotor(more="".join(screws)))


def write_gazebo_world(path: Path, models: int) -> None:
    post, places = collision(box("0.2 0.2 4")), np.random.default_rng(0).uniform(-100, 100, (models, 2))
    posts = (
        f"<model name='post_{k}'><pose>{x} {y} 2 0 0 {x}</pose><link name='l'>{post}</link></model>\n"
        for k, (x, y) in enumerate(places)
    )
    path.write_text(sdf(f"<world name='posts'>{''.join(posts)}</world>"))


def write_params(path: Path, count: int) -> None:
    path.write_text("".join(f"1\t1\tMADE_UP_{k}\t{k / 7:.6f}\t9\n" for k in range(count)))
