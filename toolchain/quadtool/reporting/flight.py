"""The report of a flight log."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from quadtool.reporting import findings, parts
from quadtool.reporting.logbook import Logbook
from quadtool.reporting.model import POSES, TARGETS, TRACK, Event, Figure, Flight, Page, Scenery, Table
from quadtool.reporting.page import write_page
from quadtool.reporting.parts import CLEARANCE, POSE_COUNT, TRUE, Lines
from quadtool.reporting.scenery import marks_of, sensed_scenery, true_scenery
from quadtool.reporting.thinning import sampled
from quadtool.reporting.timing import timing_chart, timing_figures
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.navigator import Intervention
from quadtool_bridge.autonomy.reference import VELOCITY
from quadtool_bridge.autonomy.shield import CAUSES
from quadtool_bridge.autonomy.vectors import F
from quadtool_bridge.runtime.course import Phase
from quadtool_bridge.runtime.supervisor import State
from quadtool_sim.world.index import CLEARANCE_LIMIT, build_index, clearances
from quadtool_sim.world.world import World

Truth = tuple[Array, Array]
SCAN_COUNT = 800


def report_flight(
    log: Path,
    out: Path,
    world: World | None = None,
    truth: Truth | None = None,
    began: float | None = None,
    summary: Mapping[str, Any] | None = None,
) -> None:
    """Write the page of a flight log, whole or cut short. A log with no tick in it raises `InputError`.

    log: an MCAP file, whose writer has ended.
    out: the HTML file, in a folder that exists. It is replaced.
    world: the true world. With none, the page shows the prior map and all that the sensor saw.
    truth: times, (n,), and true positions, (n, 3), as from `Stage.trajectory`. It may be empty. With a world, contact
        and clearance are judged by it.
    began: the `time.monotonic` at which the truth's clock and the movers started, such as `Companion.began`. It is the
        page's zero. If it is None or infinite, that is the first tick under way.
    summary: `sitl`'s. Its `outcome` and `cause` head the page in place of what the log shows, and it names the
        `autopilot`.
    """
    book = Logbook(log, began)
    flight = _Telling(book, world, truth if truth and len(truth[0]) else None).flight(summary)
    manifest, conduct = book.orders.bundle.manifest, book.orders.conduct
    about = ["Flight log", f"airframe {manifest.airframe.get('name')}", f"sensor {manifest.sensor.name}"]
    about += [f"world {world.name}"] if world else []
    about += ["on PX4" if summary["autopilot"] == "px4" else "on the stand-in, which is not PX4"] if summary else []
    about += ["a shadow flight: nothing was sent"] * conduct.shadow + ["PX4's controller"] * (not conduct.learned)
    write_page(out, Page(title=log.name, subtitle=" · ".join(about), flights=[flight]))


class _Telling:
    def __init__(self, book: Logbook, world: World | None, truth: Truth | None) -> None:
        self._book, self._world, self._truth, self._ticks = book, world, truth, book.ticks
        self._radius, self._times = book.orders.envelope.radius, book.ticks["time"]
        self._has_goal = not book.orders.conduct.hovers
        self._navigating = book.ticks["phase"] != Phase.IDLE
        self._state = np.column_stack([book.ticks["position"], book.ticks["velocity"]])
        aiming = self._navigating | (book.ticks["supervisor"] == State.STOPPING)
        self._target = np.where(aiming[:, None], book.ticks["target"], np.nan)
        self._room = self._clearances()

    def flight(self, summary: Mapping[str, Any] | None) -> Flight:
        book, ticks = self._book, self._ticks
        events = findings.worst_first(self._events())
        verdict = findings.verdict_on(events, ticks)
        if summary:
            verdict = _overruled(verdict, summary, self._truth[0][-1] if self._truth else verdict.time)
        moments = [verdict.time, *(event.time for event in events if event.level in ("failure", "warning"))]
        shown = sampled(self._times, moments, POSE_COUNT)
        estimate = np.column_stack([ticks[name][shown] for name in ("time", "position", "attitude")])
        poses = self._true_poses(estimate, moments)
        timed = under_way if (under_way := ticks["phase"] == Phase.UNDER_WAY).any() else np.ones_like(under_way)
        plans, interventions = self._plans()
        shielding = parts.shield_figures(len(interventions), plans)
        return Flight(
            name="",
            verdict=verdict,
            figures=[*self._figures(), *shielding, *timing_figures(ticks, timed)],
            radius=self._radius,
            scenery=self._scenery(poses, verdict),
            scans=book.scans.shown(book.zero, moments, SCAN_COUNT),
            poses=Table.of(POSES, poses),
            estimate=Table.of(TRACK, estimate[:, :4]) if self._truth else Table.of(TRACK),
            targets=Table.of(TARGETS, self._times[shown], self._target[shown, :3], self._planned(shown)),
            changes=parts.changes_of(interventions),
            events=events,
            shielded=parts.shielded_spells(interventions),
            states=findings.state_spells(ticks),
            charts=parts.time_charts(self._lines(), moments),
            timing=timing_chart(ticks, timed),
        )

    def _clearances(self) -> Lines:
        scans, room = self._book.scans, {}
        if self._world and self._truth:
            times, positions = (np.ascontiguousarray(part, F) for part in self._truth)
            index, worlds = build_index([self._world]), np.zeros(len(times), np.int64)
            room[TRUE] = self._truth[0], clearances(index, worlds, positions, times, F(self._radius))
        times = np.array(scans.times) - self._book.zero
        gaps = np.minimum(scans.clearances, CLEARANCE_LIMIT)
        return room | {"to the nearest return": (times, np.where(self._is_navigating(times), gaps, np.nan))}

    def _is_navigating(self, times: Array) -> Array:
        return self._navigating[np.searchsorted(self._times, times).clip(max=len(self._times) - 1)]

    def _events(self) -> list[Event]:
        book = self._book
        ends_by_itself = self._has_goal and not book.orders.conduct.step
        events = findings.logged_events(book.events, self._ticks, book.whole, ends_by_itself)
        if self._world and self._truth:
            events += findings.contacts(self._world, *self._truth, self._room[TRUE][1], self._ticks)
        return events

    def _true_poses(self, estimate: Array, moments: list[float]) -> Array:
        """The estimate stands in before the truth and after it, and gives the attitude."""
        if not self._truth:
            return estimate
        times, positions = (part[sampled(self._truth[0], moments, POSE_COUNT)] for part in self._truth)
        attitudes = self._ticks["attitude"][np.searchsorted(self._times, times).clip(max=len(self._times) - 1)]
        before, after = estimate[estimate[:, 0] < times[0]], estimate[estimate[:, 0] > times[-1]]
        return np.vstack([before, np.column_stack([times, positions, attitudes]), after])

    def _planned(self, shown: Array) -> Array:
        return np.where(self._navigating[shown, None], self._ticks["plan"][shown, VELOCITY], np.nan)

    def _plans(self) -> tuple[int, list[Intervention]]:
        """How many were made while the vehicle was navigating, and the shield's changes to those."""
        if not (steps := self._book.steps):
            return 0, []
        counted = self._is_navigating(steps["time"])
        columns = steps["time"], steps["cause"], steps["position"], steps["wanted"], steps["plan"][:, VELOCITY]
        rows = zip(*(column[counted & (steps["cause"] > 0)].tolist() for column in columns), strict=True)
        return int(counted.sum()), [Intervention(time, CAUSES[int(cause)], *rest) for time, cause, *rest in rows]

    def _figures(self) -> list[Figure]:
        if not self._navigating.any():
            return []
        spans = np.diff(self._times)[self._navigating[1:] & self._navigating[:-1]]
        speeds = parts.lengths(self._state[1:, 3:])[self._navigating[1:] & self._navigating[:-1]]
        source, (times, gaps) = next(iter(self._room.items()))
        gaps = gaps[self._is_navigating(times)] if self._book.orders.briefing.errand.itinerary.lands else gaps
        return [
            parts.flown_figure(spans.sum(), np.nansum(speeds * spans)),
            *parts.clearance_figures(gaps, source),
            *parts.tracking_figures(self._state[self._navigating], self._target[self._navigating]),
        ]

    def _lines(self) -> dict[str, Lines]:
        times, ticks = self._times, self._ticks
        commanding = self._navigating & self._book.orders.conduct.learned
        command = np.where(commanding[:, None], ticks["command"], np.nan)
        lines = {CLEARANCE: self._room} | parts.control_lines(times, self._state, self._target, command)
        if self._truth:
            lines["Height, m"] = {
                "estimated": (times, -self._state[:, 2]),
                TRUE: (self._truth[0], -self._truth[1][:, 2]),
            }
        return lines | {"Commanded throttle": {"of full": (times, command[:, 3])}}

    def _scenery(self, poses: Array, verdict: Event) -> Scenery:
        briefing = self._book.orders.briefing
        marks = marks_of(briefing.errand, self._has_goal and not briefing.explores)
        if self._world:
            return true_scenery(self._world, marks, poses, verdict)
        return sensed_scenery(briefing, marks, self._book.scans.above_ground(2 * SCAN_COUNT))


def _overruled(verdict: Event, summary: Mapping[str, Any], end: float) -> Event:
    """A drill succeeds by its fault, so that stays in the headline."""
    outcome, cause = summary["outcome"], summary.get("cause")
    if outcome == "success":
        return Event(time=verdict.time, text=f"success: {summary.get('response') or verdict.text}", level="success")
    time = verdict.time if verdict.level in ("failure", "warning") else summary.get("time", end)
    return Event(time=time, text=f"{outcome}: {cause}" if cause else outcome, level="failure")
