"""A task as a plain Gymnasium environment, with one vehicle."""

from typing import Any

from gymnasium import Env

from quadtool_bridge.autonomy.lanes import Array
from quadtool_sim.envs.picture import picture
from quadtool_sim.envs.stepper import RENDER_MODES, Stepper


class TaskEnv(Env[Array, Array]):
    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}  # noqa: RUF012

    def __init__(self, task: str, render_mode: str | None = None, **options: Any) -> None:
        self._stepper = stepper = Stepper(task, None, render_mode, **options)
        self.task, self.render_mode = stepper.task, render_mode
        self.metadata = self.metadata | {"render_fps": self.task.steps_per_second}
        self.observation_space, self.action_space = stepper.observation_space, stepper.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        return self._stepper.reset(self.np_random)[0], {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        rewards, terminated, truncated = self._stepper.step(action, self._np_random)
        fell, timed_out = terminated.item(), truncated.item()
        info = {"is_success": self.task.succeeded.item()} if fell or timed_out else {}
        return self._stepper.observations()[0], rewards.item(), fell, timed_out, info

    def render(self) -> Any:
        return picture(self.task, 0) if self.render_mode else None
