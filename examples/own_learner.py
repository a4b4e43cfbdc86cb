"""Train stable-baselines3's PPO on one of the KPPO paper's tasks, and score it as quadtool scores its own learners.

pip install stable-baselines3
python examples/own_learner.py [STEPS]
"""

import sys

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env

from quadtool_sim.tasks.exercises import solved_share  # importing quadtool_sim registers the ids

torch.set_num_threads(1)
environments = make_vec_env("quadtool/Height-v0", 32, seed=0)
settings = {"n_steps": 128, "batch_size": 512, "learning_rate": 2e-3, "gamma": 0.98, "gae_lambda": 0.9}
model = PPO("MlpPolicy", environments, seed=0, device="cpu", policy_kwargs={"log_std_init": -1.5}, **settings)
model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 250_000)
share = solved_share(lambda observations: model.predict(observations, deterministic=True)[0], "height", seed=0)
print(f"It solves {100 * share:.1f} % of episodes")
