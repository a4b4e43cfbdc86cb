"""The papers' tasks, against their formulas."""

import math

import numpy as np
import pytest

from helpers import airframe
from quadtool_bridge.autonomy.lanes import COMMAND, blocks, get, put
from quadtool_bridge.autonomy.sensor import Sensor
from quadtool_sim.paper.planner import fill_grid, look_ahead
from quadtool_sim.tasks.exercises import EXERCISES, Exercise, solved_share
from quadtool_sim.tasks.paper_goto import PaperGoto, reward
from quadtool_sim.tasks.paper_navigate import PaperNavigate
from quadtool_sim.variant import FLIGHT, Variant
from quadtool_sim.vehicle.conditions import Conditions
from quadtool_sim.vehicle.fleet import Fleet

PAPER, RNG = Variant(recipe="paper", training_worlds=1), np.random.default_rng(0)
STILL = np.zeros((1, 4), np.float32)


def placed(name, variant, offset=(0, 0, 0), velocity=(0, 0, 0), attitude=(1, 0, 0, 0), rates=(0, 0, 0)):
    task = Exercise(name, 1, 0, variant)
    state = {"position": np.add(offset, (0, 0, -10)), "velocity": velocity, "attitude": attitude, "rates": rates}
    for field, values in state.items():
        put(task.fleet.truth[field], [values])
    return task


def test_the_printed_integrator():
    roll, dt, action = 0.3, 0.02, np.array([[0, 0.2, 0.2, 0]], np.float32)  # more on the left
    task = placed("hover", PAPER, (1, 0, 0), (2, 0, 0), (math.cos(roll / 2), math.sin(roll / 2), 0, 0), (0, 0.5, 0))
    task.step(action, RNG)
    thrust, twist = 1.1 * 9.80665, 0.105 / math.sqrt(2) * 0.1 * 0.665 * 9.80665 / 0.0023
    push = np.array([0, thrust * math.sin(roll), 9.80665 - thrust * math.cos(roll)])
    position, angles = [1 + 2 * dt, 0, 0] + push * dt**2 / 2, [roll + twist * dt**2 / 2, 0.5 * dt, 0]
    assert task.observations[0] == pytest.approx(
        [*position, *angles, *[2, 0, 0] + push * dt, twist * dt, 0.5, 0], abs=1e-4
    )


def test_both_integrators_agree_on_a_gentle_flight():
    tasks = [placed("hover", variant) for variant in (PAPER, FLIGHT)]
    for step in range(25):
        for task in tasks:
            task.step(np.array([[0.02, 0, 0.05, 0.01]], np.float32) * math.cos(step / 4), RNG)
    assert abs(tasks[0].observations).max() > 0.1
    assert tasks[0].observations[0] == pytest.approx(tasks[1].observations[0, :12], abs=0.005)


@pytest.mark.parametrize("name, expected", [("hover", -5), ("height", -4)])
def test_printed_costs(name, expected):
    assert placed(name, PAPER, (3, 0, 4)).step(STILL, RNG)[0] == pytest.approx([expected], abs=1e-3)


def test_printed_costs_of_moving_and_later_targets():
    task = placed("speed", PAPER)
    assert task.step(STILL, RNG)[0] == pytest.approx(-np.linalg.norm(task.episodes["velocity"]), abs=1e-3)
    assert placed("track", PAPER, (0, 0, 2)).step(STILL, RNG)[0] == pytest.approx([-(2 + 2) - (1 + 0)], abs=1e-3)
    task = placed("multi-target", PAPER, (1, 0, 0))
    distances = np.linalg.norm(task.episodes["targets"][0] - [1, 0, -10], axis=1)
    assert task.step(STILL, RNG)[0] == pytest.approx([-distances.sum()], abs=1e-3)


def test_a_target_counts_once_it_has_been_held_for_a_second():
    task = placed("hover", PAPER, (0.09, 0, 0))
    rewards, terminated, _ = np.array([np.hstack(task.step(STILL, RNG)) for _ in range(51)]).T
    assert rewards == pytest.approx([299.91] * 50 + [1299.91], abs=0.01)
    assert terminated.nonzero()[0].tolist() == [50] and task.succeeded.all()


