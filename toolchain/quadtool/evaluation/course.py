"""Flying whole navigators through worlds, in virtual time, with the standard estimate and a noisy LiDAR."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from quadtool.evaluation.mpc import Mpc
from quadtool.evaluation.trace import Trace, Tracer
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, Array, blocks, columns, only_lane
from quadtool_bridge.autonomy.navigator import Briefing, Intervention, Navigator, learned
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle, OnnxPolicy
from quadtool_bridge.shield_log import write_shield_log
from quadtool_sim.airframe import Airframe, airframe_of
from quadtool_sim.flights import ESTIMATE_LAG, Flights
from quadtool_sim.vehicle.conditions import standard
from quadtool_sim.world.score import Score, score, write_trajectory
from quadtool_sim.world.world import World

HOVER_STEPS = 30  # flown on after a navigator has nowhere left to go


@dataclass(frozen=True)
class Entrant:
    """What flies. It is plain data, so that it can be sent to another process."""

    airframe: Airframe
    sensor: Sensor
    controller: bytes  # ONNX graphs
    planner: bytes | None  # None takes the MPC baseline
    shielded: bool = True
    known: OccupancyMap | None = None  # from an earlier flight

    @classmethod
    def of(cls, bundle: Bundle) -> "Entrant":
        return cls(
            airframe_of(bundle), bundle.manifest.sensor, bundle.graph("controller"), bundle.graphs.get("planner")
        )


@dataclass(frozen=True)
class Verdict:
    world: str
    score: Score
    cause: str | None  # of a failure
    steps: int  # of the planner
    interventions: list[Intervention] = field(repr=False)
    trace: Trace | None = field(default=None, repr=False, compare=False)


def fly_together(entrant: Entrant, worlds: Sequence[World], seed: int, trajectories: Path | None) -> list[Verdict]:
    return fly_briefed(
        entrant,
        worlds,
        [world.briefing(entrant.airframe.radius, entrant.known) for world in worlds],
        seed,
        trajectories,
    )


def fly_briefed(
    entrant: Entrant, worlds: Sequence[World], briefings: Sequence[Briefing], seed: int, trajectories: Path | None
) -> list[Verdict]:
    """A vehicle for each world, 64 at most. Each navigator gets its briefing, its estimate and its scans."""
    rng, count, envelope = np.random.default_rng(seed), len(worlds), entrant.airframe.envelope
    flights = Flights(entrant.airframe, entrant.sensor, OnnxPolicy(entrant.controller), worlds, count, seed)
    flights.start(np.arange(count), np.arange(count), standard(rng, count), np.zeros(count))
    policy = learned(OnnxPolicy(entrant.planner)) if entrant.planner else None
    flying = {
        k: Navigator(envelope, entrant.sensor, briefing, policy or Mpc(envelope), entrant.shielded)
        for k, briefing in enumerate(briefings)
    }
    goals = np.array([[math.inf] * 3 if b.explores else b.errand.goal for b in briefings])
    limits, estimate, plans = np.array([w.time_limit for w in worlds]), blocks(STATE, 1), flights.reference.plans.copy()
    rows, verdicts = [np.array([[[*world.start, np.inf] for world in worlds]])], {}
    tracer = Tracer(flights)
    while flying:
        draw, now = int(rng.integers(2**31)), float(flights.times[0])
        for k, navigator in flying.items():
            only_lane(estimate)[:] = columns(flights.fleet.estimate)[0, :, k]
            plans[k] = navigator.plan(estimate, flights.scan(draw, range(k, k + 1))[0], now, ESTIMATE_LAG)
            navigator.review()
            if navigator.guide.ending:
                limits[k] = min(limits[k], now + HOVER_STEPS / 10)
        positions, room = flights.fly(plans)
        rows.append(np.dstack([positions, room]))
        tracer.note(draw, flying)
        # A little inside the goal, so that rounding in the trajectory file cannot undo an arrival.
        arrived = np.linalg.norm(positions - goals, axis=2) < GOAL_RADIUS - 0.001
        for k in flying.keys() & np.flatnonzero((arrived | ~(room > 0)).any(axis=0) | (flights.times > limits)):
            world, log = replace(worlds[k], goal=goals[k]), np.concatenate([part[:, k] for part in rows])
            verdicts[k] = replace(_judged(world, flying.pop(k), log, trajectories), trace=tracer.trace(k, log[:, 3]))
    return [verdicts[k] for k in range(count)]


def _judged(world: World, navigator: Navigator, log: Array, trajectories: Path | None) -> Verdict:
    times, positions = np.arange(len(log)) / CONTROL_HZ, log[:, :3]
    if trajectories:
        write_trajectory(trajectories, world, times, positions)
        write_shield_log(trajectories, world.name, navigator.interventions)
    result = score(world, times, positions, log[:, 3])
    cause = navigator.guide.ending if result.outcome == "did not arrive" else None
    return Verdict(world.name, result, cause or result.cause, navigator.steps, navigator.interventions)
