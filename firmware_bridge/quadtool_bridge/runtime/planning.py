"""The navigator's process. It shares only mailboxes with the control loop, so it cannot delay a tick."""

import gc
import math
import os
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import replace

import numpy as np

from quadtool_bridge.autonomy.deskew import deskewed, load_deskewing
from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, TICKS_PER_PLAN, Array
from quadtool_bridge.autonomy.occupancy import UNKNOWN, MapOrigin, OccupancyMap
from quadtool_bridge.autonomy.records import Step, Tick
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.autonomy.way_home import seconds_home
from quadtool_bridge.map_file import save_map
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.command_server import CommandServer
from quadtool_bridge.runtime.mail import Mail, text_of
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
RECKONING = 1.0, 5.0  # s until the way home is sought again; longer if there was none, since that search is slow


class Planning:
    def __init__(self, orders: Orders, mail: Mail, keeps_map: bool = False) -> None:
        self._mail, self._sensor, self._step = mail, orders.bundle.manifest.sensor, Step()
        self.episodes, self._due = orders.episodes(), -math.inf
        self._speed, self._home, self._reckoning_due = orders.envelope.speed, np.zeros(3), -math.inf
        self._conduct, self._keeps_map, self._mapped = orders.conduct, keeps_map, list[OccupancyMap]()
        self._rig = self.episodes.navigator.planner.rig
        self.check = SweepCheck(self._sensor, self._rig, mail.ticks)
        self._history: deque[Letter] = deque(maxlen=HISTORY)
        load_deskewing(self._rig)

    def take(self, cloud: Cloud) -> None:
        """Plan on a sweep the moment it arrives, about ten times a second, whatever the sensor's rate."""
        step = self._step
        if cloud.time >= self._due and (scan := self._placed(cloud)) is not None:
            step.number[0] += 1
            if self._keeps_map and step.episode[0] != self.episodes.episode > 0:
                self._mapped = [self.whole_map()]
            self.episodes.plan(step, scan, cloud.time)
            self._mail.plans.post(step.values, cloud.time)
            self._mail.scans.post(np.concatenate([step.values, scan.ravel()]), cloud.time)
            self.episodes.navigator.review()
            if step.episode[0] and cloud.time >= self._reckoning_due:
                self._reckon_way_home(cloud.time)
            if self._sensor.rate < SPARE_SWEEPS:
                self._due = cloud.time + 0.7 * PERIOD
            else:
                self._due = max(self._due + PERIOD, cloud.time + PERIOD - 0.8 / self._sensor.rate)

    def whole_map(self) -> OccupancyMap:
        """If it `keeps_map`, of all episodes, with the newest over the older."""
        known = self.episodes.navigator.guide.map
        for older in self._mapped:
            known = replace(known, cells=np.where(known.cells == UNKNOWN, older.cells, known.cells))
        return known

    def origin(self) -> MapOrigin | None:
        """A simulated flight's world has none."""
        place, frame = self._mail.origin.peek(), self._mail.odometry_frame.peek()
        if self._conduct.from_start or not (place and len(place.values)):
            return None
        return MapOrigin(frame=text_of(frame) if frame else None, place=place.values.tolist())

    def _reckon_way_home(self, now: float) -> None:
        position = self._step.position.astype(float)
        home = np.array(Directive.home(self._home, position).goal)
        seconds = seconds_home(self.episodes.navigator.guide, self._rig[0], self._speed, position, home)
        self._reckoning_due = now + RECKONING[seconds is None]
        if seconds is not None:
            self._mail.way_home.post([seconds], now)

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
        for name in "episode", "directives", "directive":
            getattr(step, name)[:] = rows[-1, at[name]]
        self._home = rows[-1, at["home"]]
        ages = np.minimum.accumulate(ages).astype(np.float32)
        points = np.ascontiguousarray(cloud.points)
        return deskewed(self._rig, points, np.ascontiguousarray(cloud.ages), F(self._sensor.range), states, ages)


def plan_for_ever(lifeline: Lifeline, orders: Orders, wiring: Wiring, mail: Mail) -> None:
    """The map is saved however the flight ends."""
    with closing(open_source(wiring.sensor, orders.bundle.manifest.sensor)) as source, ExitStack() as stack:
        planning = Planning(orders, mail, keeps_map=bool(wiring.map_file))
        os.nice(5)  # on a busy core, the control loop goes first
        gc.freeze()  # a full collection would outlast a step
        if wiring.commands:
            server = CommandServer(wiring.commands, orders, mail, lambda: planning.episodes.navigator.guide.map)
            stack.enter_context(closing(server))
        sensing = stack.enter_context(closing(Sensing(source, planning.check, mail)))
        try:
            while lifeline.holds():
                if cloud := sensing.newest():
                    planning.take(cloud)
        finally:
            if wiring.map_file and planning.episodes.episode > 0:
                save_map(wiring.map_file, replace(planning.whole_map(), origin=planning.origin()))
