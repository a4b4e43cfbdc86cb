"""The planner's process. It shares only mailboxes with the control loop, so it cannot delay a tick."""

import math
import os
import time
from dataclasses import dataclass, field

import numpy as np

from quadtool_bridge.autonomy.lanes import CONTROL_HZ, STATE, TICKS_PER_PLAN, blocks, only_lane
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import PLAN_WIDTH
from quadtool_bridge.autonomy.route import Route
from quadtool_bridge.bundle import Bundle
from quadtool_bridge.runtime.child import Lifeline
from quadtool_bridge.runtime.mailbox import Mailbox

PERIOD = TICKS_PER_PLAN / CONTROL_HZ
MAX_POINTS = 50_000  # in a scan
FRESH = 0.1  # s; an older scan or state is not planned on


@dataclass(frozen=True)
class Mailboxes:
    scans: Mailbox = field(default_factory=lambda: Mailbox(3 * MAX_POINTS))  # (3, n), FRD
    states: Mailbox = field(default_factory=lambda: Mailbox(13))  # in the world frame, while navigating
    plans: Mailbox = field(default_factory=lambda: Mailbox(PLAN_WIDTH))  # stamped with the time of their scan


def plan_for_ever(lifeline: Lifeline, bundle: Bundle, route: Route, mail: Mailboxes) -> None:
    """Plan on a scan the moment it arrives, ten times a second."""
    os.nice(5)  # on a busy core, the control loop goes first
    sensor = bundle.manifest.sensor
    policy, planner, state = bundle.policy("planner"), Planner(bundle.manifest.envelope, sensor), blocks(STATE, 1)
    planner.reset(0, route)
    planner.plan(policy(planner.observe(state, np.zeros((1, 3, 1), np.float32))))  # loads the kernels
    planner.reset(0, route)
    due = -math.inf
    while lifeline.holds():
        time.sleep(max(due - time.monotonic(), 0.002))
        scan, estimate = mail.scans.take(), mail.states.peek()
        if scan and estimate and scan.time >= due and time.monotonic() - min(scan.time, estimate.time) < FRESH:
            only_lane(state)[:] = estimate.values
            features = planner.observe(state, scan.values.astype(np.float32).reshape(1, 3, -1))
            mail.plans.post(planner.plan(policy(features)), scan.time)
            due = scan.time + PERIOD - 0.5 / sensor.rate
