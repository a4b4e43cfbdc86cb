"""The settings that the papers print. A task takes its own paper's, and then the other's for what that leaves out."""

from quadtool.training.names import Algorithm
from quadtool.training.recipe import PPO_FORMS, Values

_PLAIN = dict(centred=False, huber=None, final_rate_share=1.0, betas=(0.9, 0.999))
_HRL_SAC = dict(actor_layers=(256, 256), critic_layers=(256, 256), batch=256, actor_rate=3e-4, critic_rate=3e-4)
_KPPO = dict(actor_layers=(64, 64), critic_layers=(64, 64), batch=64, actor_rate=1e-4, critic_rate=1e-4)
_BY_TASK: dict[str, Values] = {
    "controller": _HRL_SAC | {"gamma": 0.99},
    "planner": _HRL_SAC | {"gamma": 0.999},
    "exercise": _KPPO | {"gamma": 0.99},
}
_SAC = dict(value_network=True, tau=0.005, entropy=-1.0, temperature=1.0, temperature_rate=3e-4)
_DDPG = dict(learner="ddpg", tau=0.001, noise=0.1)
_PPO = dict(environments=1, rollout=400, epochs=20, exact_kl=False, normalised=False, std=0.2)
_REPLAY = dict(updates_per_step=1, warm_up_steps=100, replay_size=1_000_000, horizon=1, actor_interval=1)

# The KPPO paper takes 400,000 steps. HRL-SAC gives no number of steps, and neither says how often its replay is used.
_STEPS = {"controller": 640_000, "planner": 320_000, "exercise": 400_000}
_STEPS_PER_UPDATE = {"controller": 16, "planner": 16, "exercise": 4}


def as_printed(kind: str, algorithm: Algorithm) -> Values:
    """`kind` is controller, planner or exercise."""
    values: Values = _PLAIN | _BY_TASK[kind]
    if algorithm in PPO_FORMS:
        values |= _PPO | PPO_FORMS[algorithm] | ({"clip": 0.0} if algorithm == "kppo" else {})
        rounds = _STEPS[kind] // values["rollout"]
        return values | {"updates": rounds * values["epochs"] * (values["rollout"] // values["batch"])}
    schedule = {"environments": _STEPS_PER_UPDATE[kind], "updates": _STEPS[kind] // _STEPS_PER_UPDATE[kind]}
    return values | _REPLAY | schedule | (_DDPG if algorithm == "ddpg" else _SAC)
