"""The first time, the planner's largest kernels compile while the simulator's do, in place of after them."""

import numpy as np

from quadtool_bridge.autonomy.lanes import STATE, blocks, only_lane
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.shield import screen
from quadtool_bridge.runtime.child import Lifeline, end_with_parent
from quadtool_bridge.runtime.orders import Orders


def rehearse(_: Lifeline, orders: Orders) -> None:
    end_with_parent()
    planner, errand, state = (
        Planner(orders.envelope, orders.bundle.manifest.sensor),
        orders.briefing.errand,
        blocks(STATE, 1),
    )
    planner.reset(0, errand, np.array([errand.start, errand.goal]))
    only_lane(state)[:7] = *errand.start, 0, 0, 0, 1
    planner.observe(state, np.zeros((1, 3, 1), np.float32), np.zeros(1), 0.0)
    screen(planner.rig, planner.progress, planner.plan(planner.velocities(np.zeros((1, 3), np.float32)))[0])
