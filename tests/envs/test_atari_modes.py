"""Other modes and action sets of an Atari game, wrappers on it, and its Gymnasium form."""

import ale_py
import numpy as np
import pytest

from dqn import api
from dqn.analysis.report.runs import read_run
from dqn.envs.atari import AtariEnvs
from dqn.envs.atari_modes import AtariMode
from dqn.errors import UserError
from dqn.evaluation.play import Game
from dqn.evaluation.screens import Camera
from dqn.training.experiment import plan_experiment
from tests.support.runs import assert_same_run, brought, lines, tiny, train

RULES = {"sticky": 0.25, "noop_starts": 0, "limit_frames": 108_000}
SHORT = {"protocol.limit_frames": 200, "protocol.eval_limit_frames": 200}


def step(envs, action):
    envs.send(np.array([action]))
    return envs.receive()


def test_the_standard_mode_plays_as_the_vector_environment_does():
    ours, theirs = AtariMode("breakout", mode=0, **RULES), AtariEnvs("breakout", 1, **RULES)
    assert np.abs(ours.reset({0: 5}).astype(int) - theirs.reset({0: 5})).max() <= 1
    games = 0
    for action in np.random.default_rng(0).integers(4, size=400):
        one, other = step(ours, action), step(theirs, action)
        assert np.abs(one.frames.astype(int) - other.frames).max() <= 1  # ties, in rounding
        assert np.array_equal(one[1:5], other[1:5])
        assert one.infos == other.infos
        games += one.ended[0]
    assert games


@pytest.mark.parametrize(("key", "value"), [("mode", 12), ("difficulty", 1)])
def test_a_changed_game_is_the_emulators_own(key, value):
    keys = {"env": "Breakout", "protocol.sticky": 0, f"env_args.{key}": value}
    experiment = plan_experiment(keys)
    ours = experiment.task.make(1, experiment.settings.protocol, colour=True)
    ours.reset({0: 0})
    for _ in range(40):
        frame = step(ours, 1).frames[0]

    def bare(change):
        ale = ale_py.ALEInterface()
        ale.setFloat("repeat_action_probability", 0)
        ale.loadROM(str(ale_py.roms.get_rom_path("breakout")))
        if change:
            getattr(ale, f"set{key.title()}")(value)
        ale.reset_game()
        screens = [(ale.act(ale_py.Action.FIRE), ale.getScreenRGB())[1] for _ in range(160)]
        return np.maximum(*screens[-2:])

    assert np.array_equal(frame, bare(change=True))
    assert not np.array_equal(frame, bare(change=False))


def test_a_changed_game_resumes_and_is_not_scored_against_the_human(tmp_path):
    keys = tiny("Pong", **SHORT, **{"env_args.difficulty": 2, "env_args.full_action_space": True})
    train(tmp_path / "whole", keys | {"steps": 192})
    train(tmp_path / "parts", keys | {"steps": 128})
    train(tmp_path / "parts", {"steps": 192})
    assert lines(tmp_path / "whole", "episode") == lines(tmp_path / "parts", "episode")
    assert_same_run(tmp_path / "whole", tmp_path / "parts")
    assert not any("human_normalized" in line for line in lines(tmp_path / "whole"))
    policy = api.load_policy(tmp_path / "whole")
    assert len(policy.action_names) == 18
    assert api.evaluate(policy, episodes=1)["human_normalized"] is None
    assert read_run(tmp_path / "whole").env == "Pong difficulty=2"


def test_the_full_action_set_is_still_the_standard_game():
    experiment = plan_experiment({"env": "Pong", "env_args.full_action_space": True})
    assert (len(experiment.task.spec.action_names), experiment.settings.game) == (18, "Pong")


@pytest.mark.parametrize(
    ("keys", "fault"),
    [
        ({"env_args.mode": 7}, r"env_args.mode=7: this game has only \[0, 1\]"),
        ({"env_args.mode": "hard"}, "env_args.mode=hard"),
        ({"env_args.frameskip": 1}, "env_args.frameskip.*env=ale_py:ALE/Pong-v5"),
        ({"observation": "vector"}, "observation would change nothing"),
        ({"wrappers": "gymnasium.wrappers:FlattenObservation"}, "must leave a picture"),
    ],
)
def test_what_an_atari_game_cannot_take_is_refused(keys, fault):
    with pytest.raises(UserError, match=fault):
        plan_experiment({"env": "Pong"} | keys)


def test_wrappers_change_what_is_learnt_from_and_keep_the_protocol():
    plain, wrapped = (
        plan_experiment({"env": "Breakout", "wrappers": wrappers})
        for wrappers in ([], [brought("Times")])
    )
    theirs, ours = (each.task.make(1, each.settings.protocol) for each in (plain, wrapped))
    assert np.array_equal(ours.reset({0: 3}), theirs.reset({0: 3}))
    game, seen = Game(3), np.zeros(3)
    for action in np.random.default_rng(0).integers(4, size=300):
        one, other = step(ours, action), step(theirs, action)
        assert np.array_equal(one.frames, other.frames)
        assert (one.rewards, one.points) == (2 * other.rewards, other.rewards)
        assert (one.lost_life, one.ended) == (other.lost_life, other.ended)
        seen += np.ravel([one.points, one.lost_life, one.ended])
        game.actions.append(action)
    assert seen.all()
    del game.actions[20:]
    films = (list(Camera(e.task, e.settings).screens(game)) for e in (plain, wrapped))
    assert np.array_equal(*films)
