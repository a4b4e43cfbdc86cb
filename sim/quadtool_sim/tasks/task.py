"""What a task is, to a learner and to Gymnasium."""

from typing import NamedTuple, Protocol

import numpy as np

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import F, clip
from quadtool_bridge.jit import Bound, lean_kernel
from quadtool_sim.vehicle.fleet import Fleet
from quadtool_sim.world.world import World

INPUT_LIMIT = 4.0  # scaled features are clipped to this, in training and in the exported graph; rounding grows with it
ROWS_AT_ONCE = 64  # one is too short a loop to vectorise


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

    @property
    def succeeded(self) -> Array:
        """Where the last step ended an episode, with success."""

    @property
    def figures(self) -> dict[str, float]:
        """Of the last step, for the learning curves."""

    @property
    def state(self) -> list[Array]:
        """Every array that a step changes and the next one reads."""

    def reset(self, rng: np.random.Generator) -> None:
        """Begin a new episode everywhere, keeping nothing of the earlier ones."""

    def step(self, actions: Array, rng: np.random.Generator) -> tuple[Array, ...]:
        """Refresh `observations`; return rewards, terminated and truncated, which the next step may overwrite."""

    def scene(self, vehicle: int) -> Scene: ...


@lean_kernel
def _scale(factors: Array, observations: Array, out: Array) -> None:
    for first in range(0, observations.size, len(factors)):
        for k in range(min(len(factors), observations.size - first)):
            out.flat[first + k] = clip(observations.flat[first + k] * factors[k], F(-INPUT_LIMIT), F(INPUT_LIMIT))


class Scaled:
    """Gives the task's observations of the moment as a network takes them, in a new array."""

    def __init__(self, task: Task) -> None:
        self._task, self._shape, factors = task, task.observations.shape, np.ones_like(task.observations[:ROWS_AT_ONCE])
        factors[:, : len(task.feature_scale)] = task.feature_scale
        self._scale = Bound(_scale, (factors.ravel(),), (task.observations, task.observations))

    def now(self) -> Array:
        self._scale.call(self._task.observations, out := np.empty(self._shape, np.float32))
        return out
