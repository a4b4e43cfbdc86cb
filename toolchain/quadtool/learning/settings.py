"""What each learner can be set to."""

import math
from typing import Annotated, Any, Literal

from pydantic import Discriminator, Field, NonNegativeFloat, PositiveFloat, PositiveInt, Tag, model_validator

from quadtool_bridge.schema import Schema

Share = Annotated[float, Field(ge=0, le=1)]
Decay = Annotated[float, Field(ge=0, lt=1)]
Layers = tuple[Annotated[int, Field(ge=1, le=4096)], ...]


class Common(Schema):
    updates: PositiveInt  # gradient steps
    environments: int = Field(ge=1, le=65_536)
    batch: int = Field(default=256, ge=2, le=65_536)
    actor_layers: Layers
    critic_layers: Layers
    centred: bool  # whether the actor's output at all-zero features is subtracted
    gamma: float = Field(gt=0, le=1)
    td_lambda: Share = 1.0
    priority: Share = 0.0  # a step is drawn in proportion to its error to this power
    huber: PositiveFloat | None  # the critic error beyond which its loss grows linearly; None takes the squared error
    critic_rate: PositiveFloat
    actor_rate: PositiveFloat
    final_rate_share: PositiveFloat = 0.03  # both rates fall to this share along a cosine
    betas: tuple[Decay, Decay] = (0.9, 0.99)  # Adam's

    def rate_share(self, update: int) -> float:
        cosine = 0.5 + 0.5 * math.cos(math.pi * update / self.updates)
        return self.final_rate_share + (1 - self.final_rate_share) * cosine


class OffPolicySettings(Common):
    updates_per_step: PositiveInt  # for each step of all the environments
    warm_up_steps: PositiveInt
    replay_size: int = Field(ge=1, le=10_000_000)
    horizon: PositiveInt  # steps of reward in a critic target, at most
    tau: float = Field(gt=0, le=1)
    actor_interval: PositiveInt = 2

    @model_validator(mode="after")
    def _holds_a_target(self) -> "OffPolicySettings":
        if min(self.warm_up_steps, self.replay_size // self.environments - 1) < self.horizon:
            raise ValueError("warm_up_steps and replay_size / environments must exceed the horizon")
        return self


class SacSettings(OffPolicySettings):
    learner: Literal["sac"] = "sac"
    value_network: bool = False  # the HRL-SAC paper's form: V and a target V, in place of target critics
    temperature: PositiveFloat  # at the start
    temperature_rate: Share = 0.003  # the most that its logarithm moves in a step
    entropy: float  # the target, for each action


class DdpgSettings(OffPolicySettings):
    learner: Literal["ddpg"] = "ddpg"
    noise: NonNegativeFloat  # the standard deviation that is added to actions
    restraint: NonNegativeFloat = 0.0  # the cost of the actor's squared output, which keeps tanh from saturating


class PpoSettings(Common):
    learner: Literal["ppo"] = "ppo"
    rollout: int = Field(ge=2, le=65_536)  # steps of all the environments between rounds of updates
    epochs: PositiveInt
    clip: NonNegativeFloat | None  # of the probability ratio. 0 is the KPPO paper's min(rA, A)
    kl_rule: Literal["gated", "adaptive"] = "gated"
    kl_weight: NonNegativeFloat = 0.0  # at the start, if it adapts
    kl_threshold: PositiveFloat = 0.01  # above which a gated penalty acts, or toward which an adaptive one steers
    exact_kl: bool = True  # False takes the KPPO paper's estimate, the mean of log π_old − log π
    l2: NonNegativeFloat = 0.0
    std: PositiveFloat  # of the actions before tanh, at the start
    entropy_bonus: NonNegativeFloat = 0.0
    normalised: bool = True  # whether advantages are scaled to a mean of 0 and a deviation of 1
    advantage_limit: PositiveFloat | None = None  # advantages are first squashed to within this

    @model_validator(mode="after")
    def _fills_a_batch(self) -> "PpoSettings":
        if not self.batch <= self.rollout * self.environments <= 10_000_000:
            raise ValueError("rollout × environments must be from one batch to 10,000,000")
        return self


def _learner_of(settings: Any) -> Any:
    return settings.get("learner", "sac") if isinstance(settings, dict) else getattr(settings, "learner", None)


Settings = Annotated[
    Annotated[SacSettings, Tag("sac")] | Annotated[DdpgSettings, Tag("ddpg")] | Annotated[PpoSettings, Tag("ppo")],
    Discriminator(_learner_of),
]
