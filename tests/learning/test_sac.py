"""The hand-written gradients against autograd, and replay against hand-computed returns."""

import numpy as np
import pytest
import torch
from torch.distributions import Normal
from torch.nn.functional import huber_loss, silu

from quadtool.learning.actor import LOG_STD_MIDDLE, LOG_STD_SPAN
from quadtool.learning.network import Adam
from quadtool.learning.replay import Batch, Replay
from quadtool.learning.sac import Sac
from quadtool.training.recipe import FAST

FEATURES, OBSERVATIONS, ACTIONS, BATCH = 5, 7, 2, 32


def learner(centred, device):
    changes = {"batch": BATCH, "centred": centred, "huber": 0.5, "temperature": 0.3}
    generator = torch.Generator(device).manual_seed(0)
    sac = Sac(FAST["controller"].model_copy(update=changes), FEATURES, OBSERVATIONS, ACTIONS, generator)
    for tensor in sac.actor.parameters, sac.critics.parameters, sac.targets.parameters:
        tensor += 0.05 * torch.randn(tensor.shape, generator=generator, device=device)
    for tensor in sac.batch.now, sac.batch.later, sac.batch.rewards, sac.batch.discounts:
        tensor.uniform_(-1, 1, generator=generator)
    noise = torch.randn(ACTIONS, BATCH, generator=generator.manual_seed(1), device=device)
    generator.manual_seed(1)  # so that the learner draws this same noise
    return sac, noise


def leaves(network):
    return [tensor.clone().requires_grad_() for layer in network.layers for tensor in layer]


def forward(tensors, x):
    for k in range(0, len(tensors), 2):
        x = tensors[k] @ (silu(x) if k else x) + tensors[k + 1]
    return x


def draw(actor, features, noise, centred):
    mean, raw = forward(actor, features)[0].chunk(2)
    if centred:
        mean = mean - forward(actor, features.new_zeros(FEATURES, 1))[0, :ACTIONS]
    normal = Normal(mean, (LOG_STD_MIDDLE + LOG_STD_SPAN * raw.tanh()).exp())
    unsquashed = mean + normal.stddev * noise
    return unsquashed.tanh(), (normal.log_prob(unsquashed) - (1 - unsquashed.tanh() ** 2).log()).sum(0)


def assert_gradient(network, loss, tensors):
    expected = torch.cat([gradient.ravel() for gradient in torch.autograd.grad(loss, tensors)])
    assert expected.abs().max() > 0.01
    torch.testing.assert_close(network.gradient, expected, atol=2e-5, rtol=1e-3)


@pytest.mark.parametrize("centred", [False, True])
def test_critic_gradient(centred, device):
    sac, noise = learner(centred, device)
    batch, critics = sac.batch, leaves(sac.critics)
    with torch.no_grad():
        actions, log_probability = draw(leaves(sac.actor), batch.later[:FEATURES], noise, centred)
        later = forward(leaves(sac.targets), torch.cat([batch.later[:OBSERVATIONS], actions])).amin(0)
        target = batch.rewards + batch.discounts * (later - 0.3 * log_probability)
    loss = sum(huber_loss(values, target, delta=0.5) for values in forward(critics, batch.now.clone()))
    sac.critic_gradient()
    assert_gradient(sac.critics, loss, critics)


@pytest.mark.parametrize("centred", [False, True])
def test_actor_gradient(centred, device):
    sac, noise = learner(centred, device)
    actor = leaves(sac.actor)
    actions, log_probability = draw(actor, sac.batch.now[:FEATURES].clone(), noise, centred)
    values = forward(leaves(sac.critics), torch.cat([sac.batch.now[:OBSERVATIONS], actions])).amin(0)
    assert sac.actor_gradient() == pytest.approx(-log_probability.mean().item(), abs=1e-4)
    assert_gradient(sac.actor, (0.3 * log_probability - values).mean(), actor)


def test_adam_steps_like_torchs():
    ours, theirs = torch.ones(5), torch.ones(5, requires_grad=True)
    adam, reference = Adam(ours), torch.optim.Adam([theirs], 0.01, Adam.BETAS)
    for number, gradient in enumerate(torch.randn(20, 5, generator=torch.Generator().manual_seed(0)), 1):
        theirs.grad = gradient
        reference.step()
        adam.step(gradient, 0.01, number)
    torch.testing.assert_close(ours, theirs.detach())


def test_returns_stop_at_the_end_of_an_episode_and_never_start_on_a_restart(device):
    replay, batch = Replay(capacity=10, environments=1, observations=1, actions=1), Batch(1, 1, 256, device)
    for t in range(12):  # the first two are overwritten
        step = np.full((1, 1), t, np.float32)
        replay.add(step, -step, step[0], terminated=np.array([t == 3]), truncated=np.array([t == 7]))
    replay.sample(batch, horizon=2, gamma=0.5, seed=0)
    rows = torch.stack([*batch.now, batch.rewards, batch.discounts, batch.later[0]]).T.tolist()
    assert set(map(tuple, rows)) == {
        (2, -2, 3.5, 0, 4),
        (3, -3, 3, 0, 4),
        (5, -5, 8, 0.25, 7),
        (6, -6, 9.5, 0.25, 8),
        (7, -7, 7, 0.5, 8),
        (9, -9, 14, 0.25, 11),
    }
