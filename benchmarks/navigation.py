"""Time the navigator's parts in flight on one core, on worlds from files."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from measure import row
from quadtool.evaluation import course
from quadtool_bridge.autonomy import navigator
from quadtool_bridge.autonomy.chart import Chart
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.bundle import Bundle, OnnxPolicy
from quadtool_sim.world import lidar
from quadtool_sim.world.world import load_world

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("worlds", type=Path, nargs="+", help="folders of world files; the first twelve of each are flown")
parser.add_argument("--bundle", default="exports/x500")
options = parser.parse_args()
entrant = course.Entrant.of(Bundle.load(options.bundle))
spent: dict[str, list[float]] = defaultdict(list)


def timed(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    def call(*arguments: Any) -> Any:
        began = time.perf_counter()
        result = function(*arguments)
        spent[name].append(1e3 * (time.perf_counter() - began))
        return result

    return call


def learned(policy: OnnxPolicy) -> navigator.Steering:
    return timed("policy", navigator.learned(policy))


course.learned, navigator.screen = learned, timed("shield", navigator.screen)
navigator.Navigator.plan, OccupancyMap.update = (
    timed("plan", navigator.Navigator.plan),
    timed("map", OccupancyMap.update),
)
Chart.route = timed("A*", Chart.route)
usual_spacing = lidar.FAN_SPACING

row(
    "Worlds",
    "× real time",
    "Policy and shield: mean, p99",
    "With 20,000 points and the map: mean, p99",
    "A*: mean, most",
)
for folder in options.worlds:
    files = sorted(folder.glob("*.json"))[:12]
    course.fly_together(entrant, [load_world(files[0])], 0)  # loads the kernels
    lidar.FAN_SPACING, began = usual_spacing, time.perf_counter()
    steps = sum(verdict.steps for verdict in course.fly_together(entrant, list(map(load_world, files)), 0))
    pace = steps / 10 / (time.perf_counter() - began)
    spent.clear()
    lidar.FAN_SPACING = entrant.sensor.width * lidar.FAN_RAYS / 20_000
    course.fly_together(entrant, list(map(load_world, files)), 0)
    ticks = np.add(spent["policy"], spent["shield"]), np.add(spent["plan"], spent["map"])
    cells = [f"{tick.mean():.2f}, {np.percentile(tick, 99):.2f} ms" for tick in ticks]
    row(folder.name, round(pace), *cells, f"{np.mean(spent['A*']):.1f}, {max(spent['A*']):.1f} ms")
