import subprocess
import sys

import numpy as np
import pytest
import torch

from dqn import api
from dqn.runtime.capture import captured_if_faithful, record_graph
from dqn.training import build
from tests.oracle.cases import TOLERANCE, distance_from_fixed_point
from tests.support import recurrent
from tests.support.runs import (
    DEEP,
    ROOT,
    advance,
    assert_same_run,
    built,
    own,
    summary,
    tiny,
    train,
)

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
    monkeypatch.setattr(build, "capture_graphs", lambda _: {})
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


def test_a_failed_recording_leaves_the_stream_the_allocator_and_the_next_graph_sound():
    def syncs(x):
        return x * x.sum().item()

    ones, stream = torch.ones(3, device="cuda"), torch.cuda.current_stream()
    step, verdict = captured_if_faithful("update", syncs, [(ones,)], (), record_graph)
    assert step is syncs
    assert verdict.startswith("refused: ")
    assert torch.cuda.current_stream() == stream
    assert step(ones).tolist() == [3, 3, 3]

    block = torch.empty(1 << 28, dtype=torch.uint8, device="cuda")
    reserved = torch.cuda.memory_reserved()
    del block
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() < reserved

    step, verdict = captured_if_faithful("actor", torch.square, [(ones,)], (), record_graph)
    assert verdict == "graph"
    assert step(3 * ones).tolist() == [9, 9, 9]


@pytest.mark.parametrize("name", ["Gru", "Lstm"])
def test_a_recurrent_torso_learns_what_it_does_on_the_cpu(name):
    changes = []
    for device in ("cpu", "cuda"):
        with built(recurrent.overrides(name) | {"device": device}) as agent:
            before = agent.weights()["torso.recurrent.weight_hh_l0"].copy()
            advance(agent, 160)
            changes.append((agent.weights()["torso.recurrent.weight_hh_l0"] - before).ravel())
    assert np.corrcoef(changes)[0, 1] > 0.9


ON_THE_SECOND_GPU = """
import sys, torch
from dqn.analysis.scoring import evaluate
from tests.support.runs import api, tiny, train

train(sys.argv[1], tiny("Breakout", steps=400, device="cuda:1", gpu_share=0, threads=2))
evaluate(api.load_policy(sys.argv[1], device="cuda:1"), episodes=2, max_steps=20)
assert [torch._C._cuda_hasPrimaryContext(index) for index in (0, 1)] == [False, True]
"""


@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs")
def test_training_and_evaluation_on_the_second_gpu_leave_the_first_alone(tmp_path):
    subprocess.run([sys.executable, "-c", ON_THE_SECOND_GPU, tmp_path], cwd=ROOT, check=True)
