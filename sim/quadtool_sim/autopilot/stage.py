"""The world around a real-time flight: it renders the LiDAR and any odometry, and records the true trajectory."""

import math
import time

import numpy as np

from quadtool_bridge.autonomy.lanes import STATE, Array, blocks, only_lane
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.mailbox import PROCESSES, Mailbox
from quadtool_bridge.sensors.sender import CloudSender
from quadtool_sim.autopilot.odometer import Odometer, Odometry
from quadtool_sim.livox import SimulatedLivox
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar
from quadtool_sim.world.world import World

MAX_RATE = 250  # Hz at which a simulator shows its state
AFTERMATH = 90  # s past the time limit that can be recorded
LEGS = 0.2  # m at which a parked vehicle holds its LiDAR; the physics have none
MAX_LAG = 0.02  # s that a simulator may catch up; a longer stall is lost time, never a burst


class Stage:
    """Made by the flight, handed to the simulator's process, and read back afterwards."""

    def __init__(self, world: World, sensor: Sensor, lidar_port: int | None, odometry: Odometry | None = None) -> None:
        """Scans go to the runtime's sensor socket at that port; with none, they go out as a Mid-360's packets."""
        self.world, self._sensor, self._lidar_port = world, sensor, lidar_port
        self._rolling, self.lidar_lost, self.gps_lost, self.odometry_lost = (
            PROCESSES.RawValue("b", 0) for _ in range(4)
        )
        self.odometry, self.gps_lost.value = odometry, bool(odometry)
        self._row_count = PROCESSES.RawValue("q", 0)
        self._rows = PROCESSES.RawArray("d", 4 * MAX_RATE * math.ceil(world.time_limit + AFTERMATH))

    def roll(self, rolling: bool) -> None:
        """Start or stop the recording. The world's clock, and its movers, start with it."""
        self._rolling.value = rolling

    def trajectory(self, last: int = 0) -> tuple[Array, Array]:
        """All of it, or its last so many rows."""
        rows = np.frombuffer(self._rows).reshape(-1, 4)[: self._row_count.value][-last:].copy()
        return rows[:, 0], rows[:, 1:]

    def open(self) -> None:
        """Call once in the simulator's process, before `show`."""
        self._lidar = Lidar(self._sensor, build_index([self.world]))
        self._sender = CloudSender(self._lidar_port) if self._lidar_port else SimulatedLivox()
        self._state, self._scan_count = blocks(STATE, 1), 0
        self._scan_due, self._odometer = 0.0, self.odometry and Odometer(self.odometry, self.world.start)
        self._began: float | None = None
        self._scan(0.0)

    def show(self, now: float, state: Array) -> None:
        """Take the true state at a time on the simulator's clock."""
        if self._rolling.value and self._began is None:
            self._began = now
        clock = 0.0 if self._began is None else now - self._began
        at = 4 * self._row_count.value
        if self._rolling.value and at < len(self._rows):
            self._rows[at : at + 4] = clock, *state[:3]
            self._row_count.value += 1
        if self._odometer and not self.odometry_lost.value:
            self._odometer.show(now, state)
        if now >= self._scan_due and not self.lidar_lost.value:
            self._scan_due, pose = max(self._scan_due + 1 / self._sensor.rate, now), only_lane(self._state)
            pose[: len(state)], pose[2] = state, min(state[2], -LEGS)
            taken = time.monotonic()
            self._sender.send(self._scan(clock)[0], taken)

    def _scan(self, clock: float) -> Array:
        self._scan_count += 1
        return self._lidar.scan(np.zeros(1, np.int64), self._state, np.array([clock], np.float32), self._scan_count)


class Pace:
    """Holds a simulator to the wall clock, because an autopilot does not wait for its companion."""

    def __init__(self, step: float) -> None:
        self._step, self._due = step, time.monotonic()

    def wait(self) -> None:
        now = time.monotonic()
        self._due = max(self._due + self._step, now - MAX_LAG)
        time.sleep(max(self._due - now, 0))


def mirror(lifeline: Lifeline, stage: Stage, poses: Mailbox) -> None:
    """Stage a vehicle whose physics run elsewhere, from the true states posted to `poses`."""
    stage.open()
    while lifeline.holds():
        time.sleep(1 / MAX_RATE)
        if letter := poses.take():
            stage.show(letter.time, letter.values)
