"""The tuned settings."""

from quadtool.learning.sac import SacSettings
from quadtool_bridge.bundle import Role
from quadtool_sim.airframe import Airframe

FAST: dict[Role, SacSettings] = {
    "controller": SacSettings(
        updates=9_000,
        environments=256,
        updates_per_step=4,
        warm_up_steps=40,
        replay_size=50_000,
        actor_layers=(64, 64),
        critic_layers=(48, 48, 48),
        centred=True,
        gamma=0.96,
        horizon=4,
        huber=0.02,  # small, so that the wild starts do not drown out the last centimetres
        tau=0.03,
        critic_rate=1.5e-2,
        actor_rate=5e-3,
        temperature=0.02,
        entropy=-0.5,
    ),
    "planner": SacSettings(
        updates=30_000,
        environments=64,
        updates_per_step=4,
        warm_up_steps=40,
        replay_size=400_000,
        actor_layers=(96, 96, 96),
        critic_layers=(96, 96, 96),
        centred=False,
        gamma=0.95,
        horizon=3,
        huber=10,
        tau=0.02,
        critic_rate=3e-3,
        actor_rate=1.5e-3,
        temperature=0.02,
        entropy=-0.9,
    ),
}
FAR_SIGHTED = {"gamma": 0.99, "horizon": 8}  # so that a swing which takes seconds to die is worth damping


def settings_for(role: Role, airframe: Airframe, budget: float) -> SacSettings:
    changes = FAR_SIGHTED if role == "controller" and airframe.may_lack_damping else {}
    return FAST[role].model_copy(update=changes | {"updates": max(round(FAST[role].updates * budget), 1)})
