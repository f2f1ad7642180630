import copy

import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from dqn import api
from dqn.analysis.onnx_file import write_onnx
from dqn.networks.user_torso import settled
from tests.support import recurrent
from tests.support.runs import advance, assert_same_run, built, train

each_torso = pytest.mark.parametrize("name", ["Gru", "Lstm"])


@each_torso
def test_a_settled_torso_computes_what_evaluation_mode_does(name):
    torso, stacks = getattr(recurrent, name)((3, 4)), torch.rand(5, 3, 4)
    assert torch.equal(copy.deepcopy(torso).eval()(stacks), settled(torso)(stacks))


@each_torso
def test_every_copy_suits_cudnn_and_none_moves_its_weights(monkeypatch, name):
    with built(recurrent.overrides(name)) as agent:
        learner = agent.learner
        before = copy.deepcopy(learner.online.torso.state_dict())
        monkeypatch.setattr(nn.RNNBase, "flatten_parameters", lambda _: pytest.fail("moved"))
        advance(agent, 200)
        for network in (learner.online, learner.target, agent.actor.network):
            assert network.torso.recurrent.training
            now = network.torso.state_dict()
            assert not any(torch.equal(now[key], before[key]) for key in before)


@each_torso
def test_a_recurrent_torso_continues_exactly_and_exports(tmp_path, name):
    train(tmp_path / "straight", recurrent.overrides(name) | {"steps": 300})
    for steps in (150, 300):
        train(tmp_path / "continued", recurrent.overrides(name) | {"steps": steps})
    assert_same_run(tmp_path / "straight", tmp_path / "continued")

    policy = api.load_policy(tmp_path / "straight", trust=True)
    write_onnx(policy, tmp_path / "policy.onnx")
    model = onnxruntime.InferenceSession(tmp_path / "policy.onnx")
    for count in (1, 5):
        stacks = np.random.default_rng(0).random((count, 3, 4), np.float32)
        q, _ = model.run(None, {"observations": stacks})
        np.testing.assert_allclose(q, policy.q_values(stacks), atol=1e-4, rtol=1e-4)
