"""An episode of one environment, stepped from Python, with an array of observations from each step."""

from itertools import islice

import gymnasium
import numpy as np

from contests import Work
from contests.vector_steps import random_actions

ACTIONS = list(islice(random_actions(), 450))


def quadtool(_: None) -> Work:
    environment = gymnasium.make("quadtool/Goto-v0")

    def episode() -> None:
        environment.reset()
        for action in ACTIONS:
            environment.step(action)

    return episode, len(ACTIONS)


def l2f(_: None) -> Work:
    """It has no reward to give, and takes its actions fastest as lists."""
    import l2f

    device, rng, world, parameters = l2f.Device(), l2f.Rng(), l2f.Environment(), l2f.Parameters()
    observation, actions = l2f.Observation(), [action.tolist() for action in ACTIONS]
    l2f.initialize_rng(device, rng, 0)
    l2f.initialize_environment(device, world)
    l2f.sample_initial_parameters(device, world, parameters, rng)

    def episode() -> None:
        before, after = l2f.State(), l2f.State()
        l2f.sample_initial_state(device, world, parameters, before, rng)
        for action in actions:
            l2f.step(device, world, parameters, before, action, after, rng)
            l2f.observe(device, world, parameters, after, observation, rng)
            np.asarray(observation.observation)
            before, after = after, before

    return episode, len(actions)
