"""A tiny stored run of each format version must open, whole, and continue.

Never remake these folders: a new version adds its own, and a migration for the older ones.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml

from dqn import api
from dqn.errors import UserError
from dqn.runs.folder import FORMAT_VERSION
from dqn.training import start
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


@pytest.mark.parametrize("folder", ["fast", "fast+target=double"])
def test_the_command_of_version_1_finds_its_run_under_todays_defaults(tmp_path, folder):
    old = shutil.copytree(HERE / "v1/atari", tmp_path / "Breakout" / folder / "seed0")
    settings = yaml.safe_load((old / "config.yaml").read_text())
    typed = {"agent.target": "double"} if "double" in folder else {}
    settings["agent"]["target"]["kind"] = typed.get("agent.target", "advantage")
    (old / "config.yaml").write_text(yaml.safe_dump(settings))

    experiment = plan_experiment({"env": "Breakout"} | typed, root=tmp_path)
    assert experiment.folder.path == old
    assert experiment.moved_defaults["agent.envs"] == settings["agent"]["envs"]
    target = experiment.settings.agent.target
    assert (target.kind, target.double) == (("greedy", True) if typed else ("advantage", False))
    other = plan_experiment({"env": "Breakout", "agent.gamma": 0.5}, root=tmp_path)
    assert not other.folder.is_run


def test_a_newer_version_is_refused(run):
    (run / "summary.json").write_text(json.dumps(summary(run) | {"format_version": 999}))
    with pytest.raises(UserError, match="format version 999"):
        api.load_policy(run)
