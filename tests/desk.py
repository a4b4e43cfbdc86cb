"""The whole runtime and the stand-in in one process, on a clock that the test turns."""

import os
import time
from collections import deque
from dataclasses import replace
from functools import cache

import numpy as np

from helpers import SHIPPED, airframe, world_of
from quadtool_bridge.autonomy.command_limits import Limits
from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.conversation import STREAMS
from quadtool_bridge.link.mavlink import Mode, mavlink
from quadtool_bridge.link.transport import Transport
from quadtool_bridge.runtime.clock import PERIOD
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.loop import ControlLoop
from quadtool_bridge.runtime.mail import Mail, text_of
from quadtool_bridge.runtime.orders import Conduct, Orders
from quadtool_bridge.runtime.planning import Planning
from quadtool_bridge.sensors.cloud import Cloud
from quadtool_sim.autopilot.stand_in import StandIn
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar

SETPOINTS = "SET_ATTITUDE_TARGET", "SET_POSITION_TARGET_LOCAL_NED"
CAUTIOUS = Limits(speed=1.5, tilt=20)
_NOTHING = os.open(os.devnull, os.O_RDONLY)


@cache
def shipped():
    return Bundle.load(SHIPPED)


class Line:
    """One end of a link. `carry` makes of each packet that it sends those that arrive."""

    def __init__(self):
        self.inbox, self.peer, self.carry = deque(), None, lambda packet: [packet]

    def recvfrom(self, _):
        if not self.inbox:
            raise BlockingIOError
        return self.inbox.popleft(), None

    def send(self, packet):
        self.peer.inbox.extend(self.carry(packet))

    def fileno(self):
        return _NOTHING


class Desk:
    """It begins with the pilot hovering in Position, at the world's start."""

    def __init__(self, monkeypatch, world=None, conditions=None, **conduct):
        self.now, self.world = 1000.0, world or world_of(start=(0, 0, -3), goal=(24, 0, -3), low=(-10, -10, -6))
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.up, self.down = Line(), Line()
        self.up.peer, self.down.peer = self.down, self.up
        self.fleet = Fleet.parked(airframe(), self.world.start, 0)
        self.px4 = StandIn(Transport(self.down, 1, 1), self.fleet)
        self.fleet.reset(np.arange(1), conditions or Conditions(), self.world.start)
        self.px4.reset_estimate(np.zeros(3))
        self.commander = self.px4.commander
        self.commander.parameters |= {"COM_OF_LOSS_T": 0.2, "COM_OBL_RC_ACT": 5, "COM_RC_OVERRIDE": 3}
        self.commander.armed, self.commander.intended_mode = True, Mode.POSITION
        self.sticks, self.has_gps, self.sees = np.zeros(3), True, lambda points: points
        self.orders = Orders(shipped(), self.world.briefing(0.38), Conduct(**conduct))
        self.poses, self._rng = lambda pose: pose, np.random.default_rng(0)
        if self.orders.conduct.external:
            self.commander.parameters |= {"EKF2_EV_CTRL": 11, "COM_OBL_RC_ACT": 4}
            self.has_gps, self.commander.posed = False, 0.0
        self._lidar = Lidar(shipped().manifest.sensor, build_index([self.world]))
        self.sent, self.events, self.path, self._parser = [], [], [], mavlink.MAVLink(None)
        self.start_runtime()

    def start_runtime(self):
        self.up.inbox.clear()
        self.autopilot, self.mail = Autopilot(Transport(self.up, 245, 191)), Mail()
        write = self.up.send
        self.autopilot.transport.write = lambda data: (
            self.sent.append(self._parser.decode(bytearray(data))),
            write(data),
        )
        while not self.autopilot.found:
            self.run(PERIOD, runtime=False)
            self.autopilot.poll()
        for name, rate in STREAMS.items():
            self.autopilot.request_stream(name, rate)
        self.helm, self.planning = self.orders.helm(1.0), Planning(self.orders, self.mail)
        self.loop = ControlLoop(self.autopilot, self.orders, self.helm, self.mail)
        self.loop.cleared = True
        if self.orders.conduct.external:  # as if it had seen the take-off
            self.loop._origin.doubt, self.loop._origin._known = None, True

    def ask(self, task, *goal, **more):
        """As a client would. Returns the refusal."""
        self.mail.requests.post(Directive(task, goal or (0, 0, 0), **more).row())
        self.run(PERIOD)
        return text_of(self.mail.refusals.peek())

    def fly_to_rest(self, seconds=40):
        self.run(0.05)
        assert self.run(seconds, until=lambda: self.loop.course.phase != Phase.UNDER_WAY)

    @property
    def state(self):
        return self.loop.supervisor.state

    @property
    def position(self):
        return self.px4.truth[:3].copy()

    def setpoints(self):
        """Those sent since the last call."""
        sent, self.sent = self.sent, []
        return [message for message in sent if message.get_type() in SETPOINTS]

    def run(self, seconds, runtime=True, until=lambda: False):
        for _ in range(round(seconds / PERIOD)):
            self.now += PERIOD
            if self.sticks is not None:
                self.commander.take_sticks(self.sticks)
            self.px4.tick(self.has_gps)
            self.path.append(self.position)
            if runtime:
                self.loop.step(0)
                self._sense()
                self.events += map(text_of, self.mail.events.drain())
            if until():
                return True
        return False

    def switch(self):
        self.commander.set_mode(Mode.OFFBOARD)
        self.run(0.1)

    def engage(self, then=0.0):
        assert self.run(15, until=lambda: self.events and self.events[-1].startswith("steady"))
        self.run(0.1)
        self.switch()
        assert self.loop.supervisor.in_control
        self.run(then)
        self.setpoints()
        return self

    def _sense(self):
        if len(self.path) % 15 == 0 and self.orders.conduct.external:
            pose = self.poses(self._rng.normal(self.px4.truth[[0, 1, 2, 6, 7, 8, 9]], 1e-3))
            if pose is not None:
                self.mail.odometry.post(pose)
        if len(self.path) % 5 == 0:
            scan = self._lidar.scan(np.zeros(1, np.int64), self.fleet.truth, np.float32([0]), len(self.path))[0]
            if (points := self.sees(np.ascontiguousarray(scan[:, scan.any(axis=0)]))) is not None:
                cloud = Cloud(points, np.zeros(points.shape[1], np.float32), self.now)
                if not self.planning.check.fault_in(cloud, self.now):
                    self.mail.sweeps.post((), self.now)
                    self.planning.take(cloud)


def windy(speed):
    return replace(Conditions(), wind=np.array([0, speed, 0]))
