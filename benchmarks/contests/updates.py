"""SAC updates of two hidden layers, on batches of 256. The actor learns in every second one, where that can be set."""

from functools import partial
from importlib import import_module
from itertools import count

import gymnasium
import numpy as np
from gymnasium.envs.registration import EnvSpec

from contests import Work

FEATURES, ACTIONS, BATCH, STORED = 18, 4, 256, 2000
UPDATES = 32  # in a call


class Noise(gymnasium.Env):
    observation_space, action_space = (gymnasium.spaces.Box(-1, 1, (n,)) for n in (FEATURES, ACTIONS))
    spec, _rng = EnvSpec("Noise", max_episode_steps=1000), np.random.default_rng(0)

    def reset(self, **_: object) -> tuple:
        return self._rng.random(FEATURES, np.float32), {}

    def step(self, action: np.ndarray) -> tuple:
        return self._rng.random(FEATURES, np.float32), float(action[0]), False, False, {}


def quadtool(width: int) -> Work:
    import torch

    from quadtool.learning.learner import Widths
    from quadtool.learning.sac import Sac
    from quadtool.training.subjects import settings_for
    from quadtool_sim.airframe import load_airframe

    layers = {"actor_layers": (width, width), "critic_layers": (width, width), "centred": False}
    changes = layers | {"critic_rate": 3e-4, "actor_rate": 3e-4, "horizon": 1, "replay_size": STORED}
    settings = settings_for("controller", load_airframe("x500"), changes=changes)
    rng, numbers = np.random.default_rng(0), count(1)
    sac = Sac(settings, Widths(FEATURES, FEATURES, ACTIONS), rng, "cpu")
    sac.replay.steps[:], sac.replay.added[...] = rng.uniform(-1, 1, sac.replay.steps.shape), len(sac.replay.steps)

    @torch.inference_mode()
    def work() -> None:
        for _ in range(UPDATES):
            sac.sample(number := next(numbers))
            sac.update(number)

    return work, UPDATES


def _baseline(module: str, width: int, **options: int) -> Work:
    layers = {"net_arch": [width, width]}
    model = import_module(module).SAC(
        "MlpPolicy", Noise(), learning_starts=STORED, policy_kwargs=layers, device="cpu", **options
    )
    model.learn(STORED)
    return lambda: model.train(UPDATES, BATCH), UPDATES


sbx, stable_baselines3 = partial(_baseline, "sbx", policy_delay=2), partial(_baseline, "stable_baselines3")


def rltools(width: int) -> Work:
    """It updates only as it steps, so each update carries a step of `Noise`."""
    from rltools import SAC

    sizes = dict(ACTOR_HIDDEN_DIM=width, CRITIC_HIDDEN_DIM=width, ACTOR_BATCH_SIZE=BATCH, CRITIC_BATCH_SIZE=BATCH)
    lengths = dict(N_WARMUP_STEPS=BATCH, REPLAY_BUFFER_CAP=STORED, STEP_LIMIT=10**6, EPISODE_STEP_LIMIT=1000)
    options = dict(interface_name=f"quadtool{width}", enable_evaluation=False, ACTOR_TRAINING_INTERVAL=2)
    state = SAC(Noise, **sizes, **lengths, **options).State(0)
    for _ in range(BATCH):
        state.step()
    return lambda: [state.step() for _ in range(UPDATES)], UPDATES
