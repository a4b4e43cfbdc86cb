"""The three things that `sitl` can fly against."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ, Array
from quadtool_bridge.link.autopilot import Autopilot
from quadtool_bridge.ports import bound
from quadtool_bridge.runtime.child import Child
from quadtool_bridge.runtime.mailbox import Mailbox
from quadtool_sim.airframe import Airframe
from quadtool_sim.autopilot.globe import to_local
from quadtool_sim.autopilot.lockstep import simulate_for_px4
from quadtool_sim.autopilot.px4_process import COMPANION_PORT, SIMULATOR_PORT, startup_files
from quadtool_sim.autopilot.stage import Stage, mirror
from quadtool_sim.autopilot.stand_in import simulate_stand_in

TRUTH = "HIL_STATE_QUATERNION"
PILOT_SYSTEM = 255  # a ground station's


class TruthRelay:
    """Passes the ground truth of someone else's simulator to the stage."""

    def __init__(self, autopilot: Autopilot) -> None:
        self._autopilot, self.poses = autopilot, Mailbox(13)
        self._home: tuple[int, int, int] | None = None
        self._anchor, self._last = np.zeros(3), None

    def anchor(self, position: Array) -> None:
        """Lay the world so that the vehicle is at `position` now. A simulator's GPS may be off by a metre."""
        m = self._autopilot.newest[TRUTH]
        self._home, self._anchor = (m.lat, m.lon, m.alt), position

    def relay(self) -> None:
        m: Any = self._autopilot.newest.get(TRUTH)
        if self._home and m is not self._last:
            position, self._last = self._anchor + to_local((m.lat, m.lon, m.alt), self._home), m
            self.poses.post([*position, 0, 0, 0, *m.attitude_quaternion, 0, 0, 0])


@dataclass(frozen=True)
class Backend:
    name: str  # px4 or stand-in
    url: str
    autopilot: Autopilot
    simulator: Child
    relay: TruthRelay | None = None

    @property
    def truth_rate(self) -> int:
        return CONTROL_HZ if self.relay else 5


@contextmanager
def open_backend(stage: Stage, airframe: Airframe, seed: int, px4: Path | None, url: str | None) -> Iterator[Backend]:
    with ExitStack() as stack:
        name = "stand-in" if px4 is None and url is None else "px4"
        address = f"udpin:127.0.0.1:{COMPANION_PORT if px4 else 0}" if url is None else url
        if px4:
            startup_files(px4)
        autopilot, relay = stack.enter_context(closing(Autopilot.open(address, system=PILOT_SYSTEM))), None
        if px4:
            server = stack.enter_context(bound(socket.SOCK_STREAM, ("127.0.0.1", SIMULATOR_PORT)))
            server.listen(1)
            child = Child("simulator", simulate_for_px4, stage, airframe, seed, server, px4)
        elif url:
            relay = TruthRelay(autopilot)
            child = Child("LiDAR simulator", mirror, stage, relay.poses)
        else:
            child = Child("stand-in autopilot", simulate_stand_in, stage, airframe, seed, autopilot.port)
        yield Backend(name, address, autopilot, stack.enter_context(child), relay)
