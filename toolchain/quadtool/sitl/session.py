"""Connect, arm, take off, hand over to the runtime, land, disarm."""

import math
import socket
import time
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.evaluation.shield_log import write_shield_log
from quadtool.reporting.flight import report_flight
from quadtool.sitl.backends import Backend, open_backend
from quadtool.sitl.companion import Companion
from quadtool.sitl.drills import CRUISE, Drill, may_land
from quadtool.sitl.handshake import fit_to_fly, shake_hands
from quadtool.sitl.relay import Relay, SerialRelay
from quadtool.sitl.safety_pilot import SafetyPilot
from quadtool.sitl.verdict import judged
from quadtool_bridge.autonomy.guide import ENDINGS, MAPPED
from quadtool_bridge.autonomy.itinerary import Itinerary
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.link.estimate import CLOCK_DRIFT
from quadtool_bridge.link.mavlink import Mode
from quadtool_bridge.log.preamble import new_log
from quadtool_bridge.ports import bound
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.loop import STEADY_NEWS
from quadtool_bridge.runtime.orders import Orders, Wiring
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.airframe import airframe_of
from quadtool_sim.autopilot.odometer import Odometry
from quadtool_sim.autopilot.stage import Stage
from quadtool_sim.world.score import round_trip, settling_time, write_trajectory
from quadtool_sim.world.world import World

HOVER_TIMEOUT, LAST_HOVER, LANDING_TIMEOUT = 30.0, 2.5, 30.0  # s
SIMULATED_LIVOX = "livox:127.0.0.1:127.0.0.1"


@dataclass(frozen=True)
class Sortie:
    orders: Orders
    world: World
    logs: Path
    px4: Path | None = None
    url: str | None = None
    seed: int = 0
    trajectories: Path | None = None
    map_file: Path | None = None  # where to save the map
    fault: str | None = None
    baud: int | None = None
    livox: bool = False  # send the scans as a Mid-360's packets, in place of through the sensor socket
    drift: float = 0.0  # of an external position
    commands: tuple[str, int] | None = None  # where clients are heard

    @classmethod
    def of(cls, options: Namespace, orders: Orders, world: World, **more: Any) -> "Sortie":
        return cls(
            orders, world, options.logs, options.px4, options.connect, options.seed, options.trajectories, **more
        )


@dataclass(frozen=True)
class Field:
    """All that a runtime needs around it."""

    backend: Backend
    pilot: SafetyPilot
    stage: Stage
    wiring: Wiring


@contextmanager
def prepared_field(sortie: Sortie) -> Iterator[Field]:
    port, bundle, external = _free_port(socket.SOCK_STREAM), sortie.orders.bundle, sortie.orders.conduct.external
    odometry = Odometry(_free_port(socket.SOCK_DGRAM), sortie.drift, sortie.seed) if external else None
    stage = Stage(sortie.world, bundle.manifest.sensor, None if sortie.livox else port, odometry)
    with ExitStack() as stack:
        backend = stack.enter_context(open_backend(stage, airframe_of(bundle), sortie.seed, sortie.px4, sortie.url))
        backend.simulator.wait_until_ready()
        shake_hands(backend)
        stack.enter_context(fit_to_fly(backend.autopilot, bool(sortie.url), external))
        line = backend.autopilot.transport
        relay = stack.enter_context(closing(SerialRelay(line, sortie.baud) if sortie.baud else Relay(line)))
        pilot = SafetyPilot(backend.autopilot, relay)
        pilot.chores.append(backend.simulator.require_alive)
        sensor = SIMULATED_LIVOX if sortie.livox else f"socket:{port}"
        poses = f"socket:{odometry.port}" if odometry else None
        wiring = Wiring(relay.url, sensor, new_log(sortie.logs), None, sortie.map_file, poses, sortie.commands)
        yield Field(backend, pilot, stage, wiring)


def _free_port(kind: socket.SocketKind) -> int:
    with closing(bound(kind, ("127.0.0.1", 0))) as probe:
        return probe.getsockname()[1]


