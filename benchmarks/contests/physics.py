"""Physics steps under a body-rate loop."""

import os

import numpy as np

from contests import Work
from quadtool_bridge.autonomy.lanes import COMMAND, blocks
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.conditions import randomised
from quadtool_sim.vehicle.fleet import STEPS_PER_TICK, Fleet

STEPS = 10  # in a call


def quadtool(vehicles: int) -> Work:
    """With all that training has: PX4's mixer, delay, wind, gusts and the noisy estimate. They stay aloft."""
    airframe, commands = load_airframe("x500"), blocks(COMMAND, vehicles)
    fleet = Fleet(airframe, vehicles)
    fleet.reset(np.arange(vehicles), randomised(np.random.default_rng(0), vehicles, airframe), (0, 0, -1e6))
    commands["thrust"] = GRAVITY
    return lambda: fleet.tick(commands, STEPS // STEPS_PER_TICK), vehicles * STEPS


def crazyflow(vehicles: int) -> Work:
    os.environ["SCIPY_ARRAY_API"] = "1"  # it insists
    from crazyflow import Sim

    sim = Sim(vehicles, dynamics="first_principles", control="body_rate")
    sim.body_rate_control(np.tile(np.float32([0, 0, 0, 0.45]), (vehicles, 1, 1)))
    return lambda: (sim.step(STEPS), sim.data.states.pos.block_until_ready()), vehicles * STEPS
