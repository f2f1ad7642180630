"""An executor changes how soon an update is done, and never what it computes."""

import copy
from dataclasses import replace

import numpy as np
import pytest
import torch
import torch.nn.functional as F  # noqa: N812
from hypothesis import given
from hypothesis import strategies as st

from dqn.agent.executor import Executor
from dqn.execution import convolutions, layers
from dqn.execution.graphs import trial_batch
from dqn.training.machine import fit_to_machine
from tests.support import runs
from tests.support.runs import DEEP, advance, built, own, tiny

EXECUTORS = ["plain", "threaded", "by pass", "by example"]


def use(monkeypatch, executor):
    monkeypatch.setattr(
        runs, "fit_to_machine", lambda e: replace(fit_to_machine(e), executor=executor)
    )


def nature_q(weights, stacks):
    """The 2015 network, from its weights alone."""
    x = stacks / 255
    for layer, stride in zip((0, 2, 4), (4, 2, 1), strict=True):
        x = F.conv2d(x, weights[layer], weights[layer + 1], stride).relu()
    x = F.linear(x.permute(0, 2, 3, 1).flatten(1), *weights[6:8]).relu()
    return F.linear(x, *weights[8:])


@pytest.mark.parametrize("executor", EXECUTORS)
def test_updates_at_full_size_equal_ones_written_from_the_paper(monkeypatch, executor):
    use(monkeypatch, executor)
    products, product = [], layers.times_transposed
    monkeypatch.setattr(layers, "times_transposed", lambda *a: products.append(1) or product(*a))
    keys = {"env": "Pong", "agent": "adam", "agent.envs": 1, "agent.replay_capacity": 200}
    with built(keys | {"precision": "float32"}) as agent:
        batches = [trial_batch(agent, 32, number) for number in (1, 2)]
        first = [p.detach().double().contiguous() for p in agent.learner.online.parameters()]
        products.clear()
        errors = [agent.learner.update(torch.tensor(1e-4), *batch) for batch in batches]
    assert bool(products) == (executor != "plain")  # oneDNN's dense layer was reached

    weights = [weight.clone().requires_grad_() for weight in first]
    adam = torch.optim.Adam(weights, 1e-4, eps=1.5e-4)
    for batch, found in zip(batches, errors, strict=True):
        best = nature_q(first, batch.next_observations.double()).amax(1)
        q = nature_q(weights, batch.observations.double())[torch.arange(32), batch.actions]
        error = q - (batch.rewards + batch.discounts * best)
        torch.testing.assert_close(found, error.abs().float(), atol=1e-4, rtol=0)
        adam.zero_grad()
        (batch.weights * error**2).mean().backward()
        adam.step()
    for ours, theirs, start in zip(agent.learner.online.parameters(), weights, first, strict=True):
        assert (ours - theirs).norm() < 0.01 * (theirs - start).norm()


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
@pytest.mark.parametrize("recipe", DEEP)
def test_every_recipe_has_the_same_gradients_under_each(monkeypatch, recipe, precision):
    monkeypatch.setattr("dqn.runtime.products.LARGE_MATRIX", 1)
    monkeypatch.setattr("dqn.training.machine.IMPALA_AT_ONCE", 3)
    found = []
    for executor in EXECUTORS:
        use(monkeypatch, executor)
        with built(tiny(own("Endless"), recipe, precision=precision)) as agent:
            learner = agent.learner
            learner.online.draw_noise(np.random.default_rng(0))
            batch, parameters = trial_batch(agent, 16, 1), learner.optimizer.parameters
            found.append(learner.executor.differentiate(learner.loss, batch, parameters))
    for other in found[1:]:
        if precision == "float32":
            torch.testing.assert_close(other, found[0], atol=1e-5, rtol=1e-3)
            continue
        ours, plain = (torch.cat([g.flatten() for g in x.of_parameters]) for x in (other, found[0]))
        assert (ours - plain).norm() < 0.12 * plain.norm()  # a few ReLUs fall the other way
        torch.testing.assert_close(other.errors, found[0].errors, atol=0.02, rtol=0.02)


@given(
    st.sampled_from([(8, 4, 0), (4, 2, 0), (4, 2, 1), (3, 1, 1), (3, 2, 0)]),
    st.integers(8, 13),
    st.integers(8, 13),
    st.sampled_from([torch.channels_last, torch.contiguous_format]),
)
def test_a_restated_convolution_has_the_gradients_of_the_plain_one(shape, height, width, layout):
    (kernel, stride, padding), rng = shape, torch.Generator().manual_seed(0)
    maps, weight = (
        torch.randn(size, generator=rng).contiguous(memory_format=layout).requires_grad_()
        for size in ((2, 3, height, width), (5, 3, kernel, kernel))
    )
    bias = torch.zeros(5, requires_grad=True)
    output = F.conv2d(maps, weight, bias, stride, padding)
    gradient = torch.randn(output.shape, generator=rng)
    given = (maps.detach(), weight.detach(), gradient, (stride, stride), (padding, padding))
    found = convolutions.input_gradient(*given), *convolutions.own_gradients(*given)
    expected = torch.autograd.grad(output, (maps, weight, bias), gradient)
    torch.testing.assert_close(found, expected, atol=1e-4, rtol=1e-4)


def test_the_plain_one_can_be_asked_for():
    with built(tiny(own("Endless"), executor="plain")) as agent:
        advance(agent, 128)
    assert type(agent.learner.executor) is Executor
    assert agent.updates


def test_a_plain_backward_pass_reaches_every_layer_and_no_later_update():
    weights = []
    for meddle in (False, True):
        with built(tiny(own("Endless"))) as agent:
            advance(agent, 128)
            network = agent.learner.online
            if meddle:
                network(agent.held_out).square().sum().backward()
                assert all(parameter.grad.any() for parameter in network.parameters())
            advance(agent, 192)
            weights.append(
                torch.nn.utils.parameters_to_vector(p.contiguous() for p in network.parameters())
            )
    assert torch.equal(*weights)


def test_a_used_network_can_be_copied_and_transformed():
    with built(tiny(own("Endless"), precision="float32")) as agent:
        advance(agent, 128)
        network, stacks = agent.learner.online, agent.held_out[:2]
        twin = copy.deepcopy(network)
        advance(agent, 192)
    assert not torch.equal(twin(stacks), network(stacks))
    twin.copy_from(network)
    assert torch.equal(twin(stacks), network(stacks))

    def total(parameters, stack):
        return torch.func.functional_call(network, parameters, stack[None]).sum()

    each = torch.vmap(torch.func.grad(total), (None, 0))(dict(network.named_parameters()), stacks)
    network(stacks).sum().backward()
    for name, parameter in network.named_parameters():
        torch.testing.assert_close(each[name].sum(0), parameter.grad, atol=1e-4, rtol=1e-3)
