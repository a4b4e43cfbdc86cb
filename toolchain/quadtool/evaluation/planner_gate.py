"""The planner's gate, flown on a family of worlds that training never draws from."""

from collections.abc import Sequence

from quadtool.evaluation.course import fly_worlds
from quadtool_bridge.autonomy.controller import Policy
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_bridge.gate import Check, Gate
from quadtool_sim.airframe import Airframe
from quadtool_sim.world.generators import GATE, suite
from quadtool_sim.world.world import World

WORLDS = 1000  # enough to tell one point of success from chance
LEAST_SUCCESS = 0.95


def gate_worlds(airframe: Airframe, seed: int) -> list[World]:
    return suite(GATE, WORLDS, airframe.radius, seed)


def planner_gate(
    airframe: Airframe, sensor: Sensor, controller: Policy, planner: Policy, worlds: Sequence[World]
) -> Gate:
    successes = sum(
        score.outcome == "success" for _, score in fly_worlds(airframe, sensor, controller, planner, worlds)
    )
    return Gate(checks=[Check(name="success_rate", value=successes / len(worlds), limit=LEAST_SUCCESS, at_least=True)])
