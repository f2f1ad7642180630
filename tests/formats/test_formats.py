"""A tiny stored run of each format version must open, whole, and continue.

Never remake these folders: a new version adds its own, and a migration for the older ones.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from dqn import api
from dqn.errors import UserError
from dqn.runs.folder import FORMAT_VERSION, RunFolder
from dqn.training import start
from dqn.training.evaluator import Evaluator
from dqn.training.experiment import open_experiment, plan_experiment
from dqn.training.loop import Loop
from tests.support.runs import lines, summary, train

HERE = Path(__file__).parent
RUNS = sorted(path.parent for path in HERE.glob("v*/*/config.yaml"))


def test_every_version_has_a_run():
    assert {summary(run)["format_version"] for run in RUNS} == set(range(1, FORMAT_VERSION + 1))


@pytest.fixture(params=RUNS, ids=lambda run: f"{run.parent.name}-{run.name}")
def run(request, tmp_path):
    return shutil.copytree(request.param, tmp_path / "run")


def test_its_policy_gives_the_values_that_it_gave(run):
    kept = json.loads((run / "expected.json").read_text())
    policy = api.load_policy(run)
    observations = np.full((1, *policy.observation_shape), 1, policy.spec.frame_dtype)
    if summary(run)["format_version"] == 1:  # which showed the gaps between actions widened
        target, kept = policy.experiment.settings.agent.target, np.array(kept)
        if target.kind == "advantage":
            kept -= target.scale * (kept - kept.max()).clip(target.floor)
    np.testing.assert_allclose(policy.q_values(observations), kept, rtol=1e-4, atol=1e-5)


def test_its_checkpoint_restores_the_weights_and_continues(run, caplog, monkeypatch):
    stored, logged = summary(run), lines(run, "episode")
    weights, _ = open_experiment(run).folder.read_weights("last")

    def checked_loop(experiment, agent, *rest):
        assert (agent.steps, agent.updates) == (stored["steps"], stored["updates"])
        assert all((array == weights[name]).all() for name, array in agent.weights().items())
        return Loop(experiment, agent, *rest)

    monkeypatch.setattr(start, "Loop", checked_loop)
    assert train(run, {"steps": stored["steps"] + 64}).summary["updates"] > stored["updates"]
    assert lines(run, "episode")[: len(logged)] == logged
    assert not caplog.text


@pytest.mark.parametrize("name", ["fast+target=double+optimizer.rate=0.0001", "fast-0c96303a"])
def test_the_command_of_version_1_finds_its_run_and_no_other_does(tmp_path, name):
    """The stored settings are what that version made of the typed keys."""
    old = tmp_path / "CartPole-v1" / name / "seed0"
    old.mkdir(parents=True)
    shutil.copy(HERE / "commands/version1.yaml", old / "config.yaml")
    typed = {"env": "CartPole-v1", "agent.target": "double", "agent.optimizer.rate": 1e-4}

    experiment = plan_experiment(typed, root=tmp_path)
    agent = experiment.settings.agent
    assert experiment.folder.path == old
    assert (experiment.settings.steps, experiment.moved_defaults["agent.n_steps"]) == (60_000, 5)
    assert (agent.target.kind, agent.target.double) == ("greedy", True)
    assert (agent.optimizer.final_rate, agent.scale_rewards) == (5e-5, False)
    for key in ("agent.target", "agent.optimizer.rate"):
        fewer = {k: v for k, v in typed.items() if k != key}
        assert not plan_experiment(fewer, root=tmp_path).folder.is_run


@pytest.mark.parametrize(("truncated", "best_step"), [(0, 64), (1, 192)])
def test_the_best_of_version_1_stands_unless_its_games_were_cut(tmp_path, truncated, best_step):
    run = RunFolder(shutil.copytree(HERE / "v1/atari", tmp_path / "run"))
    run.write_weights("best", run.read_weights("last")[0], {"step": 64, "score": 999})
    line = {"kind": "eval", "step": 64, "seconds": 0, "score": 999, "truncated": truncated}
    (run.path / "metrics.jsonl").write_text(json.dumps(line) + "\n")
    keys = {"run_dir": str(run.path), "eval.every_steps": 64, "eval.thrifty": True}
    evaluator = Evaluator(plan_experiment(keys), cores=1, on_gpu=False)
    evaluator.restore({"evaluation_steps": 0, "evaluated": 64})
    evaluator._best.consider({"w": np.zeros(1)}, 192, 5)
    assert run.read_weights("best")[1]["step"] == best_step
    assert len(list(run.path.glob("results-at-*/best.safetensors"))) == truncated


def test_a_newer_version_is_refused(run):
    (run / "summary.json").write_text(json.dumps(summary(run) | {"format_version": 999}))
    with pytest.raises(UserError, match="format version 999"):
        api.load_policy(run)
