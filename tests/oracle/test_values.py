"""What users are shown is Q itself, through a Gymnasium environment and at any scale of rewards.

The runs are the defaults, cut short. `scripts/benchmark values` makes them at full length.
"""

import numpy as np
import pytest
import torch

from dqn import api
from dqn.agent.cuts import are_greedy
from dqn.settings.layers import recipe_layers
from tests.oracle import cases, tables
from tests.support.runs import advance, assert_same_run, built, in_effect, tiny, train

SHORT = {
    "fast": {"steps": 36_000, "agent.optimizer.decay_steps": 36_000},
    "refit": {
        "steps": 36_000,
        "agent.cut_after_steps": 8_000,
    },
}


def policy_of(folder, table, overrides):
    train(folder, in_effect({"env": f"tests.oracle.tables:{table.__name__}"} | overrides))
    return api.load_policy(folder, trust=True)


def relative_error(folder, table, recipe, more=None):
    overrides = {"agent": recipe, "agent.gamma": 0.9, "agent.exploration.epsilon.decay_steps": 5000}
    policy = policy_of(folder, table, overrides | SHORT[recipe] | (more or {}))
    return np.abs(table().learnt(policy) / table().q_star(0.9) - 1).max()


def test_the_reference_gives_the_lectures_values():
    assert tables.Farm().q_star(0.9)[:, 0] == pytest.approx([529.0698, 439.0698])


@pytest.mark.parametrize("recipe", ["fast", "refit"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_values_are_right_at_any_scale(tmp_path, monkeypatch, recipe, scale):
    monkeypatch.setattr(tables.Farm, "scale", scale)
    assert relative_error(tmp_path, tables.Farm, recipe) < 0.05


@pytest.mark.parametrize("recipe", ["fast", "refit"])
def test_and_with_a_large_reward_that_random_play_never_meets(tmp_path, recipe):
    assert relative_error(tmp_path, tables.Jackpot, recipe) < 0.05


def test_without_cuts_they_include_the_cost_of_exploring(tmp_path):
    assert relative_error(tmp_path, tables.Jackpot, "fast", {"agent.cut_after_steps": None}) > 0.2


def test_fast_as_it_plays_atari_on_noisy_rewards(tmp_path):
    """Muon on filters, a moving target that plays, and priorities at their real exponents."""
    shipped = {k: v for k, v in recipe_layers("fast", "atari").items() if k.startswith("agent.")}
    del shipped["agent.name"]
    brief = {
        "steps": 24_000,
        "agent.gamma": cases.GAMMA,
        "agent.exploration.kind": "uniform",
        "agent.frame_stack": 1,
        "agent.warmup_steps": 1_000,
        "agent.optimizer.decay_steps": 22_000,
    }
    policy = policy_of(tmp_path, tables.NoisyPictures, shipped | brief)
    agent = policy.experiment.settings.agent
    assert (agent.optimizer.kind, agent.sampler.kind) == ("muon", "prioritized")
    assert agent.target_rate
    assert agent.sampler.correction.after(24_000) < 0.41
    errors = tables.NoisyPictures().learnt(policy) - cases.fixed_point(agent)
    assert np.abs(errors).max() < cases.TOLERANCE


@pytest.mark.parametrize("recipe", ["adam", "iqn", "refit"])
def test_a_larger_reward_changes_the_unit_and_no_value(recipe):
    with built(tiny("CartPole-v1", recipe)) as agent:
        advance(agent, 160)
        learner = agent.learner
        before = [
            net.widening.undo(net.values(agent.held_out))
            for net in (learner.online, learner.target)
        ]
        agent.ring.largest_reward = 8.0
        agent._follow_rewards(keep_values=True)
    for network, values in zip((learner.online, learner.target), before, strict=True):
        torch.testing.assert_close(
            8 * network.widening.undo(network.values(agent.held_out)), values
        )
    assert agent.ring.returns(np.array([0]), 1, 0.9).rewards == 1 / 8


def test_a_run_whose_unit_grows_resumes_exactly(tmp_path):
    overrides = tiny("tests.oracle.tables:Growing")
    train(tmp_path / "straight", overrides | {"steps": 480})
    for steps in (160, 480):
        train(tmp_path / "continued", overrides | {"steps": steps})
    assert_same_run(tmp_path / "straight", tmp_path / "continued")


def test_nearly_as_good_is_measured_by_the_spread_and_by_the_states_own_value():
    q = np.array([[100, 98], [100, 96], [1, 0.98], [1, 0.9]])  # the spread allows 4.95
    assert are_greedy(q, np.ones(4, int)).tolist() == [True, False, True, False]
    assert are_greedy(q + 1000, np.ones(4, int)).all()
    assert are_greedy(q[:2], np.ones(2, int)).tolist() == [False, False]
