"""Connect, arm, take off, navigate, land, disarm; and judge the flight by the simulator's truth."""

import gc
import math
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.sitl.backends import Backend, open_backend
from quadtool.sitl.handshake import shake_hands
from quadtool_bridge.autonomy.navigator import Briefing
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.errors import FlightError, InputError
from quadtool_bridge.runtime import flight
from quadtool_bridge.runtime.child import Child
from quadtool_bridge.runtime.pilot import Pilot, TakenOverError
from quadtool_bridge.runtime.planning import Mailboxes, plan_for_ever
from quadtool_bridge.shield_log import write_shield_log
from quadtool_sim.airframe import airframe_of
from quadtool_sim.autopilot.stage import Stage
from quadtool_sim.world.index import build_index, clearances
from quadtool_sim.world.score import score, settling_time, write_trajectory
from quadtool_sim.world.world import World

STEP_PREPARATION = 4.0  # s of hover before a step


@dataclass(frozen=True)
class Sortie:
    bundle: Bundle
    world: World
    briefing: Briefing
    step: bool = False  # jump the target to the goal, in place of navigating
    learned: bool = True  # False leaves the tracking to the autopilot's own position controller
    px4: Path | None = None
    url: str | None = None
    seed: int = 0
    trajectories: Path | None = None
    map_file: Path | None = None  # where to save the map


def fly_sortie(sortie: Sortie, say: Callable[[str], None]) -> dict[str, Any]:
    """Fly, and return the summary."""
    bundle, world, mail = sortie.bundle, sortie.world, Mailboxes()
    airframe, plans = airframe_of(bundle), "planner" in bundle.graphs and not sortie.step
    if not plans and len(world.shapes):
        raise InputError(f"{bundle.path} has no planner, so it cannot fly among the obstacles of {world.name}")
    stage = Stage(world, bundle.manifest.sensor, mail.scans)
    with ExitStack() as stack:
        backend = stack.enter_context(open_backend(stage, airframe, sortie.seed, sortie.px4, sortie.url))
        children = [backend.simulator]
        if plans:
            planner = Child("planner", plan_for_ever, bundle, sortie.briefing, mail, sortie.map_file)
            children.append(stack.enter_context(planner))
        navigation = flight.Navigation(bundle.manifest.envelope, sortie.briefing, 0.0, mail if plans else None)
        pilot = Pilot(backend.autopilot, bundle, backend.relay.relay if backend.relay else lambda: None)
        for child in children:
            child.wait_until_ready()
        shake_hands(pilot, backend)
        gc.freeze()  # a full collection would outlast a tick
        stack.callback(gc.unfreeze)
        summary: dict[str, Any] = {
            "autopilot": backend.name,
            "world": world.name,
            "control": "learned" if sortie.learned else "px4",
        }
        summary |= _fly(sortie, backend, pilot, navigation, stage, say)
    if sortie.trajectories and plans:
        write_shield_log(sortie.trajectories, world.name, navigation.interventions)
    summary["interventions"] = [change._asdict() for change in navigation.interventions]
    summary["shielded_share"] = len(navigation.interventions) / max(navigation.plans, 1)
    return summary | _judged(sortie, stage, airframe.radius, summary)


