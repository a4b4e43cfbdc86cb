"""The person with the radio, simulated: takes off on the sticks, hands over in a hover, and lands."""

import math
import select
import time
from collections.abc import Callable

from quadtool.sitl.relay import Relay, SerialRelay
from quadtool_bridge.errors import FlightError
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.link.conversation import insist
from quadtool_bridge.link.mavlink import Mode, mavlink

STICK_INTERVAL = 0.02  # s
CLIMB_STICKS = 0.35, 0.8  # the least and most deflection; PX4's curve makes little of the first
LEVEL_OFF = 0.15  # m below the height


class SafetyPilot:
    """Whenever it waits, it also keeps the sticks' signal and the relay going."""

    def __init__(self, autopilot: Autopilot, relay: Relay) -> None:
        self.autopilot, self.relay = autopilot, relay
        self.roll, self.climb = 0.0, -1.0  # from −1 to 1
        self.has_radio = True
        self.chores: list[Callable[[], None]] = []
        self.listener: Callable[[], None] = lambda: None  # is called after every read
        self._sticks_due, self._pause = 0.0, 0.0005 if isinstance(relay, SerialRelay) else 0.005

    def wait(self, done: Callable[[], object], seconds: float, request: Callable[[], None] = lambda: None) -> bool:
        """Repeat a request until it shows its effect, or the time is up."""
        return insist(self.attend, done, seconds, request)

    def attend(self, _: float = 0.0) -> None:
        autopilot = self.autopilot
        select.select([autopilot.transport.socket, self.relay], [], [], self._pause)
        self.relay.pump()
        autopilot.poll()
        self.listener()
        if (now := time.monotonic()) >= self._sticks_due:
            self._sticks_due, sticks = now + STICK_INTERVAL, (0, round(1000 * self.roll), round(500 + 500 * self.climb))
            if self.has_radio:
                autopilot.transport.mav.manual_control_send(autopilot.address[0], *sticks, 0, 0)
            autopilot.beat()
            for chore in self.chores:
                chore()

    def select(self, mode: Mode, seconds: float = 5) -> None:
        autopilot = self.autopilot
        if not self.wait(lambda: autopilot.intended_mode == mode, seconds, lambda: autopilot.request_mode(mode)):
            raise FlightError(f"the autopilot did not enter {mode.name.title()} within {seconds} s")

    def set_armed(self, armed: bool) -> None:
        def request() -> None:
            self.autopilot.command(mavlink.MAV_CMD_COMPONENT_ARM_DISARM, armed)

        if not self.wait(lambda: self.autopilot.armed == armed, 15, request):
            raise FlightError(f"the autopilot refused to {'arm' if armed else 'disarm'} within 15 s")

    def arm(self) -> None:
        self.climb = -1.0
        self.select(Mode.POSITION)
        if not self.wait(lambda: self.autopilot.armable, 60):
            raise FlightError("the autopilot did not pass its pre-arm checks within 60 s")
        self.set_armed(True)

    def take_off(self, height: float) -> None:
        estimate = self.autopilot.estimate
        ground = estimate.state[2]

        def is_there() -> bool:
            short = height - LEVEL_OFF - (ground - estimate.state[2]) + 0.3 * estimate.state[5]
            self.climb = min(CLIMB_STICKS[0] + 0.25 * short, CLIMB_STICKS[1]) if short > 0 else 0.0
            return short <= 0

        if not self.wait(is_there, 30 + height):
            raise FlightError("the vehicle did not take off")

    def is_on_ground(self) -> bool:
        return self.autopilot.landed_state == mavlink.MAV_LANDED_STATE_ON_GROUND

    def land(self) -> None:
        autopilot, self.roll, self.climb = self.autopilot, 0.0, 0.0
        if not self.is_on_ground() and autopilot.mode != Mode.LAND:
            self.wait(lambda: math.hypot(*autopilot.estimate.state[3:6]) < 0.5, 3)
            self.select(Mode.LAND)
        if not self.wait(self.is_on_ground, 60 + 2 * abs(autopilot.estimate.state[2])):
            raise FlightError("the vehicle did not land")
        self.set_armed(False)
