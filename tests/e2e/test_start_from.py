import shutil

import numpy as np
import pytest
from safetensors.numpy import load_file

from dqn import api
from dqn.analysis.report.runs import read_run
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints
from dqn.training.experiment import plan_experiment
from tests.support.runs import assert_same_run, tiny, train

GAMES = """
import gymnasium
from tests.support.envs import Constant, Endless

class Rich(Constant):
    reward = 50.0

class Richer(Constant):
    reward = 400.0

class Wide(Endless):
    action_space = gymnasium.spaces.Discrete(5)
"""
UNTRAINED = {"steps": 32, "agent.warmup_steps": 1000, "seed": 1}
CARTPOLE = tiny("CartPole-v1", steps=128)


@pytest.fixture
def games(tmp_path):
    (tmp_path / "games.py").write_text(GAMES)
    return tmp_path / "games.py"


@pytest.fixture
def source(tmp_path):
    return train(tmp_path / "source", CARTPOLE).path


@pytest.mark.parametrize(
    ("env", "more"), [("Rich", {}), ("Richer", {}), ("Rich", {"agent.scale_rewards": False})]
)
def test_both_networks_keep_their_values_in_any_reward_unit(tmp_path, games, env, more):
    source = train(tmp_path / "source", tiny(f"{games}:Rich", "adam", steps=128)).path
    overrides = tiny(f"{games}:{env}", "adam", start_from=str(source), **UNTRAINED, **more)
    run = train(tmp_path / "run", overrides).path
    theirs, ours = (api.load_policy(r, trust=True).q_values([[[1.0]]]) for r in (source, run))
    np.testing.assert_allclose(ours, theirs, rtol=1e-5)
    learner = Checkpoints(run, None).load()["agent"]["fitter"]["learner"]
    assert (learner["frozen/output/weight"] == learner["online/output/weight"]).all()


def test_other_actions_take_the_torso_alone_and_import_nothing(tmp_path, games):
    source = train(tmp_path / "source", tiny(f"{games}:Wide", steps=128)).path
    other = shutil.copy(games, tmp_path / "other.py")
    games.write_text("raise SystemExit")
    run = train(
        tmp_path / "run", tiny(f"{other}:Endless", start_from=str(source), **UNTRAINED)
    ).path
    theirs, ours = (load_file(r / "weights.safetensors") for r in (source, run))
    same = {name for name in ours if np.array_equal(ours[name], theirs[name])}
    assert same - {"reward_unit"} == {name for name in ours if name.startswith("torso.")}


def test_refit_takes_its_first_labels_from_the_weights(tmp_path):
    refit = tiny("farm", "refit", **{"agent.fits_per_round": 1})
    source = train(tmp_path / "source", refit | {"steps": 128}).path
    run = train(
        tmp_path / "run", refit | {"steps": 32, "agent.warmup_steps": 0, "start_from": source}
    )
    learner = Checkpoints(run.path, None).load()["agent"]["fitter"]["learner"]
    taken = load_file(source / "weights.safetensors")["output.weight"]
    assert run.summary["updates"]
    assert (learner["frozen/output/weight"] == taken).all()


def test_a_table_starts_from_a_table(tmp_path):
    source = train(tmp_path / "source", {"env": "farm", "agent": "model_based", "steps": 2000})
    keys = {"env": "farm", "agent": "tabular", "steps": 1, "agent.alpha": 1e-9}
    run = train(tmp_path / "run", keys | {"start_from": source.path})
    assert run.summary["Q"]["rich"] == pytest.approx(source.summary["Q"]["rich"], rel=1e-4)


@pytest.mark.parametrize(
    ("overrides", "cause"),
    [
        (CARTPOLE | {"agent.network.hidden": [8]}, r"agent.network.hidden=\[16\]"),
        (CARTPOLE | {"agent.head": "quantile"}, "agent.head.kind=scalar"),
        (CARTPOLE | {"env": "Acrobot-v1"}, r"env=CartPole-v1 has observations of shape \(4,\)"),
        ({"env": "farm", "agent": "tabular"}, "a table and a network"),
    ],
)
def test_a_mismatch_is_refused_by_name_when_planning(source, overrides, cause):
    with pytest.raises(UserError, match=cause):
        plan_experiment(overrides | {"start_from": str(source)})


def test_the_weights_are_part_of_the_experiment_but_needed_only_once(tmp_path, source):
    keys = CARTPOLE | {"start_from": str(source)}
    assert plan_experiment(keys).folder != plan_experiment(CARTPOLE).folder
    straight = train(tmp_path / "straight", keys | {"steps": 256}).path
    run = train(tmp_path / "run", keys).path
    with pytest.raises(UserError, match="holds a run with start_from"):
        train(run, CARTPOLE)

    train(source, {"steps": 192})
    with pytest.raises(UserError, match="have changed"):
        train(run, keys | {"steps": 256})
    assert read_run(train(tmp_path / "later", keys).path).settings != read_run(run).settings
    shutil.rmtree(source)
    train(run, keys | {"steps": 256})
    assert_same_run(straight, run)