def _fly(
    sortie: Sortie,
    backend: Backend,
    pilot: Pilot,
    navigation: flight.Navigation,
    stage: Stage,
    say: Callable[[str], None],
) -> dict[str, Any]:
    world, autopilot, ticker = sortie.world, backend.autopilot, pilot.ticker
    summary: dict[str, Any] = {"outcome": "aborted", "cause": None, "landed": False, "hover_throttle": None}
    start, stamp = flight.target_at(world.start, 0.0), autopilot.state_stamp
    ours_to_land, interrupted = True, False
    try:
        say("arming")
        flight.arm(pilot)
        pilot.origin = world.start * [1, 1, 0] - autopilot.state[:3]
        say("taking off")
        summary["hover_throttle"] = flight.take_off(pilot, world.start, 0.0)
        if sortie.learned:
            pilot.engage(summary["hover_throttle"])
        flight.hold(pilot, start, STEP_PREPARATION * sortie.step)
        flight.settle(pilot, start)
        if backend.relay:
            backend.relay.anchor(world.start)
        say("stepping" if sortie.step else "navigating")
        stage.roll(True)
        ticker.restart_statistics()
        stamp = autopilot.state_stamp
        if sortie.step:
            flight.hold(pilot, flight.target_at(world.goal, 0.0), world.time_limit)
            arrived = math.dist(pilot.values[:3], world.goal) < GOAL_RADIUS
        else:
            arrived = navigation.fly(pilot, world.time_limit)
        summary |= _timing(pilot, navigation, stamp)
        if not arrived and navigation.ending:
            summary["cause"] = navigation.ending
            say(f"hovering: {navigation.ending}")
        if not sortie.step:
            navigation.stop(pilot)
        summary["outcome"] = "success" if arrived else "did not arrive"
    except FlightError as error:
        summary |= _timing(pilot, navigation, stamp) | {"cause": _cause(error, backend)}
        ours_to_land = not isinstance(error, TakenOverError)
    except KeyboardInterrupt:
        # A simulator of our own is simply shut down; anyone else's is left with its vehicle landed.
        ours_to_land, interrupted = bool(backend.relay), True
    stage.roll(False)
    if ours_to_land and autopilot.armed and backend.simulator.process.is_alive():
        try:
            say("landing")
            flight.land(pilot)
            summary["landed"] = True
        except FlightError as error:
            summary |= {"outcome": "aborted", "cause": summary["cause"] or _cause(error, backend)}
    if interrupted:
        raise KeyboardInterrupt
    return summary


def _cause(error: FlightError, backend: Backend) -> str:
    backend.simulator.process.join(0.2)
    try:
        backend.simulator.require_alive()  # if it has died, that is the deeper cause
    except FlightError as death:
        return str(death)
    return str(error)


def _timing(pilot: Pilot, navigation: flight.Navigation, first_stamp: int) -> dict[str, Any]:
    ticker = pilot.ticker

    def rate(count: float) -> float | None:
        return round(count / ticker.seconds, 2) if ticker.seconds >= 1 else None

    return {
        "control_hz": rate(ticker.ticks),
        "planner_hz": rate(navigation.plans),
        "missed_deadlines": ticker.missed,
        "tick_median_us": ticker.work_percentile(50),
        "tick_p99_us": ticker.work_percentile(99),
        "real_time_factor": rate((pilot.autopilot.state_stamp - first_stamp) / 1e6),
    }


def _judged(sortie: Sortie, stage: Stage, radius: float, summary: dict[str, Any]) -> dict[str, Any]:
    world, (times, positions) = sortie.world, stage.trajectory()
    if not len(times):
        return {}
    if sortie.trajectories:
        write_trajectory(sortie.trajectories, world, times, positions)
    room = clearances(
        build_index([world]), np.zeros(len(times), np.int64), positions.astype(F), times.astype(F), F(radius)
    )
    explores = sortie.briefing.explores
    result = score(replace(world, goal=np.full(3, np.inf)) if explores else world, times, positions, room)
    outcome = result.outcome if room.min() > 0 else "collision"  # also while stopping at the goal
    # Another simulator's estimate can be off by more than the goal's radius, so there the estimate judges arrival.
    by_estimate = sortie.url or explores or summary["outcome"] == "aborted"
    if outcome == "success" or (outcome == "did not arrive" and by_estimate):
        outcome = summary["outcome"]
    verdict = {"outcome": outcome, "time": result.time, "length": result.length, "clearance": float(room.min())}
    verdict["cause"] = summary["cause"] or (result.cause if outcome == result.outcome else None)
    verdict["final_error"] = math.dist(positions[-1], world.goal)
    return verdict | ({"settling_time": settling_time(times, positions - world.goal)} if sortie.step else {})
