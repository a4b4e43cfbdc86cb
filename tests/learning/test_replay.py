"""Returns and priorities, against values worked out by hand."""

import numpy as np
import pytest

from helpers import airframe
from quadtool.learning.learner import Widths
from quadtool.learning.priorities import Priorities
from quadtool.learning.replay import Batch, Replay
from quadtool.learning.trainer import learner_for
from quadtool.training.subjects import settings_for


def add(replay, t, terminated=3, truncated=7):
    """The observation and the reward are the step's number."""
    step = np.full((1, 1), t, np.float32)
    replay.add(step, -step, step[0], np.array([t == terminated]), np.array([t == truncated]))


def ddpg(**changes):
    changes |= {"environments": 1, "replay_size": 10, "gamma": 0.5, "warm_up_steps": 99}
    return learner_for(
        settings_for("controller", airframe(), "ddpg", changes=changes), Widths(1, 1, 1), np.random.default_rng(0)
    )


def transitions(batch):
    return set(map(tuple, np.stack([*batch.now, batch.rewards, batch.discounts, batch.later[0]]).T.tolist()))


TWO_STEP = {
    (2, -2, 3.5, 0, 4),
    (3, -3, 3, 0, 4),
    (5, -5, 8, 0.25, 7),
    (6, -6, 9.5, 0.25, 8),
    (7, -7, 7, 0.5, 8),
    (9, -9, 14, 0.25, 11),
}


def test_returns_stop_at_the_end_of_an_episode_and_never_start_on_a_restart():
    replay, batch = Replay(capacity=10, environments=1, observations=1, actions=1), Batch(1, 1, 256)
    for t in range(12):  # the first two are overwritten
        add(replay, t)
    replay.gather(batch, replay.pick(256, horizon=2, seed=0), np.full(256, 2), gamma=0.5)
    assert transitions(batch) == TWO_STEP


def test_priorities_offer_the_same_transitions():
    learner = ddpg(horizon=2, priority=0.6)
    for t in range(12):
        add(learner.replay, t)
        learner.learn(None)
    learner.sample(1)
    assert transitions(learner.batch) == TWO_STEP


def test_off_policy_targets_average_to_the_lambda_return():
    learner = ddpg(horizon=3, td_lambda=0.6, batch=40_000)
    for t in range(1, 5):
        add(learner.replay, t, terminated=None)
    learner.sample(1)
    targets = learner.batch.rewards + learner.batch.discounts * 10 * learner.batch.later[0]  # V(s) = 10 s
    assert targets.mean() == pytest.approx(0.4 * (1 + 10) + 0.24 * (2 + 7.5) + 0.36 * (2.75 + 5), abs=0.03)


@pytest.mark.parametrize(
    "td_lambda, expected",
    [
        (0, [5, 11, 2, 29, 35, 47]),
        (1, [1, 2, 2, 21.5, 35, 47]),
        (0.5, [4.125, 6.5, 2, 25.25, 35, 47]),
    ],
)
def test_lambda_returns_of_a_rollout(td_lambda, expected):
    replay = Replay(capacity=8, environments=1, observations=1, actions=1)
    for t in range(8):
        add(replay, t, terminated=2, truncated=5)
    returns = replay.lambda_returns(10 * np.arange(9, dtype=np.float32)[:, None], 0.5, td_lambda)
    assert returns[[0, 1, 2, 4, 5, 7], 0].tolist() == expected


def test_steps_are_drawn_by_their_error_and_weighted_back():
    priorities, rng = Priorities(5, power=0.5), np.random.default_rng(0)
    priorities.rate(np.array([0, 2, 4]), np.array([1, -4, 25]))
    places, weights = priorities.draw(8000, 1.0, rng)
    assert np.bincount(places) == pytest.approx([1000, 0, 2000, 0, 5000], abs=2)
    assert np.bincount(places, weights) == pytest.approx(np.array([1, 0, 1, 0, 1]) * 8000 / 3, rel=0.002)
    places, weights = priorities.draw(8000, 0.0, rng)
    assert weights[places == 0][0] / weights[places == 4][0] == pytest.approx(5**0.4, rel=0.001)

    priorities.admit(np.array([1, 4]), np.array([True, False]))
    assert np.bincount(priorities.draw(8000, 1.0, rng)[0]) == pytest.approx([1000, 5000, 2000], abs=2)
