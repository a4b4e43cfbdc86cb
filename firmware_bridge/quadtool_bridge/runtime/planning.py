"""The navigator's process. It shares only mailboxes with the control loop, so it cannot delay a tick."""

import gc
import math
import os
from collections import deque
from contextlib import closing

import numpy as np

from quadtool_bridge.autonomy.deskew import deskewed
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.map_file import save_map
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.mail import Mail
from quadtool_bridge.runtime.mailbox import Letter
from quadtool_bridge.runtime.orders import Orders, Wiring
from quadtool_bridge.runtime.sensing import Sensing
from quadtool_bridge.runtime.sweep_check import SweepCheck
from quadtool_bridge.sensors.cloud import Cloud
from quadtool_bridge.sensors.sources import open_source

PERIOD = TICKS_PER_PLAN / CONTROL_HZ
SPARE_SWEEPS = 13  # Hz; with a slower sensor, one sweep skipped would make a plan late
FRESH = 0.1  # s; a sweep is not planned on with a state farther from its time
LATENCY = 0.008  # s that a state is taken to be old when it arrives
HISTORY = 45  # ticks; longer than a sweep and its delay


class Planning:
    def __init__(self, orders: Orders, mail: Mail) -> None:
        self._mail, self._sensor, self._step = mail, orders.bundle.manifest.sensor, Step()
        self.episodes, self._due = orders.episodes(), -math.inf
        self._rig = self.episodes.navigator.planner.rig
        self.check = SweepCheck(self._sensor, self._rig, mail.ticks)
        self._history: deque[Letter] = deque(maxlen=HISTORY)
        nothing, states = np.zeros((3, 0), np.float32), np.ones((1, 13), np.float32)
        deskewed(self._rig, nothing, nothing[0], F(1), states, states[0, :1])  # loads the kernel

    def take(self, cloud: Cloud) -> None:
        """Plan on a sweep the moment it arrives, about ten times a second, whatever the sensor's rate."""
        step = self._step
        if cloud.time >= self._due and (scan := self._placed(cloud)) is not None:
            step.number[0] += 1
            self.episodes.plan(step, scan, cloud.time)
            self._mail.plans.post(step.values, cloud.time)
            self._mail.scans.post(np.concatenate([step.values, scan.ravel()]), cloud.time)
            self.episodes.navigator.review()
            if self._sensor.rate < SPARE_SWEEPS:
                self._due = cloud.time + 0.7 * PERIOD
            else:
                self._due = max(self._due + PERIOD, cloud.time + PERIOD - 0.8 / self._sensor.rate)

    def _placed(self, cloud: Cloud) -> Array | None:
        """The scan as at the sweep's end, with the step's inputs filled in; None if there is no state for then."""
        self._history.extend(self._mail.ticks.drain(HISTORY))
        if not self._history:
            return None
        rows, at, step = np.array([letter.values for letter in self._history]), Tick.columns(), self._step
        ages = cloud.time - np.array([letter.time for letter in self._history]) + rows[:, at["age"]][:, 0] + LATENCY
        states, shifts, nearest = rows[:, :13].copy(), rows[:, at["shift"]], abs(ages).argmin()
        if abs(ages[nearest]) > FRESH:
            return None
        states[:, :3] += shifts[nearest, :3] - shifts[:, :3]  # as if any reset had come before the sweep
        step.state[:], step.lag[0], step.shift[:] = states[nearest], ages[nearest], shifts[nearest]
        step.episode[:] = rows[-1, at["episode"]]
        ages = np.minimum.accumulate(ages).astype(np.float32)
        points = np.ascontiguousarray(cloud.points)
        return deskewed(self._rig, points, np.ascontiguousarray(cloud.ages), F(self._sensor.range), states, ages)


def plan_for_ever(lifeline: Lifeline, orders: Orders, wiring: Wiring, mail: Mail) -> None:
    """The map is saved however the flight ends."""
    with closing(open_source(wiring.sensor, orders.bundle.manifest.sensor)) as source:
        planning = Planning(orders, mail)
        os.nice(5)  # on a busy core, the control loop goes first
        gc.freeze()  # a full collection would outlast a step
        with closing(Sensing(source, planning.check, mail)) as sensing:
            try:
                while lifeline.holds():
                    if cloud := sensing.newest():
                        planning.take(cloud)
            finally:
                if wiring.map_file and planning.episodes.episode > 0:
                    save_map(wiring.map_file, planning.episodes.navigator.guide.map)
