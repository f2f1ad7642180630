"""bfloat16 changes the rounding of the heavy layers, and nothing else."""

import shutil

import pytest
import torch

from dqn.execution.layers import twin_of
from dqn.training import machine
from dqn.training.experiment import plan_experiment
from tests.oracle.cases import TOLERANCE, distance_from_fixed_point
from tests.support.runs import ROOT, advance, assert_same_run, built, own, summary, tiny, train

BFLOAT16 = {"precision": "bfloat16"}


def on_a_processor(monkeypatch, native):
    monkeypatch.setattr(machine, "has_bfloat16", lambda _: native)


@pytest.mark.parametrize("recipe", ["fast", "adam", "refit"])
def test_the_oracle_is_passed(tmp_path, recipe):
    assert distance_from_fixed_point(tmp_path, recipe, BFLOAT16) < TOLERANCE


def test_only_the_torso_and_the_hidden_layers_are_rounded():
    with built(tiny(own("Endless"), **BFLOAT16)) as agent:
        advance(agent, 128)
    network, seen = agent.learner.online, {}
    for name in ("torso.1", "hidden.0", "output"):
        layer = network.get_submodule(name)
        layer.register_forward_hook(lambda _, __, out, name=name: seen.update({name: out.dtype}))
    rounded = network(agent.held_out)
    assert list(seen.values()) == [torch.bfloat16, torch.bfloat16, torch.float32]
    assert {tensor.dtype for tensor in agent.learner.tensors().values()} == {torch.float32}
    network.precision = torch.float32
    exact = network(agent.held_out)
    assert 0 < (rounded - exact).norm() < 0.05 * exact.norm()


@pytest.mark.parametrize("recipe", ["fast", "adam", "nature", "refit"])
def test_rounded_weights_that_are_kept_never_go_stale(monkeypatch, recipe):
    monkeypatch.setattr("dqn.runtime.products.LARGE_MATRIX", 1)
    with built(tiny(own("Endless"), recipe, **BFLOAT16)) as agent:
        learner, stacks = agent.learner, agent.held_out
        for steps in (128, 224, 320):
            advance(agent, steps)
            for network in (learner.online, learner.target, agent.actor.network):
                used = learner.executor.runner(network).values(stacks)
                assert torch.equal(used, twin_of(network).values(stacks))


@pytest.mark.parametrize(
    ("env", "native", "expected"),
    [("Pong", True, "bfloat16"), ("Pong", False, "float32"), ("CartPole-v1", True, "float32")],
)
def test_auto_rounds_pictures_where_that_is_native(monkeypatch, env, native, expected):
    on_a_processor(monkeypatch, native)
    assert machine.fit_to_machine(plan_experiment({"env": env})).precision == expected


@pytest.mark.parametrize("first", [True, False], ids=["bfloat16", "float32"])
def test_a_run_continues_exactly_in_the_precision_in_which_it_began(tmp_path, monkeypatch, first):
    keys = tiny(own("Endless"))
    on_a_processor(monkeypatch, first)
    train(tmp_path / "straight", keys | {"steps": 320})
    train(tmp_path / "stopped", keys | {"steps": 160})
    on_a_processor(monkeypatch, True)
    train(tmp_path / "stopped", keys | {"steps": 224})
    train(tmp_path / "fork", {"fork_from": tmp_path / "stopped", "steps": 320, "trust": True})
    train(tmp_path / "stopped", {"steps": 320, "trust": True})
    assert_same_run(tmp_path / "straight", tmp_path / "stopped")
    for run in ("stopped", "fork"):
        assert summary(tmp_path / run)["hardware"]["precision"] == (
            "bfloat16" if first else "float32"
        )


def test_so_does_one_that_was_stored_with_no_precision(tmp_path, monkeypatch):
    on_a_processor(monkeypatch, True)
    run = shutil.copytree(ROOT / "tests/formats/v1/atari", tmp_path / "run")
    found = train(run, {"steps": summary(run)["steps"] + 32}).summary
    assert found["hardware"]["precision"] == "float32"


def test_each_typed_precision_is_an_experiment_of_its_own():
    choices = ("auto", "float32", "bfloat16")
    folders = [plan_experiment({"env": "Pong", "precision": p}).folder.path for p in choices]
    assert len(set(folders)) == 3
    assert folders[0] == plan_experiment({"env": "Pong"}).folder.path