def test_just_outside_the_tolerance_it_runs_out_of_time():
    task = placed("hover", FLIGHT, (0.11, 0, 0))
    assert [task.step(STILL, RNG)[2][0] for _ in range(400)].index(True) == 399 and not task.succeeded.any()


def test_one_target_of_three_is_not_success():
    task = placed("multi-target", FLIGHT)
    assert not any(task.step(STILL, RNG)[2][0] for _ in range(60))
    assert task.episodes["done"] == 1 and np.linalg.norm(task.observations[0, :3]) >= 1


def test_tipping_over_ends_an_episode():
    task = placed("height", PAPER, attitude=(math.cos(0.8), math.sin(0.8), 0, 0), offset=(0, 0, 2))
    rewards, terminated, _ = task.step(STILL, RNG)
    assert terminated.all() and rewards == pytest.approx([-3], abs=0.01)


@pytest.mark.parametrize("name", EXERCISES)
def test_doing_nothing_solves_next_to_nothing(name):
    assert solved_share(lambda states: np.zeros((len(states), 4)), name, 0, episodes=200) < 0.05


def test_the_controllers_printed_reward():
    rows = np.array([[3.0, 0, 4]]), np.array([[0, 0, 2.0]]), np.array([[1.0, 0, -2, 0]])
    assert reward(*rows, k1=1) == pytest.approx([-5 + 0.5 * 0.8 - 0.01 * 5 - 0.1])


@pytest.mark.parametrize("event", [30, -50, -35])
def test_the_controllers_events(event):
    task = PaperGoto(airframe(), 1, 0, PAPER)
    truth, target = task.fleet.truth, task.scene(0).target
    if event == -50:
        put(truth["attitude"], [(0, 1, 0, 0)])
    else:
        put(truth["position"], [target if event == 30 else (3.1, 0, -100)])
    rewards, terminated, _ = task.step(STILL, RNG)
    distance = np.linalg.norm(target - get(truth["position"], 1))
    assert terminated.all() and rewards == pytest.approx([event - distance - 0.1], abs=0.5)


def test_the_look_ahead_rule():
    points = np.array([[0, 0, 0], [3, 0, 0], [6, 0, 0], [6, 2, 0]], np.float32)
    assert [look_ahead(points, leg) for leg in range(3)] == [(3, 0, 0), (6, 1, 0), (6, 2, 0)]


def test_the_grid_keeps_the_nearest_point_of_each_cell_in_view():
    grid, points = np.ones(96, np.float32), [[5, 0.1, 0.1], [2, 0.1, 0.1], [1, -1.7, -1.1], [1, 2, 0], [0, 0, 0]]
    fill_grid(np.array(points, np.float32).T.copy(), grid)
    assert np.flatnonzero(grid).tolist() == [0, 6 * 8 + 4] and grid[52] == pytest.approx(0.8 / 1.6, abs=0.01)


def test_the_planners_printed_reward():
    task = PaperNavigate(airframe(), Sensor(), lambda features: STILL, 1, 0, PAPER)
    start, ahead, goal = *np.split(task.observations[0, :6].copy(), 2), task.scene(0).world.goal
    rewards, terminated, _ = task.step(np.array([[0, 1, 0]], np.float32), RNG)
    expected = -0.1 * math.dist(start, goal) - 0.05 * math.dist(ahead, (0, 1, 0))
    assert not terminated.any() and rewards == pytest.approx([expected], abs=0.01)


@pytest.mark.parametrize("hz", [80, 100])
def test_a_slower_tick_flies_the_same_second(hz):
    def flown(rate):
        fleet, commands = Fleet(airframe(), 1, hz=rate), blocks(COMMAND, 1)
        fleet.reset(np.arange(1), Conditions(), (0, 0, -10))
        for thrust in 13, 8:
            commands["thrust"] = thrust
            fleet.tick(commands, rate // 2)
        return get(fleet.truth["position"], 1)[0]

    assert flown(hz) == pytest.approx(flown(150), abs=1e-4) and flown(hz)[2] < -10.5
