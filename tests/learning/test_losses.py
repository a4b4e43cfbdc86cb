"""Each loss against values worked out by hand: networks are linear, with one state and one action."""

import math

import numpy as np
import pytest
import torch

from helpers import airframe
from quadtool.learning.learner import Widths
from quadtool.learning.trainer import learner_for
from quadtool.training.subjects import settings_for

LINEAR = {"actor_layers": (), "critic_layers": (), "centred": False, "batch": 2, "huber": None}


def linear(algorithm, changes, **networks):
    """A network's parameters are its weights, then its biases."""
    settings = settings_for("controller", airframe(), algorithm, changes=LINEAR | changes)
    learner = learner_for(settings, Widths(1, 1, 1), np.random.default_rng(0))
    for name, parameters in networks.items():
        getattr(learner, name).parameters[:] = torch.tensor(parameters)
    if "ppo" not in algorithm:
        learner.batch.now[:] = [1, 2], [0.5, -0.5]
        learner.batch.later[0] = 2, 4
        learner.batch.rewards[:], learner.batch.discounts[:] = [1, -1], [0.5, 0]
    return learner


def close(tensor, expected):
    return tensor.ravel().tolist() == pytest.approx(expected, abs=1e-4)


@pytest.fixture
def no_noise(monkeypatch):
    monkeypatch.setattr("quadtool.learning.sampler.noise_like", lambda array, _: np.zeros_like(array))


TWIN = [1, 2, 3, 1, 0, 1]  # Q₁ = s + 2a, and Q₂ = 3s + a + 1
STILL = [0, 0, 0, 0]  # a mean of 0 and a deviation of e⁻²
LOG_PI = 2 - 0.5 * math.log(2 * math.pi)  # at that mean


def test_sac(no_noise):
    sac = linear("sac", {"temperature": 0.5}, actor=STILL, critics=TWIN, targets=TWIN)
    y = 1 + 0.5 * (min(2, 7) - 0.5 * LOG_PI)
    assert close(sac.critic_gradient(), [y, -1])
    # Q₁ is 2 and 1, and Q₂ is 4.5 and 6.5. The mean of two squares has the gradient Σ error × input.
    (a, b), (c, d) = (2 - y, 2), (4.5 - y, 7.5)
    assert close(sac.critics.gradient, [a + 2 * b, (a - b) / 2, c + 2 * d, (c - d) / 2, a + b, c + d])
    sac.actor_gradient()
    # Q₁ is the less, with a slope of 2. log π falls by 2.5 for each unit of the raw deviation.
    assert close(sac.actor.gradient, [-2 * 1.5, -0.5 * 2.5 * 1.5, -2, -0.5 * 2.5])


def test_sac_with_a_value_network(no_noise):
    sac = linear("sac-v", {"temperature": 0.5}, actor=STILL, critics=TWIN, value=[2, 0], targets=[3, 1])
    assert close(sac.critic_gradient(), [1 + 0.5 * 7, -1])
    sac.actor_gradient()
    sac.value_gradient()
    a, b = 2 - (1 - 0.5 * LOG_PI), 4 - (2 - 0.5 * LOG_PI)
    assert close(sac.value.gradient, [a + 2 * b, a + b])


def test_the_target_value_follows_the_value_network():
    sac = linear("sac-v", {"tau": 0.25}, value=[2, 0], targets=[6, 4])
    sac.update(1)
    assert close(sac.targets.parameters, [5, 3])


def test_ddpg():
    networks = {"actor": [0, 0], "critics": [1, 2, 0], "target_actor": [0, math.atanh(0.5)], "targets": [3, 2, 1]}
    ddpg = linear("ddpg", {"restraint": 0}, **networks)
    assert close(ddpg.critic_gradient(), [1 + 0.5 * (6 + 1 + 1), -1])
    assert close(ddpg.critics.gradient, [-3 + 2 * 2, -1.5 - 1, -3 + 2])
    ddpg.actor_gradient()
    assert close(ddpg.actor.gradient, [-2 * 1.5, -2])


def on_policy(algorithm, mean, advantages, **changes):
    """The mean was 0 and is now `mean`, with a deviation of 1. The draws were 1 and −1, in states 0."""
    changes = {"std": 1, "entropy_bonus": 0, "l2": 0} | changes
    ppo = linear(algorithm, changes, actor=[0, mean], critic=[0, 1])
    ppo.draws[:], ppo.advantages[:], ppo.returns[:] = [1, -1], advantages, [3, 0]
    divergence = ppo.gradients()
    assert divergence == pytest.approx(mean**2 / 2, abs=1e-6)
    return ppo


# At a mean of m the ratios are exp(m − m²/2) and exp(−m − m²/2), and log π has the slopes 1 − m and −1 − m.
UP, DOWN = math.exp(0.375) * 0.5, math.exp(-0.625) * -1.5  # ratio × slope at m = 0.5; the ratios are 1.45 and 0.54


@pytest.mark.parametrize("advantages, slope", [([1, -1], 0), ([-1, 1], UP - DOWN), ([1, 1], -DOWN), ([-1, -1], UP)])
def test_ppo_clips_only_a_change_that_would_gain(advantages, slope):
    ppo = on_policy("ppo", 0.5, advantages)
    assert close(ppo.actor.gradient, [0, slope / 2])
    assert close(ppo.critic.gradient, [0, (1 - 3) + (1 - 0)])


def test_the_adaptive_form_is_not_clipped_and_pays_for_all_divergence():
    assert close(on_policy("ppo-kl", 0.5, [1, -1], kl_weight=3).actor.gradient, [0, (DOWN - UP) / 2 + 3 * 0.5])
    assert close(on_policy("ppo-kl", 0.1, [0, 0], kl_weight=3).actor.gradient, [0, 3 * 0.1])


@pytest.mark.parametrize("divergence, weight", [(0.016, 0.4), (0.014, 0.2), (0.007, 0.2), (0.006, 0.1)])
def test_the_adaptive_weight_steers_toward_its_target(divergence, weight):
    adaptive, gated = linear("ppo-kl", {}), linear("kppo", {})
    adaptive.adapt(divergence)
    gated.adapt(divergence)
    assert (adaptive.kl_weight, gated.kl_weight) == (weight, 0.2)


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("mean, slope", [(0.14, 0), (0.15, 0.2 * 0.15)])
def test_kppos_penalty_is_gated_at_a_hundredth(mean, slope, exact):
    assert close(on_policy("kppo", mean, [0, 0], exact_kl=exact).actor.gradient, [0, slope])


def test_kppos_l2_is_of_both_networks():
    ppo = on_policy("kppo", 0.1, [0, 0], l2=0.5)
    assert close(ppo.actor.gradient, [0, 0.1]) and close(ppo.critic.gradient, [0, -1 + 1])


def test_the_printed_loss_gains_nothing_from_any_step_the_right_way():
    assert close(on_policy("kppo", 0.01, [1, -1], clip=0).actor.gradient, [0, 0])
    assert on_policy("kppo", 0.01, [1, -1]).actor.gradient[1] == pytest.approx(-1, abs=0.01)
