"""A simulated SLAM, which sends the vehicle's pose to the runtime's odometry socket."""

import time
from collections import deque
from typing import NamedTuple

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.sensors.odometry import PoseSender
from quadtool_sim.vehicle.drift import Drift
from quadtool_sim.vehicle.estimator import ATTITUDE_NOISE, POSITION_NOISE

RATE, LATENCY = 10, 0.05  # Hz and s, as of a SLAM that works on whole sweeps
FRAME = "simulation"


class Odometry(NamedTuple):
    port: int
    drift: float  # a share of the distance flown
    seed: int


class Odometer:
    def __init__(self, odometry: Odometry, start: Array) -> None:
        port, drift, seed = odometry
        self._sender, self._rng = PoseSender(port, frame=FRAME), np.random.default_rng([seed, 3])
        self._drift, self._due = Drift(drift, (start * [1, 1, 0])[None], seed), 0.0
        self._waiting: deque[tuple[Array, Array, float]] = deque()

    def show(self, now: float, state: Array) -> None:
        if now >= self._due:
            self._due, true = max(self._due + 1 / RATE, now), state[:3].astype(float)
            position = self._rng.normal(true + self._drift.follow(true[None])[0], POSITION_NOISE)
            attitude = self._rng.normal(state[6:10], ATTITUDE_NOISE / 2)
            self._waiting.append((position, attitude / np.linalg.norm(attitude), time.monotonic()))
        if self._waiting and time.monotonic() - self._waiting[0][2] >= LATENCY:
            position, attitude, when = self._waiting.popleft()
            self._sender.send(position.tolist(), attitude.tolist(), when)
