"""Evaluation during training: whole games, at a bounded cost, and the best of them."""

import shutil

import gymnasium
import numpy as np
import pytest

from dqn import api
from dqn.envs.tasks import AtariTask
from dqn.evaluation import play
from dqn.training.experiment import plan_experiment
from tests.support.envs import Constant
from tests.support.runs import lines, own, tiny, train

THRIFTY = {"eval.thrifty": True}


def test_long_evaluations_are_put_off_unless_the_period_was_asked_for(tmp_path):
    overrides = tiny(own("Colour"), steps=640, **{"eval.every_steps": 64, "eval.episodes": 2})
    train(tmp_path / "thrifty", overrides | THRIFTY)
    # Each plays 60 steps, which is an eighth of 480.
    assert [line["step"] for line in lines(tmp_path / "thrifty", "eval")] == [64, 480, 640]
    assert len(lines(train(tmp_path / "asked", overrides | {"steps": 320}).path, "eval")) == 5


def test_thrift_plays_fewer_games_and_cuts_none(tmp_path):
    train(tmp_path, tiny(own("Costly"), steps=128, **{"eval.every_steps": 64}) | THRIFTY)
    found = lines(tmp_path, "eval")
    # One game while their length is unknown; then as many as fit in 20,000 steps.
    assert [(len(line["scores"]), line["truncated"]) for line in found] == [(1, 0), (4, 0)]
    assert {score for line in found for score in line["scores"]} <= {-5_000, -10_000}


def test_a_short_run_scores_a_whole_game_of_skiing(tmp_path):
    train(tmp_path, tiny("Skiing", steps=64, **{"eval.every_steps": 64}) | THRIFTY)
    [line] = lines(tmp_path, "eval")
    assert line["truncated"] == 0
    assert line["human_normalized"] < 0.7  # the best that going straight down gives


def idle(env):
    experiment = plan_experiment({"env": env})
    arena = play.Arena(experiment.task, experiment.settings)
    [game] = arena.play(lambda stacks: np.array([[1, 0]]), 1, 0)
    return game.score, game.truncated


def test_a_game_longer_than_any_on_atari_is_whole():
    assert idle(own("Longer")) == (-30_000, False)


def test_only_a_game_with_no_limit_of_its_own_meets_ours(monkeypatch):
    monkeypatch.setattr(play, "LIMIT_STEPS", 50)
    monkeypatch.setattr(Constant, "limit", None)
    for name, limit in (("NoLimit-v0", None), ("OwnLimit-v0", 80)):
        spec = gymnasium.envs.registration.EnvSpec(name, Constant, max_episode_steps=limit)
        monkeypatch.setitem(gymnasium.registry, name, spec)
    assert (idle("NoLimit-v0"), idle("OwnLimit-v0")) == ((50, True), (80, True))


def test_the_log_says_which_training_games_met_the_limit(tmp_path):
    limited, ended = (
        lines(train(tmp_path / name, tiny(own(name), steps=64)).path, "episode")
        for name in ("Constant", "Drawn")
    )
    assert {line.get("truncated") for line in limited} == {True}
    assert {line.get("truncated") for line in ended} == {None}


def test_evaluations_keep_their_emulators(tmp_path, monkeypatch):
    made, make = [], AtariTask.make
    monkeypatch.setattr(AtariTask, "make", lambda *a, **k: made.append(a) or make(*a, **k))
    short = {"eval.every_steps": 32, "eval.episodes": 2, "protocol.eval_limit_frames": 40}
    train(tmp_path, tiny("Pong", steps=128, **short))
    assert len(lines(tmp_path, "eval")) == 4
    assert len(made) == 2 + 2 + 1  # training and its probe, the two games, and the clip


@pytest.fixture
def cartpole():
    return tiny("CartPole-v1", **{"eval.every_steps": 400, "eval.episodes": 2})


def best(run):
    return (run / "best.safetensors").read_bytes()


def test_an_extended_run_has_the_best_of_a_straight_one(tmp_path, cartpole, monkeypatch):
    """The short run's last evaluation is the best of all, and a straight run never makes it."""
    scores = iter([1, 0, 1, 9, 0])
    monkeypatch.setattr(
        "dqn.training.evaluator.summarize",
        lambda *_: {"mean": next(scores), "human_normalized": None, "truncated": 0, "scores": []},
    )
    train(tmp_path / "straight", cartpole | {"steps": 800})
    train(tmp_path / "extended", cartpole | {"steps": 500})
    assert api.load_policy(tmp_path / "extended", "best").step == 512
    train(tmp_path / "extended", cartpole | {"steps": 800})
    assert best(tmp_path / "extended") == best(tmp_path / "straight")


def test_a_damaged_best_file_is_put_right(tmp_path, cartpole):
    train(tmp_path / "whole", cartpole | {"steps": 416})
    shutil.copytree(tmp_path / "whole", tmp_path / "damaged")
    (tmp_path / "damaged/best.safetensors").write_bytes(b"oops")
    for name in ("whole", "damaged"):
        train(tmp_path / name, cartpole | {"steps": 800})
    assert best(tmp_path / "damaged") == best(tmp_path / "whole")
