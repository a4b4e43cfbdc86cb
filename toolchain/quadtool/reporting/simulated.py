"""The replay of one of an evaluation's flights."""

import math

import numpy as np

from quadtool.evaluation.course import Entrant, Verdict
from quadtool.evaluation.trace import Trace
from quadtool.reporting import parts
from quadtool.reporting.model import POSES, TARGETS, TRACK, Event, Flight, Scans, Table
from quadtool.reporting.parts import CLEARANCE, POSE_COUNT, STEP, TRUE, Lines
from quadtool.reporting.scans import ScanStore
from quadtool.reporting.scenery import marks_of, true_scenery
from quadtool.reporting.thinning import sampled
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, Array, blocks, only_lane
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_sim.world.index import build_index
from quadtool_sim.world.lidar import Lidar
from quadtool_sim.world.world import World

SCAN_POINTS = 400


def replay_of(entrant: Entrant, world: World, verdict: Verdict, trace: Trace, scan_count: int) -> Flight:
    times, score = STEP * np.arange(len(trace.states)), verdict.score
    clearances = trace.clearances[: round(score.time * CONTROL_HZ) + 1]
    events = _events(verdict, clearances)
    moments = [event.time for event in events]
    shown = sampled(times, moments, POSE_COUNT)
    shown = shown[np.isfinite(trace.states[shown]).all(axis=1)]
    poses = np.column_stack([times, trace.states[:, :3], trace.states[:, 6:10]])[shown]
    planned = np.vstack([trace.plans[1:, VELOCITY], np.full(3, np.nan)])  # each by the step that made it
    routes = [np.insert(corners, 0, STEP * step, axis=1) for step, corners in trace.routes]
    lines: dict[str, Lines] = {CLEARANCE: {TRUE: (np.arange(len(clearances)) / CONTROL_HZ, clearances)}}
    lines |= parts.control_lines(times, trace.states, trace.targets, trace.commands)
    lines["Commanded thrust, m/s²"] = {"over mass": (times[1:], trace.commands[1:, 3])}
    return Flight(
        name=world.name,
        verdict=events[0],
        figures=[
            parts.flown_figure(score.time, score.length),
            *parts.clearance_figures(clearances, TRUE),
            *parts.tracking_figures(trace.states, trace.targets),
            *parts.shield_figures(len(verdict.interventions), verdict.steps * entrant.shielded),
        ],
        radius=entrant.airframe.radius,
        scenery=true_scenery(world, marks_of(world.errand), poses, events[0]),
        scans=_scans(entrant, world, trace, sampled(times[:-1], moments, scan_count)),
        poses=Table.of(POSES, poses),
        targets=Table.of(TARGETS, times[shown], trace.targets[shown, :3], planned[shown]),
        changes=parts.changes_of(verdict.interventions),
        routes=Table.of(TRACK, np.vstack(routes)),
        events=events,
        shielded=parts.shielded_spells(verdict.interventions),
        charts=parts.time_charts(lines, moments),
    )


def _events(verdict: Verdict, clearances: Array) -> list[Event]:
    """A success is shown for its closest call."""
    score = verdict.score
    if score.outcome != "success":
        return [Event(time=score.time, text=f"{score.outcome}: {verdict.cause}", level="failure")]
    arrival = Event(time=score.time, text="arrived", level="success")
    if not math.isfinite(score.clearance):
        return [arrival]
    text = f"success, with {parts.clearance_text(score.clearance)} to spare at its closest"
    return [Event(time=clearances.argmin() / CONTROL_HZ, text=text, level="success"), arrival]


def _scans(entrant: Entrant, world: World, trace: Trace, steps: Array) -> Scans:
    """Drawn again, with the noise that they had."""
    lidar, state = Lidar(entrant.sensor, build_index([world])), blocks(STATE, 1)
    store = ScanStore(entrant.sensor, entrant.airframe.radius, SCAN_POINTS)
    for step in steps.tolist():
        only_lane(state)[:] = trace.states[step]
        scan = lidar.scan(np.zeros(1, np.int64), state, np.array([STEP * step], np.float32), trace.draws[step])[0]
        store.add(STEP * step, trace.states[step], 0.0, scan)
    return store.shown(0.0, [], len(steps), life=STEP * len(trace.states))
