"""The planner's gate, flown without the shield on a family of worlds that training never draws from."""

from dataclasses import replace

from quadtool.evaluation.course import Entrant
from quadtool.evaluation.parallel import fly_worlds, workers_for
from quadtool_bridge.gate import Check, Gate
from quadtool_sim.world.generators import GATE, suite

WORLDS = 1000  # enough to tell one point of success from chance
LEAST_SUCCESS = 0.95


def planner_gate(entrant: Entrant, seed: int) -> Gate:
    worlds = suite("gate", GATE, WORLDS, entrant.airframe.radius, seed)
    with workers_for(WORLDS) as spread:
        verdicts = fly_worlds(spread, replace(entrant, shielded=False), worlds)
        successes = sum(verdict.score.outcome == "success" for verdict in verdicts)
    return Gate(checks=[Check(name="success_rate", value=successes / WORLDS, limit=LEAST_SUCCESS, at_least=True)])
