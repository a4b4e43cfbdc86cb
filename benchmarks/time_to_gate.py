"""How long the peers' SAC takes, on `Goto-v0` and one core, to give a controller that passes the gate.

Imports and gates are not counted; what sbx compiles in each run is.
A policy may pass as it is, or with its output at rest subtracted, as ours is.
"""

import argparse
import os
import sys
import time
from importlib import import_module

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv

from measure import row
from quadtool.evaluation.controller_gate import controller_gate
from quadtool.training.subjects import settings_for
from quadtool_sim.airframe import load_airframe
from quadtool_sim.tasks.task import INPUT_LIMIT

FRAME = load_airframe("x500")
OURS = settings_for("controller", FRAME)


class Environments(VecEnv):
    """The native vector form. A step that only restarts an episode is taken at once, and hidden from the learner."""

    def __init__(self, count: int, seed: int) -> None:
        self.inner = gymnasium.make_vec("quadtool/Goto-v0", count, ticks=5)
        self.inner.reset(seed=seed)
        super().__init__(count, self.inner.single_observation_space, self.inner.single_action_space)

    def reset(self) -> np.ndarray:
        return self.inner.reset()[0]

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple:
        observations, rewards, _, truncated, _ = self.inner.step(self._actions)
        infos = [{} for _ in rewards]
        if truncated.all():  # they run in step, and none ends early
            infos = [{"terminal_observation": last, "TimeLimit.truncated": True} for last in observations]
            observations = self.inner.step(self._actions)[0]
        return observations, rewards, truncated, infos

    def get_attr(self, *_: object) -> list:
        return [None] * self.num_envs

    close = set_attr = env_method = env_is_wrapped = get_attr


def our_settings(library: str) -> dict:
    """Neither library has a privileged critic, Huber's loss, or a falling rate of the critics' own."""
    if library == "sbx":
        policy = {"activation_fn": import_module("flax.linen").silu, "optimizer_kwargs": {"b2": OURS.betas[1]}}
    else:
        policy = {"activation_fn": import_module("torch.nn").SiLU, "optimizer_kwargs": {"betas": OURS.betas}}
    shared = {
        "learning_rate": lambda left: OURS.actor_rate * OURS.rate_share(round((1 - left) * OURS.updates)),
        "policy_kwargs": policy | {"net_arch": {"pi": list(OURS.actor_layers), "qf": list(OURS.critic_layers)}},
        "buffer_size": OURS.replay_size,
        "learning_starts": OURS.warm_up_steps * OURS.environments,
        "gradient_steps": OURS.updates_per_step,
        "n_steps": OURS.horizon,
        "ent_coef": f"auto_{OURS.temperature}",
        "target_entropy": 4 * OURS.entropy,
    }
    return shared | {"tau": OURS.tau, "gamma": OURS.gamma} | ({"policy_delay": 2} if library == "sbx" else {})


def passes(model: object, scale: np.ndarray, seed: int) -> bool:
    def mean(features: np.ndarray) -> np.ndarray:
        actions = model.predict((features * scale).clip(-INPUT_LIMIT, INPUT_LIMIT), deterministic=True)[0]
        return np.arctanh(actions.clip(-0.999999, 0.999999))

    rest = mean(np.zeros((1, len(scale)), np.float32))
    for centre in rest, 0:
        gate = controller_gate(lambda features, centre=centre: np.tanh(mean(features) - centre), FRAME, seed)
        print(f"seed {seed}, {model.num_timesteps:,} steps:", *gate.checks, sep="  ", file=sys.stderr, flush=True)
        if gate.passed:
            return True
    return False


def seconds_to_pass(library: str, tuned: bool, seed: int, limit: float) -> float:
    """Our settings train whole runs, each twice as long as the last. The defaults train on, in such spells."""
    environments = Environments(OURS.environments if tuned else 1, seed)
    scale, options = environments.inner.task.feature_scale, our_settings(library) if tuned else {}
    steps = OURS.environments * (OURS.warm_up_steps + OURS.updates // OURS.updates_per_step) if tuned else 4000
    model, seconds = None, 0.0
    while seconds * (2 if tuned else 1) < limit:
        began = time.process_time() - (0 if tuned else seconds)
        if tuned or not model:
            model = import_module(library).SAC("MlpPolicy", environments, seed=seed, device="cpu", **options)
        model.learn(steps, lambda *_, until=began + limit: time.process_time() < until, reset_num_timesteps=tuned)
        seconds, steps = time.process_time() - began, 2 * steps
        if passes(model, scale, seed):
            return seconds
    return np.inf


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", choices=["sbx", "stable_baselines3"])
    parser.add_argument("--limit", type=float, default=150, help="seconds after which a run is given up")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    os.environ["JAX_PLATFORMS"] = "cpu"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    import_module("torch").set_num_threads(1)
    row("Library", "Settings", "Seconds, by seed")
    for tuned in True, False:
        times: list[float] = []
        while len(times) < options.seeds and times.count(np.inf) <= options.seeds // 2:  # then the median is known
            times.append(seconds_to_pass(options.library, tuned, len(times), options.limit))
        cells = (f"{seconds:.0f}" if seconds < np.inf else f"over {options.limit:g}" for seconds in times)
        row(options.library, "ours" if tuned else "its defaults", ", ".join(cells))
