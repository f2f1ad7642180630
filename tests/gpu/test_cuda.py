import numpy as np
import pytest
import torch

from dqn import api
from dqn.runtime.capture import captured_if_faithful, record_graph
from dqn.training import build
from tests.oracle.cases import TOLERANCE, distance_from_fixed_point
from tests.support.runs import DEEP, advance, assert_same_run, built, own, summary, tiny, train

pytestmark = pytest.mark.gpu
CUDA = {"device": "cuda"}


def learnt(overrides):
    with built(overrides | CUDA) as agent:
        advance(agent, 400)
        return agent.weights()["output.weight"]


@pytest.mark.parametrize("agent", DEEP)
def test_graphs_are_accepted_and_learn_what_the_plain_code_does(monkeypatch, caplog, agent):
    overrides = tiny(own("Endless"), agent)
    captured = learnt(overrides)
    assert "Running the plain" not in caplog.text
    monkeypatch.setattr(build, "capture_graphs", lambda _: None)
    np.testing.assert_allclose(captured, learnt(overrides), atol=1e-4)


@pytest.mark.parametrize(
    "change", [{"inline": True}, {"gpu_share": 0}], ids=["inline", "host replay"]
)
def test_neither_threads_nor_the_replays_place_change_a_bit(change):
    assert (learnt(tiny("Breakout")) == learnt(tiny("Breakout", **change))).all()


@pytest.mark.parametrize("agent", ["fast", "refit", "rainbow", "btr"])
def test_a_continued_run_equals_a_straight_one(tmp_path, agent):
    overrides = tiny("Breakout", agent) | CUDA
    train(tmp_path / "straight", overrides | {"steps": 800})
    for steps in (300, 800):
        train(tmp_path / "continued", overrides | {"steps": steps})
    assert_same_run(tmp_path / "straight", tmp_path / "continued")


def test_a_run_moves_between_devices(tmp_path):
    for steps, device in ((200, "cuda"), (400, "cpu"), (600, "cuda")):
        train(tmp_path, tiny("Breakout", steps=steps, device=device))
    assert summary(tmp_path)["steps"] >= 600
    stacks = np.random.default_rng(0).integers(256, size=(3, 4, 84, 84), dtype=np.uint8)
    on = {d: api.load_policy(tmp_path, device=d).q_values(stacks) for d in ("cpu", "cuda")}
    np.testing.assert_allclose(on["cpu"], on["cuda"], atol=1e-2)


@pytest.mark.parametrize("agent", ["fast", "refit", "rainbow"])
def test_the_oracle_holds(tmp_path, agent):
    assert distance_from_fixed_point(tmp_path, agent, CUDA) < TOLERANCE


def test_a_step_that_cannot_be_captured_falls_back(caplog):
    def step(x):
        return x * x.sum().item()

    ones = torch.ones(3, device="cuda")
    assert captured_if_faithful("update", step, [(ones,)], (), record_graph) is step
    assert "Running the plain update" in caplog.text
    assert step(ones).tolist() == [3, 3, 3]
