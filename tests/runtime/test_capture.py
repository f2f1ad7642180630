"""What a CUDA graph needs, checked with no GPU."""

from contextlib import contextmanager

import pytest
import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from dqn.agent.executor import Executor
from dqn.execution.graphs import capture_graphs, trial_batch
from dqn.runtime.capture import captured_if_faithful, record_graph
from dqn.training import build
from dqn.training.build_method import build_method
from tests.support.runs import DEEP, ROOT, advance, built, own, tiny

META = torch.device("meta")


@torch.library.register_fake("aten::_fused_adam_.tensor_lr")
def _fused_adam_has_no_fake_of_its_own(*lists, lr, **options):
    assert {tensor.device for tensors in (*lists, [lr]) for tensor in tensors} == {META}


def run_on_fake_device(overrides, monkeypatch, meddle=lambda errors: None):
    """Fake tensors have no values, so a host sync, a dynamic shape or a CPU tensor raises."""
    kept = []
    monkeypatch.setattr(build, "build_method", lambda *a: kept.extend(a) or build_method(*a))
    with built(overrides | {"inline": True}) as agent:
        real_batch = trial_batch(agent, 16, 1)
    settings, _, _, make_fresh, reader, cadence = kept[:6]
    learner = build_method(
        settings, *make_fresh(0), make_fresh, reader._replace(device=META), cadence, Executor()
    ).learner
    addresses = [id(t.untyped_storage()) for t in learner.tensors().values()]
    with FakeTensorMode(allow_non_fake_inputs=True):
        batch = [torch.empty(t.shape, dtype=t.dtype, device=META) for t in real_batch]
        errors = learner.update(torch.empty((), device=META), *batch)
        values = learner.online.values(batch[0])
        meddle(errors)
    assert (errors.shape, errors.device, values.device) == ((16,), META, META)
    assert addresses == [id(t.untyped_storage()) for t in learner.tensors().values()]


@pytest.mark.parametrize(
    "env", [own("Endless"), "CartPole-v1", "grid2x3"], ids=["pixels", "vector", "finite"]
)
@pytest.mark.parametrize("agent", DEEP)
def test_no_host_sync_dynamic_shape_or_stray_cpu_tensor(monkeypatch, agent, env):
    run_on_fake_device(tiny(env, agent), monkeypatch)


def test_the_same_for_parts_that_no_recipe_uses(monkeypatch):
    parts = {"agent.head": "quantile", "agent.target_rate": 0.1, "agent.target": "advantage"}
    run_on_fake_device(tiny("CartPole-v1", "adam", **parts), monkeypatch)


@pytest.mark.parametrize("example", ["mellowmax", "rnd", "spr"])
def test_the_same_for_the_examples_whose_tensors_are_put_back_too(monkeypatch, caplog, example):
    monkeypatch.chdir(ROOT)
    overrides = tiny(own("Endless"), f"examples/{example}.yaml")
    with built(overrides) as agent:
        before = [tensor.clone() for tensor in agent.learner.parts.state_dict().values()]
        assert set(capture_graphs(agent, faithful).values()) == {"graph"}
    assert all(map(torch.equal, before, agent.learner.parts.state_dict().values()))
    run_on_fake_device(overrides, monkeypatch)


@pytest.mark.parametrize(
    "meddle",
    [lambda e: e.sum().item(), lambda e: e[e > 0], lambda e: e + torch.ones(16)],
    ids=["sync", "dynamic shape", "stray tensor"],
)
def test_that_check_can_fail(monkeypatch, meddle):
    with pytest.raises(RuntimeError):
        run_on_fake_device(tiny("CartPole-v1", "adam"), monkeypatch, meddle)


def faithful(step, example):
    step(*example)  # as a real warm-up does
    return lambda *given: step(*given)


def deaf(step, example):
    return lambda *given: step(*example)


def broken(step, example):
    step(*example)
    raise RuntimeError("operation not permitted when stream is capturing")


@pytest.mark.parametrize(
    ("record", "said"), [(faithful, ""), (deaf, "differ"), (broken, "not permitted")]
)
def test_a_graph_is_used_only_if_it_agrees_and_the_state_is_put_back(record, said, caplog):
    total = torch.zeros(2)

    def step(x):
        total.add_(x)
        return torch.ones(1)

    examples = [(torch.ones(2),), (torch.full((2,), 3.0),)]
    chosen, verdict = captured_if_faithful("update", step, examples, [total], record)
    assert (chosen is step) == bool(said) == ("Running the plain update" in caplog.text)
    assert verdict.startswith("refused: ") if said else verdict == "graph"
    assert said in caplog.text
    assert said in verdict
    assert not total.any()


def test_a_broken_recording_gives_its_first_cause_and_frees_the_allocator(monkeypatch):
    recording = set()

    @contextmanager
    def graph(_, pool, stream):
        recording.add(pool)
        try:
            yield
        finally:
            raise RuntimeError(
                "CUDA error: operation failed due to a previous error during capture"
            )

    def step(x):
        if recording:
            raise RuntimeError("not permitted when capturing\nSearch for")
        return x

    for name in ("CUDAGraph", "graph_pool_handle", "current_stream"):
        monkeypatch.setattr(torch.cuda, name, object)
    monkeypatch.setattr(torch.cuda, "graph", graph)
    monkeypatch.setattr(torch._C, "_cuda_endAllocateToPool", lambda _, pool: recording.remove(pool))
    found = captured_if_faithful("update", step, [(torch.ones(1),)], (), record_graph)
    assert found == (step, "refused: not permitted when capturing")
    assert not recording


def test_each_graph_has_its_own_verdict():
    recorders = iter([faithful, broken])
    with built(tiny("CartPole-v1")) as agent:
        assert capture_graphs(agent, lambda *given: next(recorders)(*given)) == {
            "update": "graph",
            "actor": "refused: operation not permitted when stream is capturing",
        }


@pytest.mark.parametrize("agent_name", ["fast", "refit", "btr"])
def test_the_start_up_check_changes_nothing_that_is_learnt(caplog, agent_name):
    weights = []
    for checked in (False, True):
        with built(tiny(own("Endless"), agent_name)) as agent:
            if checked:
                capture_graphs(agent, faithful)
            advance(agent, 200)
            weights.append(agent.weights()["output.weight"])
    assert not caplog.text
    assert (weights[0] == weights[1]).all()


def test_only_the_runtime_speaks_to_cuda():
    users = {p.parent.name for p in (ROOT / "dqn").rglob("*.py") if "torch.cuda" in p.read_text()}
    assert users == {"runtime"}
