"""The planner's task as the HRL-SAC paper prints it, in cities of its size."""

import numpy as np

from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.planner import ACTION_COUNT
from quadtool_bridge.autonomy.reference import POINT
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.paper.planner import FEATURE_SCALE
from quadtool_sim.tasks.errands import Errands, training_pool
from quadtool_sim.variant import Variant

WORLDS = 32
REACHED, COLLIDED = 100.0, -60.0
K, K1 = 0.1, 0.05


class PaperNavigate(Errands):
    feature_scale = FEATURE_SCALE
    action_count = ACTION_COUNT

    def __init__(
        self,
        airframe: Airframe,
        sensor: Sensor,
        controller: Policy,
        count: int,
        seed: int,
        variant: Variant,
    ) -> None:
        pool = training_pool("city", variant.training_worlds or WORLDS, airframe.radius, seed, all_blind=True)
        super().__init__(airframe, sensor, controller, count, seed, variant, pool, len(FEATURE_SCALE))

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        progress, flying = self.planner.progress, ~self.ended
        plans = self.planner.plan(actions)
        deviation = np.linalg.norm(plans[:, POINT] - progress["position"] - progress["ahead"], axis=1)
        _, room = self.flights.fly(plans)
        collided = flying & (~(room > 0).all(axis=0) | self._out_of_bounds())
        self._restart_and_sense(rng)
        terminated, truncated = self._endings(collided)
        goals = np.array([self._worlds[k].goal for k in self.flights.world])
        distance_cost = K * self._variant.progress_weight * np.linalg.norm(goals - progress["position"], axis=1)
        rewards = np.select([collided, self.succeeded], [COLLIDED, REACHED], -distance_cost) - K1 * deviation
        return rewards * flying, terminated, truncated
