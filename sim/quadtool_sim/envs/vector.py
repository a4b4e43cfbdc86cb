"""A task as a Gymnasium vector environment. One call steps every vehicle, in compiled code."""

from typing import Any

from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space
from numpy.typing import ArrayLike

from quadtool_bridge.autonomy.lanes import Array
from quadtool_bridge.errors import InputError
from quadtool_sim.envs.picture import picture
from quadtool_sim.envs.stepper import RENDER_MODES, Stepper


class TaskVectorEnv(VectorEnv):
    metadata: dict[str, Any] = {"render_modes": RENDER_MODES, "autoreset_mode": AutoresetMode.NEXT_STEP}  # noqa: RUF012

    def __init__(self, num_envs: int, task: str, render_mode: str | None = None, **options: Any) -> None:
        self._stepper = stepper = Stepper(task, num_envs, render_mode, **options)
        self.task, self.num_envs, self.render_mode = stepper.task, num_envs, render_mode
        self.metadata = self.metadata | {"render_fps": self.task.steps_per_second}
        self.single_observation_space, self.single_action_space = stepper.observation_space, stepper.action_space
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not offered: an episode that ends is restarted by the next step")
        super().reset(seed=seed)
        return self._stepper.reset(self.np_random), {}

    def step(self, actions: ArrayLike) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        rewards, terminated, truncated = self._stepper.step(actions, self._np_random)
        info = {"is_success": self.task.succeeded.copy(), "_is_success": terminated | truncated}
        return self._stepper.observations(), rewards.astype(float), terminated.copy(), truncated.copy(), info

    def render(self) -> tuple[Array, ...] | None:
        return tuple(picture(self.task, vehicle) for vehicle in range(self.num_envs)) if self.render_mode else None
