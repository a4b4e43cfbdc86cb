"""Physics steps and SAC updates on one core, beside the peers of `pip install '.[peers]'`. Linux only."""

import os
from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from itertools import count

from measure import calls_per_second, row

os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})  # before any library sizes its thread pool
os.environ["SCIPY_ARRAY_API"] = "1"  # crazyflow insists

import numpy as np
import torch

from quadtool.learning.learner import Widths
from quadtool.learning.sac import Sac
from quadtool.training.subjects import settings_for
from quadtool_bridge.autonomy.controller import ACTION_COUNT, FEATURE_COUNT
from quadtool_bridge.autonomy.lanes import COMMAND, blocks
from quadtool_bridge.autonomy.vectors import GRAVITY
from quadtool_sim.airframe import load_airframe
from quadtool_sim.vehicle.conditions import randomised
from quadtool_sim.vehicle.fleet import STEPS_PER_TICK, Fleet

Work = Callable[[], object]
STEPS, UPDATES, BATCH = 10, 32, 256  # in one call


def our_physics(vehicles: int) -> Work:
    """With all that training has: the rate loop, delay, wind, gusts and the noisy estimate."""
    airframe, commands = load_airframe("x500"), blocks(COMMAND, vehicles)
    fleet = Fleet(airframe, vehicles)
    fleet.reset(np.arange(vehicles), randomised(np.random.default_rng(0), vehicles, airframe), (0, 0, -100))
    commands["thrust"] = GRAVITY
    return lambda: fleet.tick(commands, STEPS // STEPS_PER_TICK)


def crazyflow_physics(vehicles: int) -> Work:
    sim = import_module("crazyflow").Sim(vehicles, dynamics="first_principles", control="body_rate")
    sim.body_rate_control(np.tile(np.float32([0, 0, 0, 0.45]), (vehicles, 1, 1)))
    return lambda: (sim.step(STEPS), sim.data.states.pos.block_until_ready())


def our_learner(width: int) -> Work:
    layers = {"actor_layers": (width, width), "critic_layers": (width, width), "centred": False}
    changes = layers | {"critic_rate": 3e-4, "actor_rate": 3e-4, "horizon": 1, "replay_size": 10_000}
    settings = settings_for("controller", load_airframe("x500"), changes=changes)
    rng, numbers = np.random.default_rng(0), count(1)
    sac = Sac(settings, Widths(FEATURE_COUNT, FEATURE_COUNT, ACTION_COUNT), rng, "cpu")
    replay = sac.replay
    replay.steps[:], replay.added[...] = rng.uniform(-1, 1, replay.steps.shape), len(replay.steps)

    @torch.inference_mode()
    def work() -> None:
        for _ in range(UPDATES):
            sac.sample(number := next(numbers))
            sac.update(number)

    return work


def peer_learner(module: str, **options: int) -> Callable[[int], Work]:
    def build(width: int) -> Work:
        gym = import_module("gymnasium")

        class Noise(gym.Env):
            observation_space, action_space = (gym.spaces.Box(-1, 1, (n,)) for n in (FEATURE_COUNT, ACTION_COUNT))

            def reset(self, **_: object) -> tuple:
                return self.observation_space.sample(), {}

            def step(self, action: np.ndarray) -> tuple:
                return self.observation_space.sample(), float(action[0]), False, False, {}

        layers = {"net_arch": [width, width]}
        model = import_module(module).SAC("MlpPolicy", Noise(), learning_starts=2000, policy_kwargs=layers, **options)
        model.learn(2000)
        return lambda: model.train(UPDATES, BATCH)

    return build


def compare(job: str, size: int, per_call: int, ours: Callable, peers: dict[str, Callable]) -> None:
    rate = per_call * calls_per_second(ours(size))
    row(job, "quadtool", f"{rate:,.0f}", "")
    for name in filter(find_spec, peers):
        theirs = per_call * calls_per_second(peers[name](size))
        row(job, name, f"{theirs:,.0f}", f"{rate / theirs:.1f} ×")


row("Work", "Library", "Per second", "quadtool is faster by")
for size in 256, 4096:
    compare(f"physics steps, {size} vehicles", size, size * STEPS, our_physics, {"crazyflow": crazyflow_physics})
# sbx updates its actor every second time, as we do; stable-baselines3 cannot.
learners = {"sbx": peer_learner("sbx", policy_delay=2), "stable_baselines3": peer_learner("stable_baselines3")}
for size in 64, 256:
    compare(f"SAC updates, 2×{size}", size, UPDATES, our_learner, learners)
