"""The hand-written gradients of deep networks against autograd."""

import copy

import numpy as np
import pytest
import torch
from torch import tensor
from torch.distributions import Normal, kl_divergence
from torch.nn.functional import huber_loss, mse_loss, silu

from helpers import airframe
from quadtool.learning.adam import Adam
from quadtool.learning.learner import Widths
from quadtool.learning.network import Network
from quadtool.learning.passes import pass_of
from quadtool.learning.sampler import LOG_STD_MIDDLE, LOG_STD_SPAN
from quadtool.learning.trainer import learner_for
from quadtool.training.subjects import settings_for
from quadtool_sim import cores

FEATURES, OBSERVATIONS, ACTIONS, BATCH = 5, 7, 2, 32
ALPHA = 0.3

both_ways = pytest.mark.parametrize("centred", [False, True])


def shaken(algorithm, device, **changes):
    """A learner with random weights and a random batch, and the noise that it will draw next."""
    rng = np.random.default_rng(0)
    settings = settings_for("controller", airframe(), algorithm, changes={"batch": BATCH} | changes)
    learner = learner_for(settings, Widths(FEATURES, OBSERVATIONS, ACTIONS), rng, device)
    for network in (each for each in vars(learner).values() if isinstance(each, Network)):
        network.parameters += torch.from_numpy(rng.normal(0, 0.05, len(network.parameters))).to(device)
    if "ppo" in algorithm:
        parts = learner.observations, learner.draws, learner.old_means, learner.advantages, learner.returns
    else:
        parts = learner.batch.now, learner.batch.later, learner.batch.rewards, learner.batch.discounts
    for array in parts:
        array[:] = rng.uniform(-1, 1, array.shape)
    return learner, tensor(copy.deepcopy(rng).standard_normal((ACTIONS, BATCH), np.float32))


def leaves(network):
    return [each.cpu().clone().requires_grad_() for layer in network.layers for each in layer]


def forward(tensors, x):
    for k in range(0, len(tensors), 2):
        x = tensors[k] @ (silu(x) if k else x.clone()) + tensors[k + 1]
    return x


def means(actor, features, centred):
    return (forward(actor, features) - centred * forward(actor, features.new_zeros(FEATURES, 1)))[0, :ACTIONS]


def draw(actor, features, noise, centred):
    raw = forward(actor, features)[0, ACTIONS:]
    normal = Normal(means(actor, features, centred), (LOG_STD_MIDDLE + LOG_STD_SPAN * raw.tanh()).exp())
    unsquashed = normal.mean + normal.stddev * noise
    return unsquashed.tanh(), (normal.log_prob(unsquashed) - (1 - unsquashed.tanh() ** 2).log()).sum(0)


def least_value(critics, observed, actions):
    return forward(leaves(critics), torch.cat([observed[:OBSERVATIONS], actions])).amin(0)


def assert_gradient(ours, loss, tensors):
    expected = torch.cat([gradient.ravel() for gradient in torch.autograd.grad(loss, tensors, retain_graph=True)])
    assert expected.abs().max() > 0.002
    torch.testing.assert_close(
        torch.as_tensor(ours).cpu().ravel(), expected, atol=5e-4 * expected.abs().max().item(), rtol=1e-3
    )


def assert_critics_regress_to(learner, later_value):
    batch, critics = learner.batch, leaves(learner.critics)
    target = (tensor(batch.rewards) + tensor(batch.discounts) * later_value).detach()
    loss = sum(huber_loss(values, target, delta=0.5) for values in forward(critics, tensor(batch.now)))
    learner.critic_gradient()
    assert_gradient(learner.critics.gradient, loss, critics)


@both_ways
def test_sac_critics(centred, device):
    sac, noise = shaken("sac", device, centred=centred, huber=0.5, temperature=ALPHA)
    actions, log_probability = draw(leaves(sac.actor), tensor(sac.batch.later)[:FEATURES], noise, centred)
    assert_critics_regress_to(sac, least_value(sac.targets, tensor(sac.batch.later), actions) - ALPHA * log_probability)


@both_ways
@pytest.mark.parametrize("algorithm", ["sac", "sac-v"])
def test_sac_actor(algorithm, centred, device):
    sac, noise = shaken(algorithm, device, centred=centred, temperature=ALPHA)
    actor = leaves(sac.actor)
    actions, log_probability = draw(actor, tensor(sac.batch.now)[:FEATURES], noise, centred)
    loss = (ALPHA * log_probability - least_value(sac.critics, tensor(sac.batch.now), actions)).mean()
    sac.actor_gradient()
    torch.testing.assert_close(tensor(sac.log_probability), log_probability.detach(), atol=1e-3, rtol=0)
    assert_gradient(sac.actor.gradient, loss, actor)


