"""The HRL-SAC paper's baseline without a hierarchy: one policy from the LiDAR to body rates and thrust.

It sees all that the planner and the controller see. In place of a planned target, it is given one that runs straight
at the aim, from which it must stray to pass an obstacle.
"""

import numpy as np

from quadtool_bridge.autonomy import controller, perception
from quadtool_bridge.autonomy.controller import ControlLaw
from quadtool_bridge.autonomy.lanes import Array, get
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.airframe import Airframe
from quadtool_sim.tasks.navigate import Navigate
from quadtool_sim.variant import Variant

SWING_COST = 0.02  # of the squared action
SPEEDING_COST = 2.0  # for a second at twice the top speed, which the reward for progress would otherwise pay for


def straight_on(planner: Planner) -> Array:
    """A `Steering`."""
    return planner.velocities(np.tile(np.array([0.8, 0, 0], np.float32), (len(planner.features), 1)))


class SingleLayer(Navigate):
    feature_scale = np.concatenate([perception.FEATURE_SCALE, controller.FEATURE_SCALE])
    action_count = controller.ACTION_COUNT

    def __init__(self, airframe: Airframe, sensor: Sensor, count: int, seed: int, variant: Variant) -> None:
        self._held = np.zeros((count, self.action_count), np.float32)
        super().__init__(airframe, sensor, lambda _: self._held, count, seed, variant)

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        flying = ~self.ended
        rewards, *endings = super().step(actions, rng)
        speeds = np.linalg.norm(get(self.fleet.truth["velocity"], self.fleet.count), axis=1)
        speeding = np.maximum(speeds / self._speed - 1, 0) / self.steps_per_second
        costs = SWING_COST * np.square(actions).sum(axis=1) + SPEEDING_COST * speeding
        return rewards - costs * flying, endings[0], endings[1]

    def _command(self, actions: Array) -> tuple[Array, Array]:
        self._held[:] = actions
        self.planner.plan(straight_on(self.planner))
        velocity = get(self.fleet.truth["velocity"], self.fleet.count)
        return velocity, velocity

    def _collided(self, room: Array) -> Array:
        return super()._collided(room) | self._out_of_bounds()

    def _restart_and_sense(self, rng: np.random.Generator) -> None:
        super()._restart_and_sense(rng)
        law = self.flights.law
        assert isinstance(law, ControlLaw)
        memory = law.memory.copy()  # the next tick observes this state again
        features = law.observe(self.flights.estimate, self.flights.reference.targets)
        self.observations[:, perception.FEATURE_COUNT : -1], law.memory[:] = features, memory
