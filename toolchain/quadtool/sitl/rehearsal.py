"""The first time, the planner's largest kernels compile while all the others do, in place of after them."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np

from quadtool_bridge.autonomy.deskew import load_deskewing
from quadtool_bridge.autonomy.lanes import STATE, blocks, only_lane
from quadtool_bridge.autonomy.occupancy import OccupancyMap
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.route import Errand
from quadtool_bridge.autonomy.shield import screen
from quadtool_bridge.bundle import Bundle, Manifest
from quadtool_bridge.jit import will_be_kept
from quadtool_bridge.runtime.child import Child, Lifeline, end_with_parent

ERRAND = Errand(*np.array([[0, 0, -2.0], [5, 0, -2], [-9, -9, -9], [9, 9, 0]]))


def rehearsal(bundle: Bundle) -> AbstractContextManager[Any]:
    helps = "planner" in bundle.graphs and will_be_kept(screen)
    return Child("rehearsal", _rehearse, bundle.manifest) if helps else nullcontext()


def _rehearse(_: Lifeline, manifest: Manifest) -> None:
    end_with_parent()
    planner, state = Planner(manifest.envelope, manifest.sensor), blocks(STATE, 1)
    planner.reset(0, ERRAND, np.array([ERRAND.start, ERRAND.goal]))
    only_lane(state)[:7] = *ERRAND.start, 0, 0, 0, 1
    planner.observe(state, np.zeros((1, 3, 1), np.float32), np.zeros(1), 0.0)
    screen(planner.rig, planner.progress, planner.plans[0])  # meanwhile the planner compiles those before it
    OccupancyMap.empty(ERRAND.low, ERRAND.high).update(planner.progress, np.zeros((2, 3), np.int64))
    load_deskewing(planner.rig)
