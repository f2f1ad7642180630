import shutil

import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from dqn import api
from dqn.analysis.report.runs import read_run
from dqn.errors import UserError
from dqn.runs import checkpoint
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.training.experiment import plan_experiment
from tests.support.runs import ROOT, assert_same_run, lines, own, snapshot, summary, tiny, train

ADAM = tiny("CartPole-v1", "adam", steps=160, **{"agent.exploration.epsilon.decay_steps": 50})


@pytest.fixture
def source(tmp_path):
    return train(tmp_path / "source", ADAM).path


def fork(source, run_dir, keys=None):
    return train(run_dir, {"fork_from": source, "steps": 320} | (keys or {})).path


@pytest.mark.parametrize(
    "overrides",
    [
        tiny("CartPole-v1"),
        tiny("farm", "refit"),
        {"env": f"{ROOT}/examples/farm.yaml", "agent": "tabular", "agent.collect_steps": 32},
    ],
    ids=["fast", "refit", "tabular"],
)
def test_an_unchanged_fork_is_its_source_continued(tmp_path, overrides):
    periods = {"eval.every_steps": 128, "eval.episodes": 1, "checkpoint.keep_every_steps": 96}
    source = train(tmp_path / "source", overrides | periods | {"steps": 160}).path
    (source / ".lock").unlink()
    before = snapshot(source)
    run = api.train(fork_from=source, run_dir=tmp_path / "fork", steps=320, device="cpu").path
    assert snapshot(source) == before

    api.train(run_dir=source, steps=320, device="cpu")
    assert_same_run(source, run)
    assert RunFolder(run).snapshots == RunFolder(source).snapshots == [96, 192, 288]
    curve = EventAccumulator(str(run)).Reload().Scalars("train/updates")
    assert [point.step for point in curve] == [line["step"] for line in lines(run, "train")]
    origin = RunFolder(run).read_settings().origin.fork_from
    assert (origin.path, origin.step) == (str(source), 160)
    assert not read_run(run).log.gaps["steps"]
    assert read_run(run).settings != read_run(source).settings


@pytest.mark.parametrize(
    "keys",
    [
        {"seed": 1},
        {"agent.gamma": 0.5},
        {"agent.sampler": "prioritized"},
        {"agent.optimizer": "rmsprop"},
        {"agent.target_every_steps": 0},
        {"agent.target_rate": 0.5},
        {"agent.overlap": False},
    ],
    ids=str,
)
def test_a_changed_fork_learns_otherwise_and_resumes_exactly(tmp_path, source, keys, caplog):
    straight = fork(source, tmp_path / "straight", keys)
    fork(source, tmp_path / "run", keys | {"steps": 224})
    assert_same_run(straight, fork(source, tmp_path / "run", keys))
    assert lines(straight) != lines(fork(source, tmp_path / "plain"))
    assert not caplog.text


def test_a_new_period_does_not_fall_due_at_the_fork(tmp_path, source):
    resets = {"agent.reset": "full", "agent.reset.every_steps": 80, "steps": 192}
    plain = fork(source, tmp_path / "plain", {"steps": 192})
    assert_same_run(plain, fork(source, tmp_path / "resets", resets))


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"agent.envs": 4}, "cannot change agent.envs"),
        ({"agent.replay_capacity": 999}, "cannot change agent.replay_capacity"),
        ({"agent.network.hidden": [8]}, "cannot change agent.network.hidden"),
        ({"agent.steps_per_update": 2}, "steps_per_update .* counted from step 0"),
        ({"agent": "fast"}, "cannot change agent from adam"),
        ({"env": "Acrobot"}, "cannot change env"),
        ({"agent.alpha": 0.5}, "agent.alpha would change nothing"),
        ({"agent.exploration.epsilon.start": 0.5}, "epsilon.start would change nothing"),
        ({"agent.gamma": 0.5, "steps": 160}, "Raise steps"),
    ],
)
def test_what_a_fork_cannot_follow_is_refused_by_name(source, keys, cause):
    with pytest.raises(UserError, match=cause):
        plan_experiment({"fork_from": str(source), "steps": 320} | keys)


def test_a_folder_within_the_source_or_of_another_run_is_refused(tmp_path, source):
    with pytest.raises(UserError, match="lies within"):
        fork(source, source)
    run = fork(source, tmp_path / "run", {"agent.gamma": 0.5})
    with pytest.raises(UserError, match=r"holds a run with agent\.gamma=0\.5"):
        fork(source, run)
    with pytest.raises(UserError, match="holds a run with fork_from"):
        train(run, ADAM | {"agent.gamma": 0.5})


def test_a_sweep_of_forks_continues_without_its_source(tmp_path, command):
    source = train(tmp_path / "source", {"env": "farm", "agent": "tabular", "steps": 500}).path
    command("train", "-m", "fork_from=source", "agent.alpha=0.1,0.2", "steps=1000").succeeds()
    shutil.rmtree(source)
    runs = sorted((tmp_path / "runs/farm").glob("tabular+alpha=*+fork-*/seed0"))
    assert [summary(run)["steps"] for run in runs] == [1000, 1000]
    again = plan_experiment({"fork_from": str(source), "agent.alpha": 0.2}, tmp_path / "runs")
    assert again.folder.path == runs[1]


def test_code_that_the_source_names_needs_trust(tmp_path):
    source = train(tmp_path / "source", tiny(own("Constant"), steps=32)).path
    with pytest.raises(UserError, match="trust=true"):
        fork(source, tmp_path / "run")
    assert summary(fork(source, tmp_path / "run", {"trust": True, "steps": 64}))["steps"] == 64


@pytest.mark.parametrize("name", ["atari", "refit", "tabular"])
def test_a_run_of_version_1_can_be_forked(tmp_path, name):
    source = shutil.copytree(ROOT / "tests/formats/v1" / name, tmp_path / "source")
    keys = {"steps": summary(source)["steps"] + 64}
    run = fork(source, tmp_path / "fork", keys)
    assert_same_run(train(source, keys).path, run)


def test_a_fork_that_fails_while_copying_begins_again(tmp_path, source, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoints, "save", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            fork(source, tmp_path / "run")
    assert_same_run(fork(source, tmp_path / "straight"), fork(source, tmp_path / "run"))


def test_a_source_that_saves_while_it_is_read_is_read_again(tmp_path, source, monkeypatch):
    live, read = shutil.copytree(source, tmp_path / "live"), checkpoint._read

    def overtaken(path):
        monkeypatch.setattr(checkpoint, "_read", read)
        train(live, {"steps": 224})
        return read(path)

    monkeypatch.setattr(checkpoint, "_read", overtaken)
    run = fork(live, tmp_path / "run")
    assert RunFolder(run).read_settings().origin.fork_from.step == 224
    assert_same_run(train(live, {"steps": 320}).path, run)
