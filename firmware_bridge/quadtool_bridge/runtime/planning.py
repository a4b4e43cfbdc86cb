"""The navigator's process. It shares only mailboxes with the control loop, so it cannot delay a tick."""

import copy
import math
import os
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from quadtool_bridge.autonomy.guide import ENDINGS
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TICKS_PER_PLAN, Array, blocks, only_lane
from quadtool_bridge.autonomy.navigator import Briefing, Navigator, learned
from quadtool_bridge.autonomy.reference import PLAN_WIDTH
from quadtool_bridge.autonomy.shield import CAUSES
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.map_file import save_map
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.mailbox import Mailbox

PERIOD = TICKS_PER_PLAN / CONTROL_HZ
MAX_POINTS = 50_000  # in a scan
FRESH = 0.1  # s; an older scan or state is not planned on
LATENCY = 0.008  # s that a state is taken to be old when it arrives

# A letter holds a plan, and then why the flight is over, why the shield changed the plan, and what was wanted.
ENDING, CAUSE, WANTED = PLAN_WIDTH, PLAN_WIDTH + 1, slice(PLAN_WIDTH + 2, PLAN_WIDTH + 5)


@dataclass(frozen=True)
class Mailboxes:
    scans: Mailbox = field(default_factory=lambda: Mailbox(3 * MAX_POINTS))  # (3, n), in the sensor's frame
    states: Mailbox = field(default_factory=lambda: Mailbox(13))  # in the world frame, while navigating
    plans: Mailbox = field(default_factory=lambda: Mailbox(WANTED.stop))  # stamped with the time of their scan


def plan_for_ever(
    lifeline: Lifeline, bundle: Bundle, briefing: Briefing, mail: Mailboxes, map_file: Path | None
) -> None:
    """Plan on a scan the moment it arrives, ten times a second. The map is saved however the flight ends."""
    os.nice(5)  # on a busy core, the control loop goes first
    manifest, state = bundle.manifest, blocks(STATE, 1)
    steering = learned(bundle.policy("planner"))
    rehearsal = Navigator(manifest.envelope, manifest.sensor, copy.deepcopy(briefing), steering)  # loads the kernels
    only_lane(state)[:7] = *briefing.errand.start, 0, 0, 0, 1
    rehearsal.plan(state, np.zeros((3, 1), np.float32), 0.0, 0.0)
    rehearsal.review()
    navigator, due = Navigator(manifest.envelope, manifest.sensor, briefing, steering), -math.inf
    try:
        while lifeline.holds():
            time.sleep(max(due - time.monotonic(), 0.002))
            scan, estimate = mail.scans.take(), mail.states.peek()
            if scan and estimate and scan.time >= due and time.monotonic() - min(scan.time, estimate.time) < FRESH:
                only_lane(state)[:] = estimate.values
                points = scan.values.astype(np.float32).reshape(3, -1)
                plan = navigator.plan(state, points, scan.time, scan.time - estimate.time + LATENCY)
                mail.plans.post(_letter(navigator, plan), scan.time)
                navigator.review()
                due = max(due + PERIOD, scan.time + PERIOD - 0.8 / manifest.sensor.rate)  # whatever the sensor's rate
    finally:
        if map_file and navigator.steps:
            save_map(map_file, briefing.known)


def _letter(navigator: Navigator, plan: Array) -> list[float]:
    change = navigator.interventions.pop() if navigator.interventions else None  # the control loop keeps the log
    shield = [CAUSES.index(change.cause), *change.wanted] if change else [0, 0, 0, 0]
    return [*plan, ENDINGS.index(navigator.guide.ending), *shield]
