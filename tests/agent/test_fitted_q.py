"""The turn of play and learning, through the production builder."""

import gc
from fractions import Fraction

import numpy as np
import psutil
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from dqn.agent.schedules import Period
from dqn.envs.interface import Step
from dqn.errors import UserError
from tests.support.runs import advance, built, lines, own, same_weights, summary, tiny, train


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: calls.append(given) or original(*given))
    return calls


@pytest.mark.parametrize("envs", [1, 3])
def test_l5_ratios_hold_for_any_number_of_environments(monkeypatch, envs):
    periods = {"agent.target_every_steps": 7, "agent.steps_per_update": 4, "agent.warmup_steps": 0}
    overrides = tiny("farm", "adam") | periods | {"agent.envs": envs, "agent.collect_steps": 1}
    with built(overrides) as agent:
        refreshes = count_calls(monkeypatch, agent.learner.target, "copy_from")
        advance(agent, 840)
    assert agent.updates == pytest.approx(840 / 4, abs=1)
    assert len(refreshes) == pytest.approx(840 / 7, abs=2)


@given(st.fractions(Fraction(1, 5), 50, max_denominator=9), st.integers(0, 500))
def test_each_update_lies_in_its_own_span(length, update):
    assert update in Period(length).around(update)


def test_no_update_comes_before_the_warm_up_ends():
    with built(tiny("farm", "adam", **{"agent.warmup_steps": 100})) as agent:
        while not agent.updates:
            stored = agent.steps
            agent.advance(lambda: None)
    assert stored == 128


def test_l7_the_score_is_the_raw_whole_game_and_the_learner_sees_lives():
    overrides = tiny("Breakout", protocol="nature", **{"agent.envs": 1, "agent.collect_steps": 3})
    with built(overrides) as agent:
        frame, no, yes = np.zeros((1, 84, 84), np.uint8), np.array([False]), np.array([True])
        script = iter([(5, no, yes), (10, no, yes), (30, yes, no)])

        def scripted(_):
            reward, over, lost_life = next(script)
            return Step(frame, np.array([reward]), over, no, lost_life, frame)

        agent.actor.envs.step = scripted
        episodes = advance(agent, 3)
    assert [(episode.score, episode.length) for episode in episodes] == [(45, 3)]
    returns = agent.ring.returns(np.arange(3), 5, 0.99)
    assert (returns.rewards.tolist(), returns.discounts.tolist()) == ([1, 1, 1], [0, 0, 0])


def test_l8_an_endless_game_learns_in_flat_memory():
    with built(
        tiny(own("Endless"), **{"agent.replay_capacity": 500, "agent.steps_per_update": 32})
    ) as agent:
        advance(agent, 2000)
        gc.collect()
        before = psutil.Process().memory_info().rss
        assert not advance(agent, 8000)
        grown = psutil.Process().memory_info().rss - before
    assert agent.updates > 200
    assert grown < 4e6  # keeping those frames would take 7.8 MB


def test_l9_the_seed_alone_decides_the_weights(tmp_path):
    runs = {
        "threaded": {"seed": 3, "threads": 2},
        "inline": {"seed": 3, "threads": 2, "inline": True},
        "one_core": {"seed": 3, "threads": 1},
        "other": {"seed": 4},
    }
    for name, more in runs.items():
        train(tmp_path / name, tiny("Breakout", steps=600, **more))
    assert same_weights(tmp_path / "threaded", tmp_path / "inline")
    assert same_weights(tmp_path / "threaded", tmp_path / "one_core")
    assert lines(tmp_path / "threaded") == lines(tmp_path / "inline")
    assert not same_weights(tmp_path / "threaded", tmp_path / "other")


