"""The tuned settings, for each thing that can be trained and each algorithm."""

from typing import Any

from quadtool.training.names import Algorithm
from quadtool_sim.airframe import Airframe

Values = dict[str, Any]  # settings by name

_SHARED: dict[str, Values] = {
    "controller": dict(actor_layers=(64, 64), critic_layers=(48, 48, 48), centred=True, gamma=0.96),
    "planner": dict(actor_layers=(96, 96, 96), critic_layers=(96, 96, 96), centred=False, gamma=0.95, huber=10),
    "exercise": dict(actor_layers=(64, 64), critic_layers=(64, 64), centred=True, gamma=0.98, huber=0.1),
}
_OFF_POLICY: dict[str, Values] = {
    "controller": dict(
        updates=9_000,
        environments=256,
        updates_per_step=4,
        warm_up_steps=40,
        replay_size=50_000,
        horizon=4,
        huber=0.02,  # small, so that the wild starts do not drown out the last centimetres
        tau=0.03,
        critic_rate=1.5e-2,
        actor_rate=5e-3,
    ),
    "planner": dict(
        updates=20_000,
        environments=64,
        updates_per_step=4,
        warm_up_steps=40,
        replay_size=400_000,
        horizon=3,
        tau=0.02,
        critic_rate=3e-3,
        actor_rate=1.5e-3,
    ),
    "exercise": dict(
        updates=20_000,
        environments=128,
        updates_per_step=4,
        warm_up_steps=40,
        replay_size=200_000,
        horizon=6,
        tau=0.03,
        critic_rate=5e-3,
        actor_rate=2e-3,
    ),
}
_SAC: dict[str, Values] = {
    "controller": dict(temperature=0.02, entropy=-0.5),
    "planner": dict(temperature=0.02, entropy=-0.9),
    "exercise": dict(temperature=0.005, entropy=-1.0, huber=1.0, critic_rate=1e-2, actor_rate=4e-3),
}
_DDPG: dict[str, Values] = {
    "controller": dict(updates=16_000, huber=0.05, actor_rate=2e-3, noise=0.15, restraint=2e-3),
    "planner": dict(noise=0.15, restraint=2e-3, actor_rate=7e-4),
    "exercise": dict(horizon=8, noise=0.25, restraint=2e-3, actor_rate=1e-3),
}
_ON_POLICY: dict[str, Values] = {
    "controller": dict(
        updates=10_000,
        environments=512,
        batch=1024,
        rollout=16,
        epochs=3,
        td_lambda=0.8,
        huber=0.1,
        critic_rate=5e-3,
        actor_rate=2e-3,
        std=0.4,
        entropy_bonus=0.02,  # with less, some seeds overshoot a step by over 10 cm
    ),
    "planner": dict(
        updates=10_000,
        environments=64,
        batch=256,
        rollout=32,
        epochs=8,
        td_lambda=0.7,
        critic_rate=2e-3,
        actor_rate=5e-4,
        std=0.3,
        entropy_bonus=0.005,
    ),
    "exercise": dict(
        updates=8_000,
        environments=512,
        batch=1024,
        rollout=32,
        epochs=3,
        td_lambda=0.9,
        critic_rate=5e-3,
        actor_rate=2e-3,
        std=0.3,
        entropy_bonus=0.005,
    ),
}
PPO_FORMS: dict[Algorithm, Values] = {
    "ppo": dict(learner="ppo", clip=0.2),
    "ppo-kl": dict(learner="ppo", clip=None, kl_rule="adaptive", kl_weight=0.2),
    "kppo": dict(learner="ppo", clip=0.2, kl_rule="gated", kl_weight=0.2, kl_threshold=0.01, l2=1e-5),
}
# As many steps as a planner gets. Body rates take longer than velocities to show their worth, so it looks farther.
SINGLE_LAYER_PPO = dict(
    updates=2500, batch=512, rollout=64, epochs=4, td_lambda=0.9, critic_rate=3e-3, actor_rate=1.5e-3
)
FAR_SIGHTED = {"gamma": 0.99, "horizon": 8}  # so that a swing which takes seconds to die is worth damping


def tuned(kind: str, algorithm: Algorithm, airframe: Airframe) -> Values:
    """`kind` is controller, planner or exercise."""
    if algorithm in PPO_FORMS:
        values = _SHARED[kind] | _ON_POLICY[kind] | PPO_FORMS[algorithm]
    elif algorithm == "ddpg":
        values = _SHARED[kind] | _OFF_POLICY[kind] | _DDPG[kind] | {"learner": "ddpg"}
    else:
        values = _SHARED[kind] | _OFF_POLICY[kind] | _SAC[kind] | {"value_network": algorithm == "sac-v"}
    if (kind, algorithm) == ("controller", "kppo"):
        values["l2"] = 1e-6  # the paper's slows its steps by half, to the very limit of the gate
    if kind == "controller" and airframe.may_lack_damping:
        values |= {name: value for name, value in FAR_SIGHTED.items() if name in values}
    return values
