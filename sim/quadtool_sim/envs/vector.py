"""A task as a Gymnasium vector environment. One call steps every vehicle, in compiled code."""

from typing import Any

import numpy as np
from gymnasium.error import ResetNeeded
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_sim.envs.catalogue import task_for
from quadtool_sim.envs.picture import picture
from quadtool_sim.tasks.task import INPUT_LIMIT, scaled

RENDER_MODES = ["rgb_array"]


class TaskVectorEnv(VectorEnv):
    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(
        self, num_envs: int, task: str, render_mode: str | None = None, privileged: bool = False, **options: Any
    ) -> None:
        """If `privileged`, an observation ends with the truths of the simulator that quadtool's critics see."""
        if render_mode not in (None, *RENDER_MODES):
            raise InputError(f"render_mode {render_mode!r} is not offered: use 'rgb_array'")
        self.task, self.num_envs, self.render_mode = task_for(task, num_envs, **options), num_envs, render_mode
        self.metadata = self.metadata | {"render_fps": self.task.steps_per_second}
        self._width = self.task.observations.shape[1] if privileged else len(self.task.feature_scale)
        self.single_observation_space = Box(-INPUT_LIMIT, INPUT_LIMIT, (self._width,))
        self.single_action_space = Box(-1.0, 1.0, (self.task.action_count,))
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._started = False

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not offered: an episode that ends is restarted by the next step")
        super().reset(seed=seed)
        self.task.fleet.reseed(int(self.np_random.integers(2**31)))
        self.task.reset(self.np_random)
        self._started = True
        return self._observations(), {}

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        if not self._started:
            raise ResetNeeded("call reset before step")
        given = np.ascontiguousarray(actions, np.float32)
        if given.shape != self.action_space.shape or not np.isfinite(given).all():  # kernels check no bounds
            raise InputError(f"each vehicle needs {self.task.action_count} finite actions")
        rewards, terminated, truncated = self.task.step(given.clip(-1, 1), self.np_random)
        ended = terminated | truncated
        info = {"is_success": self.task.succeeded & ended, "_is_success": ended}
        return self._observations(), rewards.astype(float), terminated, truncated, info

    def render(self) -> tuple[Array, ...] | None:
        return tuple(picture(self.task, vehicle) for vehicle in range(self.num_envs)) if self.render_mode else None

    def _observations(self) -> Array:
        return np.ascontiguousarray(scaled(self.task)[:, : self._width])
