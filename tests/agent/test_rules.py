"""The maths of one update, against hand calculations and PyTorch's own optimizers."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from torch import tensor

from dqn.agent import exploration, optimizers, targets
from dqn.agent.anchor import Anchor
from dqn.agent.executor import Executor
from dqn.agent.labels import StoredLabels
from dqn.agent.loss import Forward
from dqn.networks.distributional import CategoricalHead, QuantileHead
from dqn.networks.gaps import Widening
from dqn.networks.heads import Backup
from dqn.networks.layers import NoisyLinear, SpectralConv2d
from dqn.networks.q_network import Prediction
from dqn.replay.batches import Batch
from tests.support.runs import advance, built, own, tiny

NO_NOISE = torch.empty(1, 0)


def says(*q):
    return lambda _: Prediction(tensor([q]), tensor([q])[..., None])


def label(target, online, frozen, action=0):
    batch = Batch(None, tensor([action]), tensor([0.0]), tensor([0.9]), *[None] * 4)
    backup = target(batch, online, frozen)
    return (backup.rewards + backup.discounts * backup.next_atoms[:, 0]).item()


@pytest.mark.parametrize(
    ("recipe", "kind", "expected"),
    [
        ("adam", "greedy", 4.5),
        ("adam", "double", 2.7),
        ("rainbow", "greedy", 4.5),
        ("fast", "advantage", 4.5 - 0.8),
        ("fast", "double", 2.7 - 0.8),
        ("munchausen", "munchausen", 4.5),
        ("munchausen", "double", 2.7),
        ("btr", "munchausen", 4.5 - 0.9),  # its gaps are the online network's
    ],
)
def test_double_labels_combine_with_each_kind(recipe, kind, expected):
    with built(tiny(own("Endless"), recipe, **{"agent.target": kind})) as agent:
        target = agent.learner.loss.rule
    assert label(target, says(1.0, 2.0), says(5.0, 3.0)) == pytest.approx(expected)


def test_munchausen_and_advantage_labels():
    frozen = says(0.0, math.log(3), -math.inf)  # the soft policy is 1/4, 3/4, 0
    masked = lambda x: frozen(x)._replace(atoms=frozen(x).atoms.nan_to_num(neginf=7))  # noqa: E731

    def soft(floor):
        plain, widening = partial(targets.soft, temperature=1), Widening(0.5, floor, temperature=1)
        return partial(targets.widened, plain=plain, widening=widening, online_gaps=False)

    assert label(soft(-9), None, masked) == pytest.approx(0.5 * math.log(1 / 4) + 0.9 * math.log(4))
    assert label(soft(-1), None, masked) == pytest.approx(-0.5 + 0.9 * math.log(4))
    hard = partial(
        targets.widened, plain=targets.greedy, widening=Widening(0.5, -9), online_gaps=True
    )
    assert label(hard, says(4.0, 2.0), says(5.0, 1.0), action=1) == pytest.approx(-1 + 4.5)


def descend(rule, gradients, rates, max_norm=None):
    weight = torch.ones_like(gradients[0])
    optimizer = optimizers.Optimizer([weight], rule, max_norm)
    for gradient, rate in zip(gradients, rates, strict=True):
        optimizer.step([gradient], tensor(rate))
    return weight


def test_l10_nature_steps_as_the_paper_does():
    with built({"env": "Pong", "agent": "nature", "agent.envs": 1}) as agent:
        rule, rate = agent.learner.optimizer.rule, agent.learner.learning_rate_at(0)
    summed = [0.5, -0.2, 0.1]  # the paper sums over its batch of 32
    moved = mean = square = 0.0
    for gradient in summed:
        mean, square = 0.95 * mean + 0.05 * gradient, 0.95 * square + 0.05 * gradient**2
        moved -= 0.00025 * gradient / math.sqrt(square - mean**2 + 0.01)
    weight = descend(rule, [tensor([g / 32], dtype=torch.float64) for g in summed], [rate] * 3)
    assert weight.item() - 1 == pytest.approx(moved, rel=1e-6)


@pytest.mark.parametrize("reference", [torch.optim.Adam, torch.optim.RAdam])
def test_adam_and_radam_with_clipping_equal_pytorchs(reference):
    gradients = list(torch.randn(60, 5, generator=torch.Generator().manual_seed(0)))
    weight = torch.ones(5, requires_grad=True)
    theirs, rates = reference([weight], 0.01), []
    for update, gradient in enumerate(gradients, start=1):
        factor = optimizers.rectification(update) if reference is torch.optim.RAdam else 1.0
        theirs.param_groups[0]["lr"] = 0.01 * (factor > 0)  # we leave out RAdam's first steps
        weight.grad = gradient.clone()
        torch.nn.utils.clip_grad_norm_([weight], 2.0)
        theirs.step()
        rates.append(0.01 * factor)
    rule = lambda *given: optimizers.adam(*given, eps=1e-8)  # noqa: E731
    torch.testing.assert_close(descend(rule, gradients, rates, 2.0), weight.detach())


def test_muon_equals_pytorchs_on_filters_and_adam_on_the_rest():
    generator = torch.Generator().manual_seed(0)
    ours = [torch.randn(8, 3, 2, 2, generator=generator), torch.randn(4, 5, generator=generator)]
    filters, dense = (weight.flatten(1).clone().requires_grad_() for weight in ours)
    references = [
        torch.optim.Muon([filters], 0.01, adjust_lr_fn="match_rms_adamw"),
        torch.optim.Adam([dense], 0.01),
    ]
    ours[0] = ours[0].to(memory_format=torch.channels_last)
    optimizer = optimizers.Optimizer(ours, partial(optimizers.muon, eps=1e-8))
    for _ in range(30):
        gradients = [torch.randn(weight.shape, generator=generator) for weight in ours]
        filters.grad, dense.grad = (gradient.flatten(1).clone() for gradient in gradients)
        optimizer.step(gradients, tensor(0.01))
        for reference in references:
            reference.step()
    # PyTorch orthogonalizes in bfloat16. The filters move by about 0.05.
    torch.testing.assert_close(ours[0].flatten(1), filters.detach(), atol=2e-3, rtol=0)
    torch.testing.assert_close(ours[1], dense.detach())


def test_the_anchor_ignores_a_states_level_and_the_actions_that_are_not_allowed():
    with built(tiny(own("Endless"), "refit")) as agent:
        advance(agent, 32)
        anchor = Anchor(0.5, agent.ring.slots, 3, torch.device("cpu"))
        labels = StoredLabels(
            targets.greedy, 0, agent.learner.reader, Executor(), anchor, Widening()
        )
    labels.relabel(
        lambda x: tensor([1.0, 2.0, -math.inf]).expand(len(x), 3), lambda: None, cut=False
    )
    batch = Batch(*[None] * 6, tensor([0, 1]), None)
    outputs = tensor([[11.0, 12.0, 99.0], [1.0, 6.0, 0.0]])[..., None]
    assert anchor(batch, Forward(None, outputs, None, None)).tolist() == [
        0,
        0.5 * 4,
    ]  # changes of 0 and 4 have variance 4


def test_categorical_projection_by_hand():
    backup = Backup(tensor([0.5, 5.0]), tensor([0.5, 0.0]), tensor([[0.2, 0.3, 0.5]] * 2))
    # The atoms -1, 0, 1 move to 0, 0.5, 1; and all to 5, which is beyond the support.
    expected = tensor([[0, 0.35, 0.65], [0, 0, 1.0]])
    torch.testing.assert_close(CategoricalHead(3, 1.0).project(backup), expected)


def test_quantile_loss_by_hand():
    backup = Backup(tensor([0.0]), tensor([1.0]), tensor([[0.5, 3.0]]))
    losses, _ = QuantileHead(2, kappa=1.0).loss(tensor([[0.0, 1.0]]), backup, NO_NOISE)
    at_a_quarter = (0.25 * 0.125 + 0.25 * 2.5) / 2
    at_three_quarters = (0.25 * 0.125 + 0.75 * 1.5) / 2
    assert losses.item() == pytest.approx(at_a_quarter + at_three_quarters)


def test_noisy_layer_is_a_linear_layer_with_noisy_weights():
    layer, inputs = NoisyLinear(3, 2, sigma=0.5), torch.rand(4, 3)
    layer.draw_noise(np.random.default_rng(0))
    noise_in, noise_out = layer.noise[:3], layer.noise[3:]
    weight = layer.weight + layer.sigma.weight * noise_out.outer(noise_in)
    bias = layer.bias + layer.sigma.bias * noise_out
    torch.testing.assert_close(layer(inputs), inputs @ weight.T + bias)
    assert noise_in.abs().min() > 0
    layer.draw_noise(None)
    torch.testing.assert_close(layer(inputs), inputs @ layer.weight.T + layer.bias)


def test_spectral_layer_divides_by_the_largest_singular_value():
    layer, inputs = SpectralConv2d(4), torch.rand(1, 4, 5, 5)
    for _ in range(2000):
        layer.track_norm()
    weight = layer.weight / torch.linalg.svdvals(layer.weight.flatten(1))[0]
    expected = torch.conv2d(inputs, weight, layer.bias, padding=1)
    torch.testing.assert_close(layer(inputs), expected, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("choose", "q", "level", "chances"),
    [
        (exploration.epsilon_greedy, [1, 2, -np.inf, 0], 0.3, [0.1, 0.8, 0, 0.1]),
        (exploration.epsilon_greedy, [0, 0, -1, 0], 0.0, [1 / 3, 1 / 3, 0, 1 / 3]),
        (exploration.boltzmann, [1e4, 1e4 + 2 * np.log(3), -np.inf, 0], 2.0, [0.25, 0.75, 0, 0]),
    ],
)
def test_exploration_frequencies(choose, q, level, chances):
    actions = choose(np.tile(np.array(q, float), (20_000, 1)), level, np.random.default_rng(0))
    assert np.bincount(actions, minlength=4) / 20_000 == pytest.approx(chances, abs=0.015)
