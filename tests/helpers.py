"""What several test files build."""

import json
import math
import os
import subprocess
import sys

import numpy as np

from quadtool.sitl.session import Sortie
from quadtool_bridge.autonomy.lanes import STATE, blocks, only_lane
from quadtool_bridge.autonomy.navigator import Navigator
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.shipped import shipped_bundle
from quadtool_sim.airframe import Airframe, load_airframe
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar, load_sensor
from quadtool_sim.world.shapes import SHAPE
from quadtool_sim.world.world import World

SHIPPED = shipped_bundle()
LEVEL = (1.0, 0.0, 0.0, 0.0)

WORLD_FILE = {
    "bounds": {"min": [0, 0, -5], "max": [16, 10, 0]},
    "start": [2, 5, -1.5],
    "goal": [13, 5, -1.5],
    "time_limit": 20,
    "obstacles": [
        {"shape": "cylinder", "center": [7, 5.1, -2.5], "radius": 0.3, "height": 5, "mapped": False},
        {"shape": "box", "center": [10, 9, -2.5], "size": [1, 2, 5], "yaw": 0.3, "mapped": True},
        {"shape": "sphere", "center": [15, 1, -4], "radius": 0.3, "motion": {"to": [15, 9, -4], "speed": 1.0}},
    ],
}


def write_world(path, **changes):
    path.write_text(json.dumps(WORLD_FILE | changes))
    return path


def airframe(preset="x500", **changes):
    """A preset with some keys replaced. A dictionary updates its table."""
    data = load_airframe(preset).model_dump()
    return Airframe(**data | {key: data[key] | new if isinstance(new, dict) else new for key, new in changes.items()})


def world_of(*groups, start=(2, 10, -2), goal=(28, 10, -2), low=(0, 0, -6)):
    shapes = np.concatenate([np.zeros(0, SHAPE), *groups])
    low, high, start, goal = np.array([low, (30, 20, 0), start, goal], float)
    return World("test", low, high, start, goal, 30.0, shapes)


def sortie_in(world, logs, px4=None, external=False, **more):
    return Sortie(
        Orders(Bundle.load(SHIPPED), world.briefing(0.38), Conduct(external=external)), world, logs, px4, **more
    )


def state_at(position, velocity=(0, 0, 0), attitude=LEVEL):
    state = blocks(STATE, 1)
    only_lane(state)[:10] = *position, *velocity, *attitude
    return state


def start_quadtool(*arguments, cwd):
    """The command line in a process of its own, as a user runs it."""
    command = [sys.executable, "-m", "quadtool", *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, cwd=cwd, text=True, env=os.environ | {"PYTHONUTF8": "1"}, **pipes)


def wait_for_line(process, text):
    assert any(text in line for line in process.stderr), f"the command ended without saying {text!r}"


def post_seven(_, box):
    """Work for a child process, which cannot import a test file."""
    box.post([7])


def turned(axis, degrees):
    return math.cos(math.radians(degrees / 2)), *math.sin(math.radians(degrees / 2)) * np.eye(3)[axis]


class Bench:
    """A navigator that is carried through a world by hand, and always wants one velocity."""

    def __init__(self, world, sensor="paper", shielded=True):
        sensor = load_sensor(sensor) if isinstance(sensor, str) else sensor
        self.world, self.wanted, self.time, self._lidar = world, (0, 0, 0), 0.0, Lidar(sensor, build_index([world]))
        self.navigator = Navigator(airframe().envelope, sensor, world.briefing(0.38), self._steer, shielded)
        self.flight, self.map = self.navigator.planner.progress[0], self.navigator.guide.map

    def _steer(self, _):
        return np.float32([self.wanted])

    def look(self, position=None, velocity=(0, 0, 0), attitude=LEVEL, steps=1):
        """Some steps at a steady velocity, from a position. Returns the last plan."""
        for step in range(steps):
            start = self.world.start if position is None else position
            state = state_at(np.add(start, np.multiply(velocity, step / 10)), velocity, attitude)
            scan = self._lidar.scan(np.zeros(1, np.int64), state, np.float32([self.time]), round(10 * self.time))
            self.flight["command"] = self.flight["last_command"] = self.flight["glide"][0] = velocity
            plan = self.navigator.plan(state, scan[0], self.time, 0.0)
            self.navigator.review()
            self.time += 0.1
        return plan.copy()

    def cell(self, *point):
        return self.map.cells[tuple(self.map.index(np.array(point)))]