def test_refit_collects_labels_reinitializes_and_regresses_in_that_order(monkeypatch):
    with built(tiny("CartPole-v1", "refit", **{"agent.fits_per_round": 1})) as agent:
        advance(agent, 64)
        learner, fitted = agent.learner, agent.weights()
        fitted = {name: array.copy() for name, array in fitted.items()}
        agent.advance(lambda: None)
        assert (agent.steps, agent.updates) == (96, 4)  # collected, and not yet learnt

        monkeypatch.setattr(agent.learner, "run_update", lambda rate, *batch: torch.zeros(16))
        relabels = count_calls(monkeypatch, agent.method.labels, "relabel")
        agent.advance(lambda: None)
    assert len(relabels) == 1
    assert (agent.method.labels.labels[:96] != 0).all()
    for name, _ in learner.online.named_parameters():
        assert (learner.target.state_dict()[name].numpy() == fitted[name]).all()
        assert (learner.online.state_dict()[name].numpy() != fitted[name]).any()
    assert not any(tensor.any() for tensor in learner.optimizer.state)


def test_a_half_finished_fit_is_never_what_is_published():
    more = {"agent.fits_per_round": 1, "agent.steps_per_update": 0.25}
    with built(tiny("CartPole-v1", "refit", **more)) as agent:
        advance(agent, 64)
        fitted = agent.weights()["output.weight"].copy()
        agent.advance(lambda: None)
        agent.advance(lambda: None)
        assert not agent.between_rounds
        assert (agent.weights()["output.weight"] == fitted).all()
        advance(agent, 96)
        assert (agent.weights()["output.weight"] != fitted).any()


def test_soft_targets_and_partial_resets(monkeypatch):
    more = {"agent.target_rate": 0.25, "agent.reset": "partial", "agent.reset.every_steps": 64}
    with built(tiny("farm", "adam", **more, **{"agent.collect_steps": 8})) as agent:
        learner = agent.learner
        advance(agent, 96)
        frozen = learner.target.output.weight.clone()
        agent.advance(lambda: None)
        expected = 0.75 * frozen + 0.25 * learner.online.output.weight
        torch.testing.assert_close(learner.target.output.weight, expected)

        resets = count_calls(monkeypatch, learner, "reinitialize")
        monkeypatch.setattr(agent.learner, "run_update", lambda rate, *batch: torch.zeros(16))
        torso = learner.online.torso.weight.clone()
        advance(agent, 160)
    [(fresh, *_)] = resets
    torch.testing.assert_close(learner.online.torso.weight, (torso + fresh.torso.weight) / 2)
    torch.testing.assert_close(learner.online.output.weight, fresh.output.weight)


@pytest.mark.parametrize("play_frozen", [True, False])
def test_the_network_that_plays_is_the_one_that_is_published(play_frozen):
    more = {"agent.target_rate": 0.01, "agent.play_frozen": play_frozen}
    with built(tiny("CartPole-v1", **more)) as agent:
        advance(agent, 160)
        learner, published = agent.learner, agent.weights()["output.weight"].copy()
        copies = [
            (n.output.weight.detach().numpy() == published).all()
            for n in (learner.target, learner.online)
        ]
        agent.advance(lambda: None)
    assert copies == [play_frozen, not play_frozen]
    assert (agent.actor.network.output.weight.detach().numpy() == published).all()


def test_giving_a_target_period_replaces_a_recipes_moving_target(monkeypatch):
    with built(tiny(own("Endless"), "fast", **{"agent.target_every_steps": 64})) as agent:
        learner = agent.learner
        refreshes = count_calls(monkeypatch, learner.target, "copy_from")
        moves = count_calls(monkeypatch, learner.target, "move_towards")
        advance(agent, 288)
    assert (len(refreshes), len(moves)) == (3, 0)
    assert agent.method.playing_network is learner.online


def test_a_loss_that_is_not_finite_stops_the_run_and_is_never_saved(tmp_path):
    diverging = {"checkpoint.every_minutes": 1e-9, "agent.optimizer.rate": 1e30}
    with pytest.raises(UserError, match="loss is not finite"):
        train(tmp_path, tiny("CartPole-v1", "adam", steps=500, **diverging))
    assert summary(tmp_path)["updates"] == 0


def test_a_reward_that_is_not_finite_is_named(tmp_path):
    with pytest.raises(UserError, match="reward that is not finite"):
        train(tmp_path, tiny(own("NanReward"), steps=500))
