from collections import Counter

import numpy as np
import pytest

from dqn.mdp import tabular
from dqn.mdp.catalog import load_mdp
from dqn.mdp.examples import random_mdp
from dqn.mdp.model_based import ModelBased, estimate_mdp
from dqn.mdp.planning import solve
from dqn.mdp.simulator import Simulator


def uniform_play(mdp):
    return mdp, tabular.epsilon_greedy, "epsilon", lambda _: 1.0, 50_000, 0


def frequencies(choose, values, level):
    draws = np.random.default_rng(0).random((20_000, 2)).tolist()
    counts = Counter(choose(values, level, *pair) for pair in draws)
    return [counts[position] / 20_000 for position in range(len(values))]


def test_l12_ties_are_broken_evenly():
    found = frequencies(tabular.epsilon_greedy, [0.0, 0.0, -1.0, 0.0], 0)
    assert found == pytest.approx([1 / 3, 1 / 3, 0, 1 / 3], abs=0.015)


def test_epsilon_greedy_and_boltzmann_frequencies():
    assert frequencies(tabular.epsilon_greedy, [0.0, 1.0], 0.4) == pytest.approx(
        [0.2, 0.8], abs=0.015
    )
    huge = [1e6, 1e6 + 2 * np.log(3)]
    assert frequencies(tabular.boltzmann, huge, 2) == pytest.approx([0.25, 0.75], abs=0.015)


@pytest.mark.parametrize(("alpha", "slowdown", "expected"), [(1, 0, 2), (0.5, 0, 3.25), (1, 1, 5)])
def test_step_sizes_by_hand(alpha, slowdown, expected):
    agent = tabular.QLearning(*uniform_play(load_mdp("farm")), alpha=alpha, slowdown=slowdown)
    for reward in (8, 5, 2):
        agent.learn(0, 0, reward, 1, True)
    assert agent.q[0][0] == expected


def test_the_simulator_draws_by_the_table():
    simulator, draws = Simulator(load_mdp("riverswim")), (np.arange(1000) + 0.5) / 1000
    assert Counter(simulator.step(5, 1, draw) for draw in draws) == {
        (5, 10_000, False): 300,
        (4, 0, False): 700,
    }
    assert Counter(map(simulator.start, draws)) == {1: 500, 2: 500}


def test_an_estimate_by_counts():
    seen = np.array([[0, 0, 0, 3, 1.0], [0, 0, 1, 1, 5.0]])  # state 1 here is "the end"
    estimate = estimate_mdp(seen, allowed=np.array([[True, True]]), gamma=0.5)
    assert solve(estimate).q[0] == pytest.approx([2 / (1 - 0.5 * 0.75), 0])


@pytest.mark.parametrize("seed", range(3))
def test_both_learners_approach_q_star_on_random_mdps(seed):
    mdp = random_mdp(6, 3, 3, 0.9, seed)
    exact = solve(mdp).q
    for agent in (
        tabular.QLearning(*uniform_play(mdp), alpha=1, slowdown=0.1),
        ModelBased(*uniform_play(mdp)),
    ):
        agent.begin()
        agent.advance(lambda: None)
        assert np.abs(agent.weights()["q"] - exact).max() < 0.05 * np.abs(exact).max()
