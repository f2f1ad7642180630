"""Training, continuing, export and the report, from data alone."""

import gymnasium
import minari
import numpy as np
import onnxruntime
import pytest
from minari.data_collector import EpisodeBuffer

from dqn import api
from dqn.errors import UserError
from dqn.training.experiment import plan_experiment
from tests.support.data import CORRIDOR_Q, GAMMA, as_vectors, corridor, save, shuffled, vectors
from tests.support.runs import assert_same_run, tiny, train

SHORT = {"steps": 256, "agent.warmup_steps": 0, "log.every_steps": 128}


def test_data_alone_gives_its_q_star_and_a_policy_file(tmp_path):
    data = save(tmp_path / "a.npz", shuffled(as_vectors(corridor())))
    keys = {"agent": "adam", "agent.gamma": GAMMA, "agent.target_every_steps": 128}
    run = train(tmp_path / "run", SHORT | keys | {"agent.offline": data, "steps": 4000})
    assert run.summary["env"] == "data-4-floats-2-actions"
    session = onnxruntime.InferenceSession(api.export(run.path))
    q, _ = session.run(None, {"observations": vectors([0, 1, 2])[:, None]})
    assert q == pytest.approx(CORRIDOR_Q, abs=0.02)
    [line] = run.plot().axes[0].lines
    assert line.get_ydata()[-1] == pytest.approx(CORRIDOR_Q.max(axis=1).mean(), abs=0.1)


def test_state_numbers_are_states(tmp_path):
    keys = {"agent.offline": save(tmp_path / "a.npz", corridor()), "agent.gamma": GAMMA}
    policy = api.load_policy(train(tmp_path / "run", SHORT | keys | {"steps": 4000}).path)
    assert policy.q_values([[0], [1], [2]]) == pytest.approx(CORRIDOR_Q, abs=0.05)
    assert policy.act(0) == 1
    with pytest.raises(UserError, match=r"^This run learnt from data alone"):
        api.evaluate(policy)


@pytest.mark.parametrize(
    ("seen", "env"),
    [
        (np.arange(6.0)[:, None], "data-6-states-2-actions"),
        (np.arange(6) / 2, "data-1-floats-2-actions"),
        (np.ones((6, 3, 1), np.int32), "data-3-floats-2-actions"),
        (np.full((6, 40, 50), 255.0), "data-40x50-bytes-2-actions"),
    ],
)
def test_the_data_says_what_it_is(tmp_path, seen, env):
    data = save(tmp_path / "a.npz", corridor(1) | {"observations": seen, "next_observations": seen})
    assert plan_experiment({"agent.offline": data}, tmp_path).settings.env == env


def test_a_run_continues_and_forks_without_its_data(tmp_path):
    keys = SHORT | {"agent.offline": save(tmp_path / "a.npz", as_vectors(corridor()))}
    train(tmp_path / "whole", keys)
    train(tmp_path / "halves", keys | {"steps": 128})
    (tmp_path / "a.npz").unlink()
    train(tmp_path / "fork", {"fork_from": tmp_path / "halves", "steps": 256})
    train(tmp_path / "halves", {"steps": 256})
    assert_same_run(tmp_path / "whole", tmp_path / "halves")
    assert_same_run(tmp_path / "whole", tmp_path / "fork")
    with pytest.raises(UserError, match="cannot be played"):
        train(tmp_path / "halves", {"steps": 512, "eval.every_steps": 100})


def test_a_run_brings_its_own_environment(tmp_path):
    train(tmp_path / "source", tiny("farm", steps=64))
    assert plan_experiment({"agent.offline": str(tmp_path / "source")}).settings.env == "farm"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_minari_data_set_needs_no_environment(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))
    spaces = gymnasium.spaces
    ends = {"terminations": [True], "truncations": [False]}
    episodes = [
        EpisodeBuffer(observations={"side": [side] * 2}, actions=[a], rewards=[side - a], **ends)
        for side, a in np.ndindex(2, 2)
    ]
    minari.create_dataset_from_buffers(
        "sides-v0",
        episodes,
        observation_space=spaces.Dict(side=spaces.Discrete(2)),
        action_space=spaces.Discrete(2),
    )
    keys = {"agent.offline": "sides-v0", "agent": "adam", "steps": 2000}
    policy = api.load_policy(train(tmp_path / "run", SHORT | keys).path)
    assert policy.q_values(np.eye(2)[:, None]) == pytest.approx(
        np.array([[0, -1], [1, 0]]), abs=0.02
    )