def fly_sortie(sortie: Sortie, say: Callable[[str], None]) -> dict[str, Any]:
    """Fly, and return the summary."""
    orders, world = sortie.orders, sortie.world
    if not orders.plans and len(world.shapes):
        raise InputError(f"{orders.bundle.path} has no planner, so it cannot fly among the obstacles of {world.name}")
    if sortie.url and sortie.fault == "gps-loss":
        raise InputError("gps-loss needs our own physics: use --px4, or the stand-in")
    with (
        prepared_field(sortie) as field,
        Companion(orders, field.wiring, sortie.fault == "nan-output") as companion,
    ):
        summary = {
            "autopilot": field.backend.name,
            "world": world.name,
            "control": "learned" if orders.conduct.learned else "px4",
            "position": "external" if orders.conduct.external else "gps",
        } | _Flight(sortie, field, companion, say).fly()
        companion.child.release()
        field.pilot.chores.clear()
        field.pilot.wait(lambda: not companion.child.process.is_alive(), 10)
    if sortie.trajectories and orders.plans:
        write_shield_log(sortie.trajectories, world.name, companion.interventions)
    summary["log"] = str(companion.logs[0]) if companion.logs[0].exists() else None
    summary["interventions"] = [change._asdict() for change in companion.interventions]
    summary["shielded_share"] = len(companion.interventions) / max(companion.plans, 1)
    summary |= _judged(sortie, field.stage, summary, companion)
    return summary | {"report": _report(companion, field.stage, summary, say)}


def _report(companion: Companion, stage: Stage, summary: dict[str, Any], say: Callable[[str], None]) -> str | None:
    """A full disk or an empty log does not cost the verdict."""
    log, out = companion.logs[0], companion.logs[0].with_suffix(".html")
    try:
        report_flight(log, out, stage.world, stage.trajectory(), companion.began, summary)
    except (InputError, OSError) as error:
        say(f"There is no report: {error}")
        return None
    return str(out)


