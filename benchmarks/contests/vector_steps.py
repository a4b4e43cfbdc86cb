"""Steps of many environments under random actions, with observations, rewards and resets."""

from collections.abc import Iterator
from itertools import cycle

import gymnasium
import numpy as np

import quadtool_sim  # noqa: F401 (it registers the ids)
from contests import Work


def random_actions(*shape: int) -> Iterator[np.ndarray]:
    return cycle(np.random.default_rng(0).uniform(-1, 1, (16, *shape, 4)).astype(np.float32))


def quadtool(count: int) -> Work:
    environments, actions = gymnasium.make_vec("quadtool/Goto-v0", count), random_actions(count)
    environments.reset(seed=0)
    return lambda: environments.step(next(actions)), count


def pufferlib(count: int) -> Work:
    from pufferlib.ocean.drone.drone import Drone

    environments, actions = Drone(count, report_interval=10**9), random_actions(count)
    environments.reset(0)
    return lambda: environments.step(next(actions)), count


def l2f(count: int) -> Work:
    import l2f

    vector, device, actions = getattr(l2f, f"vector{count}"), l2f.Device(), random_actions(count)
    rng, world, parameters = vector.VectorRng(), vector.VectorEnvironment(), vector.VectorParameters()
    states, given = [vector.VectorState(), vector.VectorState()], (device, world, parameters)
    vector.initialize_rng(device, rng, 0)
    vector.initialize_environment(device, world)
    vector.sample_initial_parameters(*given, rng)
    vector.sample_initial_state(*given, states[0], rng)
    observations = np.zeros((count, world.OBSERVATION_DIM), np.float32)
    rewards, ended = np.zeros(count, np.float32), np.zeros(count, bool)

    def step() -> None:
        (before, after), action = states, next(actions)
        vector.step(*given, before, action, after, rng)
        vector.reward(*given, before, action, after, rewards, rng)
        vector.terminated(*given, after, ended, rng)
        vector.sample_initial_state_if_truncated(*given, after, ended, rng)
        vector.observe(*given, after, observations, rng)
        states.reverse()

    return step, count
