"""A task, for actions that anyone may give."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.autonomy.vectors import ONE, F, clip
from quadtool_bridge.errors import InputError
from quadtool_bridge.jit import Bound, lean_kernel
from quadtool_sim.envs.catalogue import task_for
from quadtool_sim.tasks.task import INPUT_LIMIT, Scaled

RENDER_MODES = ["rgb_array"]


@lean_kernel
def _accept(actions: Array, given: Array) -> bool:
    """Clip what is given into `actions`, and say whether it was all finite."""
    infinite = np.int32(0)
    for k in range(given.size):
        actions.flat[k] = clip(given.flat[k], -ONE, ONE)
        infinite = np.int32(infinite | (not abs(given.flat[k]) < F(np.inf)))
    return not infinite


class Stepper:
    def __init__(
        self, name: str, count: int | None, render_mode: str | None, privileged: bool = False, **options: Any
    ) -> None:
        """With no `count` there is one vehicle, and no axis for it in an action.

        If `privileged`, an observation ends with the truths of the simulator that quadtool's critics see.
        """
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode {render_mode!r} is not offered: use 'rgb_array'")
        self.task = task = task_for(name, 1 if count is None else count, privileged, **options)
        self._width = task.observations.shape[1] if privileged else len(task.feature_scale)
        self.observation_space = Box(-INPUT_LIMIT, INPUT_LIMIT, (self._width,))
        self.action_space = Box(-1.0, 1.0, (task.action_count,))
        self._actions = np.zeros((task.fleet.count, task.action_count), np.float32)
        example = self._actions[0] if count is None else self._actions
        self._shape, self._accept, self._scaled = (
            example.shape,
            Bound(_accept, (self._actions,), (example,)),
            Scaled(task),
        )
        self.observations = self._scaled.now if self._width == task.observations.shape[1] else self._features
        self._started = False

    def reset(self, rng: np.random.Generator) -> Array:
        self.task.fleet.reseed(int(rng.integers(2**31)))
        self.task.reset(rng)
        self._started = True
        return self.observations()

    def step(self, actions: ArrayLike, rng: Any) -> tuple[Array, ...]:
        if not self._started:
            raise ResetNeeded("call reset before step")
        given = np.ascontiguousarray(actions, np.float32)
        if given.shape != self._shape or not self._accept.call(given):  # kernels check no bounds
            raise InputError(f"each vehicle needs {self.task.action_count} finite actions")
        return self.task.step(self._actions, rng)

    def _features(self) -> Array:
        return self._scaled.now()[:, : self._width].copy()
