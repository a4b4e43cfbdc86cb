"""Flying whole navigators through worlds, in virtual time, with the standard estimate and a noisy LiDAR."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from quadtool.evaluation.mpc import Mpc
from quadtool.evaluation.shield_log import write_shield_log
from quadtool.evaluation.trace import Trace, Tracer
from quadtool_bridge.autonomy.directive import Directive
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, PLAN_HZ, STATE, Array, blocks, columns, only_lane
from quadtool_bridge.autonomy.navigator import Briefing, Intervention, Navigator, Steering, learned
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.route import GOAL_RADIUS
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.bundle import Bundle, OnnxPolicy
from quadtool_sim.airframe import Airframe, airframe_of
from quadtool_sim.flights import ESTIMATE_LAG, Flights
from quadtool_sim.tasks.single_layer import straight_on
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.conditions import standard
from quadtool_sim.vehicle.drift import Drift
from quadtool_sim.world.score import Score, round_trip, score, write_trajectory
from quadtool_sim.world.world import World

HOVER_TIME = 3.0  # s flown on after a navigator has nowhere left to go


@dataclass(frozen=True)
class Entrant:
    """What flies. It is plain data, so that it can be sent to another process."""

    airframe: Airframe
    sensor: Sensor
    controller: bytes  # ONNX graphs
    planner: bytes | None  # None takes the MPC baseline
    shielded: bool = True
    known: OccupancyMap | None = None  # from an earlier flight
    variant: Variant = FLIGHT
    by_px4: bool = False  # a model of PX4's position controller tracks the targets
    drift: float = 0.0  # of the estimate, as a share of the distance flown
    returns: bool = False  # from the goal, to where the autopilot would land it at the start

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


def fly_together(entrant: Entrant, worlds: Sequence[World], seed: int) -> list[Verdict]:
    return fly_briefed(entrant, worlds, [w.briefing(entrant.airframe.radius, entrant.known) for w in worlds], seed)


def fly_briefed(entrant: Entrant, worlds: Sequence[World], briefings: Sequence[Briefing], seed: int) -> list[Verdict]:
    """A vehicle for each world, 64 at most. Each navigator gets its briefing, its estimate and its scans."""
    rng, count, variant = np.random.default_rng(seed), len(worlds), entrant.variant
    airframe, sensor, controller = entrant.airframe, entrant.sensor, OnnxPolicy(entrant.controller)

    def single_layer(features: Array) -> Array:
        return controller(np.hstack([np.vstack([planner.features for planner in planners]), features]))

    flights = Flights(
        airframe,
        sensor,
        single_layer if variant.single_layer else controller,
        worlds,
        count,
        seed,
        variant,
        entrant.by_px4,
    )
    envelope, starts = flights.envelope, np.array([world.start for world in worlds])
    planners = [variant.planner(envelope, sensor, 1) for _ in worlds]
    flights.drift = Drift(entrant.drift, starts, seed) if entrant.drift else None
    flights.start(np.arange(count), np.arange(count), standard(rng, count), np.zeros(count))
    policy: Steering | None = learned(OnnxPolicy(entrant.planner)) if entrant.planner else None
    policy = straight_on if variant.single_layer else policy
    flying = {
        k: Navigator(envelope, sensor, briefing, policy or Mpc(envelope), entrant.shielded, 0, planners[k])
        for k, briefing in enumerate(briefings)
    }
    goals = np.array([[math.inf] * 3 if b.explores else b.errand.goal for b in briefings])
    limits, estimate, plans = np.array([w.time_limit for w in worlds]), blocks(STATE, 1), flights.reference.plans.copy()
    rows, verdicts = [np.array([[[*world.start, np.inf, *world.start] for world in worlds]])], {}
    tracer, trips = Tracer(flights), dict[int, World]()
    while flying:
        draw, now = int(rng.integers(2**31)), float(flights.times[0])
        estimates, scan = columns(flights.estimate)[0], flights.scanner(draw)
        for k, navigator in flying.items():
            only_lane(estimate)[:] = estimates[:, k]
            plans[k] = navigator.plan(estimate, scan(range(k, k + 1))[0], now, ESTIMATE_LAG)
            if (
                variant.recipe == "fast" and navigator.steps * PLAN_HZ % variant.plan_hz < PLAN_HZ
            ):  # the paper never replans
                navigator.review()
            if navigator.guide.ending:
                limits[k] = min(limits[k], now + HOVER_TIME)
        positions, room = flights.fly(plans)
        believed = positions + flights.drift.errors if flights.drift else positions
        rows.append(np.dstack([positions, room, believed]))
        tracer.note(draw, flying)
        # A little inside the goal, so that rounding in the trajectory file cannot undo an arrival.
        arrived = np.linalg.norm(believed - goals, axis=2) < GOAL_RADIUS - 0.001
        for k in (flying.keys() & np.flatnonzero(arrived.any(axis=0))) - trips.keys() if entrant.returns else ():
            flying[k].obey(Directive.home(starts[k], estimates[:3, k]), estimates[:, k])
            trips[k] = replace(round_trip(worlds[k], envelope.radius), time_limit=2 * worlds[k].time_limit)
            goals[k], limits[k], arrived[:, k] = trips[k].goal, trips[k].time_limit, False
        for k in flying.keys() & np.flatnonzero((arrived | ~(room > 0)).any(axis=0) | (flights.times > limits)):
            world, log = (
                trips.get(k) or replace(worlds[k], goal=goals[k]),
                np.concatenate([part[:, k] for part in rows]),
            )
            verdicts[k] = replace(_judged(world, flying.pop(k), log), trace=tracer.trace(k, log))
    return [verdicts[k] for k in range(count)]


def write_flight(folder: Path, world: World, verdict: Verdict) -> None:
    assert verdict.trace
    write_trajectory(folder, world, np.arange(len(verdict.trace.positions)) / CONTROL_HZ, verdict.trace.positions)
    write_shield_log(folder, world.name, verdict.interventions)


def _judged(world: World, navigator: Navigator, log: Array) -> Verdict:
    result = score(world, np.arange(len(log)) / CONTROL_HZ, log[:, :3], log[:, 3], log[:, 4:])
    cause = navigator.guide.ending if result.outcome == "did not arrive" else None
    return Verdict(world.name, result, cause or result.cause, navigator.steps, navigator.interventions)