def test_the_papers_critics_regress_to_the_target_value(device):
    sac, _ = shaken("sac-v", device, huber=0.5)
    assert_critics_regress_to(sac, forward(leaves(sac.targets), tensor(sac.batch.later)[:OBSERVATIONS])[0])


def test_the_papers_value_network(device):
    sac, noise = shaken("sac-v", device, huber=None, temperature=ALPHA)
    actions, log_probability = draw(leaves(sac.actor), tensor(sac.batch.now)[:FEATURES], noise, True)
    target, value = (
        least_value(sac.critics, tensor(sac.batch.now), actions) - ALPHA * log_probability,
        leaves(sac.value),
    )
    loss = mse_loss(forward(value, tensor(sac.batch.now)[:OBSERVATIONS])[0], target.detach())
    sac.actor_gradient()
    sac.value_gradient()
    assert_gradient(sac.value.gradient, loss, value)


@both_ways
def test_ddpg(centred, device):
    ddpg, _ = shaken("ddpg", device, centred=centred, huber=0.5, restraint=0.1)
    actions = means(leaves(ddpg.target_actor), tensor(ddpg.batch.later)[:FEATURES], centred).tanh()
    assert_critics_regress_to(ddpg, least_value(ddpg.targets, tensor(ddpg.batch.later), actions))
    actor = leaves(ddpg.actor)
    outputs = means(actor, tensor(ddpg.batch.now)[:FEATURES], centred)
    loss = (0.1 * outputs.square().sum(0) - least_value(ddpg.critics, tensor(ddpg.batch.now), outputs.tanh())).mean()
    ddpg.actor_gradient()
    assert_gradient(ddpg.actor.gradient, loss, actor)


@both_ways
@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize("algorithm, clip", [("ppo", 0.2), ("ppo-kl", None), ("kppo", 0.2), ("kppo", 0.0)])
def test_ppo(algorithm, clip, exact, centred, device):
    l2, changes = 0.01 * (algorithm == "kppo"), {"centred": centred, "clip": clip, "exact_kl": exact, "huber": None}
    ppo, noise = shaken(algorithm, device, std=0.8, entropy_bonus=0.05, l2=l2, **changes)
    ppo.old_log_std -= 0.1
    ppo.draws[:] = ppo.old_means + 0.7 * noise.numpy()
    observations, draws, advantages = map(tensor, (ppo.observations, ppo.draws, ppo.advantages))
    actor, critic, log_std = leaves(ppo.actor), leaves(ppo.critic), tensor(ppo.log_std).requires_grad_()
    new = Normal(means(actor, observations[:FEATURES], centred), log_std.exp())
    old = Normal(tensor(ppo.old_means), tensor(ppo.old_log_std).exp())
    log_ratio = (new.log_prob(draws) - old.log_prob(draws)).sum(0)
    gain = log_ratio.exp() * advantages
    if clip is not None:
        gain = torch.min(gain, log_ratio.exp().clamp(1 - clip, 1 + clip) * advantages)
    divergence = kl_divergence(old, new).sum(0).mean() if exact else -log_ratio.mean()
    penalty = {"ppo": 0, "ppo-kl": 0.2 * divergence, "kppo": 0.2 * (divergence - 0.01).relu()}[algorithm]
    loss = -gain.mean() + penalty - 0.05 * new.entropy().sum(0).mean()
    loss += mse_loss(forward(critic, observations)[0], tensor(ppo.returns))
    loss += l2 * sum(each.square().sum() for each in actor + critic)
    measured = ppo.gradients()
    assert 0.01 < measured == pytest.approx(divergence.item(), rel=1e-4)
    for ours, tensors in (ppo.actor.gradient, actor), (ppo.critic.gradient, critic), (ppo.std_gradient, [log_std]):
        assert_gradient(ours, loss, tensors)


def test_adam_steps_like_torchs(device):
    ours, theirs = torch.ones(2, 50, device=device), torch.ones(50, requires_grad=True)
    adam, reference = Adam(*ours, (0.9, 0.999)), torch.optim.Adam([theirs], 0.01)
    for number, gradient in enumerate(torch.randn(20, 50, generator=torch.Generator().manual_seed(0)), 1):
        theirs.grad = ours[1] = gradient
        reference.step()
        adam.step(0.01, number)
    torch.testing.assert_close(ours[0].cpu(), theirs.detach())


