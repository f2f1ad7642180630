import json
import shutil

import pytest

from dqn import api
from dqn.errors import UserError
from dqn.training.loop import Loop
from tests.support.runs import snapshot, tiny, train

KEPT = tiny("CartPole-v1", **{"checkpoint.keep_every_steps": 100})


def kept(run):
    return {path.name: content for path, content in snapshot(run / "snapshots").items()}


@pytest.fixture
def straight(tmp_path):
    return train(tmp_path / "straight", KEPT | {"steps": 416}).path


@pytest.fixture
def crashed(tmp_path, monkeypatch):
    """Its checkpoint is of step 160, and it got to step 352."""
    run, report = train(tmp_path / "run", KEPT | {"steps": 160}).path, Loop._report
    with monkeypatch.context() as patch:
        patch.setattr(
            Loop, "_report", lambda s, stop: 1 / (352 - s._agent.steps) and report(s, stop)
        )
        with pytest.raises(ZeroDivisionError):
            train(run, {"steps": 416})
    assert len(kept(run)) == 3
    return run


def test_a_snapshot_is_the_network_of_its_step(tmp_path, straight, command):
    short = train(tmp_path / "short", KEPT | {"steps": 224}).path
    observations = [[[0.0, 0.1, 0.0, -0.1]]]
    early = api.load_policy(straight, checkpoint=224)
    assert (early.q_values(observations) == api.load_policy(short).q_values(observations)).all()
    keys = (f"run={straight}", "checkpoint=3.2e2", "episodes=1", "format=json")
    assert json.loads(command("evaluate", *keys).succeeds().out)["step"] == 320


def test_an_unknown_step_lists_those_there_are(straight):
    with pytest.raises(UserError, match="steps 128, 224, 320, 416"):
        api.load_policy(straight, checkpoint=100)


def test_a_crashed_and_extended_run_has_a_straight_runs_snapshots(straight, crashed):
    train(crashed, {"steps": 416})
    assert kept(crashed) == kept(straight)


def test_only_the_runs_own_snapshots_of_undone_steps_are_deleted(crashed):
    shutil.copy(crashed / "weights.safetensors", crashed / "snapshots/step-900.safetensors")
    train(crashed, {"steps": 192})
    assert set(kept(crashed)) == {"step-128.safetensors", "step-900.safetensors"}


def test_going_back_to_an_earlier_checkpoint_sets_later_snapshots_aside(tmp_path):
    run = train(tmp_path / "run", KEPT | {"steps": 128}).path
    max((run / "checkpoint").glob("state-*")).write_text("damaged")
    train(run, {"steps": 160})
    assert len(list(run.glob("results-at-step-128-*/step-128.safetensors"))) == 1
