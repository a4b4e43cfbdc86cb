"""Each learner on Gymnasium's pendulum, beside stable-baselines3 with the same steps, updates and network sizes."""

from functools import cache

import gymnasium
import numpy as np
import pytest
import stable_baselines3
import torch
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.noise import NormalActionNoise

from helpers import airframe
from quadtool.learning.trainer import Trainer
from quadtool.training.names import ALGORITHMS
from quadtool.training.subjects import settings_for

COUNT, REWARD = 8, 0.1
SHARED = {"environments": COUNT, "actor_layers": (64, 64), "critic_layers": (64, 64), "centred": False, "gamma": 0.95}
SHARED |= {"actor_rate": 2e-3, "critic_rate": 2e-3, "huber": None, "batch": 128}
OFF_POLICY = {
    "updates": 4000,
    "updates_per_step": 2,
    "warm_up_steps": 100,
    "horizon": 1,
    "tau": 0.02,
    "actor_interval": 1,
}
ON_POLICY = {"updates": 6400, "rollout": 256, "epochs": 10, "td_lambda": 0.9, "std": 1.0, "entropy_bonus": 0}


def pendulum(**_):
    """With the actions, states and rewards scaled to about 1, for both."""
    env = gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1"), np.float32(-1), np.float32(1))
    env = gymnasium.wrappers.RescaleObservation(env, np.float32(-1), np.float32(1))
    return gymnasium.wrappers.TransformReward(env, lambda reward: REWARD * reward)


class Pendulums:
    feature_scale, action_count = np.ones(3, np.float32), 1

    def __init__(self, count, seed):
        self._envs = gymnasium.vector.SyncVectorEnv([pendulum] * count)
        self.observations, _ = self._envs.reset(seed=seed)

    def step(self, actions, rng):
        self.observations, *outcome, _ = self._envs.step(actions)
        return outcome


def mean_return(policy):
    task = Pendulums(20, seed=1000)
    return sum(task.step(policy(task.observations), None)[0].mean() for _ in range(200)) / REWARD


@cache
def peers_return(name):
    torch.set_num_threads(1)
    options = {"learning_rate": 2e-3, "gamma": 0.95, "batch_size": 128, "policy_kwargs": {"net_arch": [64, 64]}}
    if name == "PPO":
        steps, options = 40 * 256, options | {"n_steps": 256, "gae_lambda": 0.9}
    else:
        steps, options = 2100, options | {"gradient_steps": 2, "learning_starts": 100 * COUNT, "tau": 0.02}
    if name == "DDPG":
        options["action_noise"] = NormalActionNoise(np.zeros(1), np.full(1, 0.15))
    model = getattr(stable_baselines3, name)(
        "MlpPolicy", make_vec_env(pendulum, COUNT), seed=0, device="cpu", **options
    )
    model.learn(steps * COUNT)
    return mean_return(lambda states: model.predict(states, deterministic=True)[0])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_it_swings_up_as_well_as_stable_baselines3(algorithm):
    torch.set_num_threads(1)
    changes = SHARED | (ON_POLICY if "ppo" in algorithm else OFF_POLICY)
    trainer = Trainer(Pendulums(COUNT, 0), settings_for("controller", airframe(), algorithm, changes=changes), 0)
    assert mean_return(trainer.policy()) < -1000
    list(trainer.steps())
    ours, theirs = (
        mean_return(trainer.policy()),
        peers_return("PPO" if "ppo" in algorithm else algorithm[:4].strip("-").upper()),
    )
    print(f"{algorithm}: {ours:.0f}, beside {theirs:.0f}")
    assert ours > max(theirs - 40, -250)