class _Flight:
    def __init__(self, sortie: Sortie, field: Field, companion: Companion, say: Callable[[str], None]) -> None:
        self._sortie, self._field, self._companion, self._pilot, self._say = sortie, field, companion, field.pilot, say
        self._summary: dict[str, Any] = {"outcome": "aborted", "cause": None, "landed": False, "hover_throttle": None}
        self._pace: float | None = None

    def fly(self) -> dict[str, Any]:
        backend, companion, summary, interrupted = self._field.backend, self._companion, self._summary, False
        companion.start()
        companion.child.wait_until_ready(self._pilot.attend)
        self._pilot.chores.append(companion.follow)
        try:
            self._hand_over()
            self._follow()
        except FlightError as error:
            summary["cause"] = self._cause(error)
        except KeyboardInterrupt:
            interrupted = True
        self._field.stage.roll(False)
        # Interrupted, a simulator of our own is simply shut down; anyone else's is left with its vehicle landed.
        if backend.autopilot.armed and backend.simulator.process.is_alive() and (backend.relay or not interrupted):
            self._land()
        if interrupted:
            raise KeyboardInterrupt
        rates = {"planner_hz": companion.timing.rate(companion.plans), "real_time_factor": self._pace}
        return summary | companion.timing.summary() | rates

    def _hand_over(self) -> None:
        pilot, companion, world = self._pilot, self._companion, self._sortie.world
        self._say("arming")
        pilot.arm()
        self._say("taking off")
        pilot.take_off(-world.start[2])
        began = time.monotonic()

        def is_steady() -> bool:
            companion.child.require_alive()
            return bool(companion.events) and companion.events[-1][1] == STEADY_NEWS

        # A hover can end in the very moment of the switch, which is then refused.
        while companion.phase < Phase.UNDER_WAY:
            if not pilot.wait(is_steady, began + HOVER_TIMEOUT - time.monotonic()):
                raise FlightError(f"the runtime could not take over: {self._last_event()}")
            pilot.select(Mode.OFFBOARD)
            pilot.wait(lambda: companion.state > State.READY, 1)
            pilot.wait(lambda: companion.phase >= Phase.UNDER_WAY or companion.state <= State.READY, HOVER_TIMEOUT)
            if companion.phase < Phase.UNDER_WAY:
                pilot.select(Mode.POSITION)
        self._summary["hover_throttle"] = float(companion.tick.hover_throttle[0])

    def _follow(self) -> None:
        pilot, companion, sortie, stage = self._pilot, self._companion, self._sortie, self._field.stage
        if relay := self._field.backend.relay:
            relay.anchor(sortie.world.start)
            pilot.listener = relay.relay
        stage.roll(True)
        estimate, steps = pilot.autopilot.estimate, sortie.orders.conduct.step
        began = estimate.stamp, time.monotonic()

        def is_over() -> bool:
            companion.child.require_alive()
            lands = sortie.orders.conduct.returns or sortie.world.itinerary.lands
            goes_on = steps or sortie.commands or (lands and companion.phase == Phase.ARRIVED)
            return companion.phase == Phase.IDLE or (companion.phase > Phase.UNDER_WAY and not goes_on)

        pilot.wait(is_over, CRUISE if sortie.fault else sortie.world.time_limit)
        self._pace = round((estimate.stamp - began[0]) / (time.monotonic() - began[1]), 2)
        if companion.phase == Phase.IDLE:
            pilot.wait(lambda: False, 0.1)  # for the event that says why
        if companion.is_landing and not sortie.fault:
            return self._watch_landing()
        if companion.phase == Phase.IDLE:
            lag = f"; the simulator managed only {self._pace} × real time" * (self._pace < 1 - CLOCK_DRIFT)
            raise FlightError(companion.cause_of_giving_up() + lag)
        if sortie.fault:
            return self._drill(sortie.fault)
        ending = ENDINGS[int(companion.step.ending[0])] if companion.phase == Phase.ENDED else None
        arrived = companion.phase == Phase.ARRIVED or ending == MAPPED
        self._summary |= {"outcome": "success" if arrived else "did not arrive", "cause": None if arrived else ending}
        if companion.phase == Phase.UNDER_WAY:
            companion.child.release()
        pilot.wait(lambda: False, LAST_HOVER * (not steps))

    def _watch_landing(self) -> None:
        if not self._pilot.wait(self._pilot.is_on_ground, LANDING_TIMEOUT):
            raise FlightError(f"the landing did not end on the ground: {self._last_event()}")
        self._summary["outcome"] = "success"

    def _drill(self, name: str) -> None:
        if self._companion.phase != Phase.UNDER_WAY:
            raise FlightError(f"the flight was over before {name} could be injected: it needs {CRUISE:g} s of cruise")
        self._say(f"injecting {name}")
        scan_time = 1 / self._sortie.orders.bundle.manifest.sensor.rate
        drill = Drill(name, self._pilot, self._companion, self._field.stage, scan_time)
        drill.run()
        figures, miss = drill.verdict()
        self._summary |= figures | {"outcome": "drill failed" if miss else "success", "cause": miss}

    def _land(self) -> None:
        try:
            self._say("landing")
            self._pilot.land()
            self._summary["landed"] = True
        except FlightError as error:
            self._summary |= {"outcome": "aborted", "cause": self._summary["cause"] or self._cause(error)}

    def _last_event(self) -> str:
        return self._companion.events[-1][1] if self._companion.events else "it said nothing"

    def _cause(self, error: FlightError) -> str:
        simulator = self._field.backend.simulator
        simulator.process.join(0.05)
        try:
            simulator.require_alive()  # if it has died, that is the deeper cause
        except FlightError as death:
            return str(death)
        return str(error)


def _judged(sortie: Sortie, stage: Stage, flown: dict[str, Any], companion: Companion) -> dict[str, Any]:
    world, orders, (times, positions) = sortie.world, sortie.orders, stage.trajectory()
    if not len(times):
        return {}
    if sortie.trajectories:
        write_trajectory(sortie.trajectories, world, times, positions)
    aimless = orders.briefing.explores or "fault" in flown or bool(sortie.commands)
    # Another simulator's estimate, or one that drifts, can be off by over the goal's radius, so it judges arrival.
    by_truth = not (sortie.url or sortie.drift or aimless or flown["outcome"] == "aborted")
    zones, lands = Itinerary(zones=world.itinerary.zones), world.itinerary.lands or companion.is_landing
    lands |= may_land(sortie.fault, orders.conduct.external)
    if orders.conduct.returns and not world.itinerary.lands:
        world = round_trip(world, orders.envelope.radius)
    scored = replace(world, goal=np.full(3, np.inf), itinerary=zones) if aimless else world
    verdict = judged(scored, times, positions, orders.envelope.radius, flown, by_truth, lands)
    verdict["final_error"] = math.dist(positions[-1], world.goal)
    return verdict | ({"settling_time": settling_time(times, positions - world.goal)} if orders.conduct.step else {})
