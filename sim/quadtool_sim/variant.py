"""The ways in which a task can differ from the one that is trained for flight."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, model_validator

from quadtool_bridge.autonomy.controller import ControlLaw
from quadtool_bridge.autonomy.lanes import CONTROL_HZ, PLAN_HZ
from quadtool_bridge.autonomy.planner import Planner
from quadtool_bridge.autonomy.reference import Envelope, Reference
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.schema import Schema
from quadtool_sim.airframe import Airframe
from quadtool_sim.paper.law import Jumping, PaperLaw
from quadtool_sim.paper.planner import PaperPlanner

Recipe = Literal["fast", "paper"]


class Variant(Schema):
    recipe: Recipe = "fast"
    control_hz: int = Field(default=CONTROL_HZ, ge=30, le=CONTROL_HZ)
    plan_hz: int = Field(default=PLAN_HZ, ge=PLAN_HZ, le=30)
    single_layer: bool = False  # one policy from the LiDAR to body rates and thrust, in place of both
    distance_weight: NonNegativeFloat = 1.0  # a factor on the controller's cost of distance: the paper's k₁
    progress_weight: NonNegativeFloat = 1.0  # a factor on the planner's reward for progress: the paper's k, over 0.1
    training_worlds: int | None = Field(default=None, ge=1, le=10_000)  # the planner's; None takes the task's own

    @model_validator(mode="after")
    def _is_possible(self) -> "Variant":
        if self.single_layer and (self.recipe == "paper" or self.plan_hz != 30):
            raise ValueError("single_layer needs the fast recipe, and a plan_hz of 30")
        return self

    def law(self, airframe: Airframe, count: int) -> ControlLaw | PaperLaw:
        if self.recipe == "paper":
            return PaperLaw(count)
        return ControlLaw(airframe.control_model, count, self.control_hz)

    def reference(self, envelope: Envelope, count: int) -> Reference:
        return (Jumping if self.recipe == "paper" else Reference)(envelope, count)

    def planner(self, envelope: Envelope, sensor: Sensor, count: int) -> Planner:
        if self.recipe == "paper":
            return PaperPlanner(envelope, sensor, count)
        return Planner(envelope, sensor, count, self.plan_hz)


FLIGHT = Variant()
