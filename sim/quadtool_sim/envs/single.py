"""A task as a plain Gymnasium environment: a vector one, with one vehicle."""

from typing import Any

import numpy as np
from gymnasium import Env

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.envs.vector import RENDER_MODES, TaskVectorEnv


class TaskEnv(Env[Array, Array]):
    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        self._vector, self.render_mode = TaskVectorEnv(1, task, render_mode, **options), render_mode
        self.task = self._vector.task
        self.metadata = self.metadata | {"render_fps": self.task.steps_per_second}
        self.observation_space = self._vector.single_observation_space
        self.action_space = self._vector.single_action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        self._vector.np_random = self.np_random
        return self._vector.reset()[0][0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        self._vector.np_random = self.np_random
        observations, rewards, terminated, truncated, infos = self._vector.step(np.asarray(action)[None])
        info = {"is_success": bool(infos["is_success"][0])} if infos["_is_success"][0] else {}
        return observations[0], float(rewards[0]), bool(terminated[0]), bool(truncated[0]), info

    def render(self) -> Any:
        frames = self._vector.render()
        return frames[0] if frames else None