def test_the_activation_is_silu_however_large_the_sum(device):
    sums = np.concatenate([np.linspace(-40, 40, 1001), [-1e4, 1e4]], dtype=np.float32)
    network = Network((1, 1, 1), 1, device)
    network.parameters[:] = tensor([1.0, 0, 1, 0])
    torch.testing.assert_close(
        tensor(pass_of(network, sums[None]).forward()[0, 0]), silu(tensor(sums)), atol=1e-7, rtol=1e-6
    )


@pytest.mark.parametrize("sizes, batch", [((1, 1), 1), ((3, 5, 2), 33), ((13, 7, 19, 1), 97), ((40, 100, 9), 64)])
def test_a_pass_of_any_shape(sizes, batch, device):
    rng, network = np.random.default_rng(0), Network(sizes, 2, device)
    network.randomise(rng, last_gain=1)
    inputs, weights = rng.standard_normal((sizes[0], batch), np.float32), leaves(network)
    ours, given = pass_of(network, inputs), tensor(inputs, requires_grad=True)
    theirs = forward(weights, given)
    for output in ours.forward(), pass_of(network, inputs, learns=False).forward():
        torch.testing.assert_close(tensor(output), theirs.detach(), atol=1e-5, rtol=1e-4)
    ours.output_gradient[:] = rng.standard_normal(ours.output.shape)
    loss = (theirs * tensor(ours.output_gradient)).sum()
    ours.backward()
    assert_gradient(network.gradient, loss, weights)
    assert_gradient(ours.input_gradient(0), loss, [given])


@pytest.mark.parametrize(
    "sizes, batch", [((18, 256, 256, 8), 256), ((130, 130, 202, 128, 129, 3), 45), ((2, 400, 128), 1)]
)
@pytest.mark.parametrize("size", [1e-4, 1, 1e4])
def test_a_wide_pass_is_good_to_three_digits(sizes, batch, size):
    rng, network = np.random.default_rng(0), Network(sizes, 2, "cpu")
    network.randomise(rng, last_gain=1)
    inputs, weights = np.float32(size * rng.standard_normal((sizes[0], batch))), leaves(network)
    ours, given = pass_of(network, inputs), tensor(inputs, requires_grad=True)
    theirs = forward(weights, given)
    ours.output_gradient[:] = rng.standard_normal(ours.output.shape) * (np.arange(batch) % 3 < 2)
    *gradients, of_inputs = torch.autograd.grad(theirs, [*weights, given], tensor(ours.output_gradient))
    ours.forward()
    ours.backward()
    pairs = [(ours.output, theirs.detach()), (pass_of(network, inputs, learns=False).forward(), theirs.detach())]
    if size <= 1:  # beyond, the slope is a step, which the least rounding of a sum can cross
        pairs += [(ours.input_gradient(0), of_inputs), *zip(sum(network.layer_gradients, ()), gradients, strict=True)]
    for got, expected in pairs:
        assert (torch.as_tensor(got) - expected).norm() < 1e-3 * expected.norm()


@pytest.mark.parametrize("live", [0, 1, 256])
def test_a_wide_layer_does_not_overflow_and_keeps_what_is_not_finite(live):
    """The sum is largest where the weights are in line with the inputs, and a number where it is alone."""
    network, inputs = Network((1, 256, 256), 1, "cpu"), np.float32([[1, np.nan, np.inf]])
    network.layers[0][0][0, :live], network.layers[1][0][..., :live] = 50, -2
    output = pass_of(network, inputs).forward()[0]
    assert output[:, 0] == pytest.approx(-100 * live, rel=1e-4) and not np.isfinite(output[:, 1:]).any()


def test_a_wide_pass_does_not_depend_on_the_number_of_cores(monkeypatch):
    network, results = Network((40, 200, 200, 1), 2, "cpu"), []
    network.randomise(np.random.default_rng(0), last_gain=1)
    for count in 1, 2:
        monkeypatch.setattr(cores, "CORES", count)
        run = pass_of(network, np.random.default_rng(1).standard_normal((40, 250), np.float32))
        network.gradient[:], run.output_gradient[:] = 0, run.forward()
        run.backward()
        results.append([run.output, network.gradient.numpy().copy(), run.input_gradient(30)])
    np.testing.assert_equal(*results)
