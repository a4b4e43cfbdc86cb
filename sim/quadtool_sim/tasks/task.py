"""What a task is, to a learner and to Gymnasium."""

from typing import NamedTuple, Protocol

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.world import World

INPUT_LIMIT = 4.0  # scaled features are clipped to this, in training and in the exported graph; rounding grows with it


class Scene(NamedTuple):
    """What there is to draw around one vehicle."""

    target: Array  # m, NED
    world: World | None = None
    time: float = 0.0  # s, for the world's movers


class Task(Protocol):
    feature_scale: Array  # for the first columns of an observation, which are all that the actor sees
    action_count: int
    steps_per_second: float
    fleet: Fleet
    observations: Array
    succeeded: Array  # for each episode that the last step ended
    figures: dict[str, float]  # of the last step, for the learning curves

    @property
    def state(self) -> list[Array]:
        """Every array that a step changes and the next one reads."""

    def reset(self, rng: np.random.Generator) -> None:
        """Begin a new episode everywhere, keeping nothing of the earlier ones."""

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, Array, Array]:
        """Refresh `observations`; return rewards, terminated and truncated."""

    def scene(self, vehicle: int) -> Scene: ...


def scaled(task: Task) -> Array:
    """The observations as a network takes them."""
    observations = task.observations.copy()
    observations[:, : len(task.feature_scale)] *= task.feature_scale
    return observations.clip(-INPUT_LIMIT, INPUT_LIMIT, out=observations)
