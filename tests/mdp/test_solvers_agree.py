"""Every solver against independent truth: a linear program, or a Bellman residual written here."""

import tracemalloc
from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog

from dqn.mdp.examples import random_chain, random_maze, random_mdp, riverswim
from dqn.mdp.linear import Shape, shape_of
from dqn.mdp.model import MDP
from dqn.mdp.planning import EvaluationMethod, Method, evaluate, solve
from dqn.mdp.policies import under_policy, uniform_policy


def small_problem(seed):
    """Dense arrays with forbidden actions, terminal states, ties and rewards of both signs."""
    rng = np.random.default_rng(seed)
    n_states, n_actions = rng.integers(2, 12), rng.integers(1, 5)
    gamma = [0, 0.5, 0.9, 0.99, 1][seed % 5]
    shape = n_states, n_actions, n_states
    weights = rng.random(shape) * (rng.random(shape) < 0.3)
    weights += np.eye(n_states)[rng.integers(n_states, size=shape[:2])]
    terminal = rng.random(n_states) < 0.2 * (seed % 2)
    if gamma == 1:
        terminal[-1] = True
        weights[:, :, -1] += 0.1
    allowed = rng.random(shape[:2]) < 0.7
    allowed[np.arange(n_states), rng.integers(n_actions, size=n_states)] = True
    transitions = weights / weights.sum(axis=2, keepdims=True)
    return transitions, rng.integers(-2, 3, shape[:2]), gamma, allowed, terminal


def linear_program(transitions, rewards, gamma, allowed, terminal):
    """V* is the least v that is at least every allowed action's backup."""
    state, action = np.nonzero(allowed & ~terminal[:, None])
    return linprog(
        np.ones(len(terminal)),
        A_ub=gamma * transitions[state, action] - np.eye(len(terminal))[state],
        b_ub=-rewards[state, action],
        bounds=[(0, 0) if ends else (None, None) for ends in terminal],
    ).x


@pytest.mark.parametrize("seed", range(60))
def test_every_method_is_within_its_bound_of_a_linear_program(seed):
    transitions, rewards, gamma, allowed, terminal = problem = small_problem(seed)
    mdp = MDP.from_arrays(transitions, rewards, gamma, allowed=allowed, terminal=terminal)
    v = linear_program(*problem)
    q = np.where(allowed & ~terminal[:, None], rewards + gamma * transitions @ v, -np.inf)
    for method in get_args(Method):
        estimates = []
        solution = solve(mdp, method, [1e-6, 1e-3, 0.1][seed % 3], on_sweep=estimates.append)
        assert solution.converged
        assert_allclose(solution.q, q, rtol=0, atol=solution.error_bound + 1e-9)
        for estimate in [*estimates, solution]:
            assert abs(estimate.v - v).max() <= estimate.error_bound + 1e-9


@pytest.mark.parametrize("seed", range(20))
def test_every_evaluation_matches_a_dense_solve(seed):
    transitions, rewards, gamma, allowed, terminal = small_problem(seed)
    mdp = MDP.from_arrays(transitions, rewards, gamma, allowed=allowed, terminal=terminal)
    policy = np.random.default_rng(seed).random(allowed.shape) * allowed
    policy *= ~terminal[:, None] / policy.sum(axis=1, keepdims=True)
    moves = np.einsum("sa,sat->st", policy, transitions)
    v = np.linalg.solve(np.eye(len(moves)) - gamma * moves, (policy * rewards).sum(axis=1))
    for method in get_args(EvaluationMethod):
        solution = evaluate(mdp, policy, method, 1e-3)
        assert solution.converged
        assert_allclose(solution.v, v, rtol=0, atol=solution.error_bound + 1e-9)


def shuffled(mdp):
    order = np.random.default_rng(0).permutation(len(mdp.states))
    rows = order[:, None] * len(mdp.actions) + np.arange(len(mdp.actions))
    transitions = mdp.transitions[rows.ravel()][:, order]
    return MDP.from_arrays(transitions, mdp.rewards[order], mdp.gamma, terminal=mdp.terminal[order])


def with_rare_ending(mdp):
    return MDP.from_arrays(mdp.transitions, mdp.rewards - 1, mdp.gamma, terminal=[0, 1])


def with_scattered_rewards(mdp):
    rewards = np.random.default_rng(0).random(mdp.rewards.shape) > 0.998
    return MDP.from_arrays(mdp.transitions, rewards, mdp.gamma, terminal=mdp.terminal)


def with_reset(mdp):
    n_pairs, n_states = mdp.transitions.shape
    reset = sparse.csr_array(np.ones((n_pairs, 1))) @ sparse.eye_array(1, n_states)
    return MDP.from_arrays(0.999 * mdp.transitions + 0.001 * reset, mdp.rewards, mdp.gamma)


# Each with the shape of its uniform policy, and the iterations within which `auto` must finish.
LARGE = {
    "random": (lambda: random_mdp(3000, 4, 5, 0.99, 0), Shape.TANGLED, 10),
    "myopic": (lambda: random_mdp(3000, 4, 5, 0, 0), Shape.TANGLED, 1),
    "deterministic": (lambda: random_mdp(3000, 4, 1, 0.99, 0), Shape.TANGLED, 40),
    "rare ending": (lambda: with_rare_ending(random_mdp(3000, 4, 5, 0.999, 0)), Shape.TANGLED, 20),
    "maze": (lambda: random_maze(2500, slip=0, open_share=0), Shape.FLAT, 5),
    "slippery maze": (lambda: random_maze(2500, slip=0.2, open_share=0.1), Shape.FLAT, 15),
    "shuffled grid": (lambda: shuffled(random_maze(2500, slip=0.2, open_share=1)), Shape.FLAT, 15),
    "many goals": (lambda: with_scattered_rewards(random_maze(2500, 0.2, 1)), Shape.FLAT, 80),
    "chain": (lambda: random_chain(2000), Shape.BANDED, 60),
    "river": (lambda: shuffled(riverswim(1000, 0.999)), Shape.THIN, 20),
    "chain with a hub": (lambda: with_reset(random_chain(2000)), Shape.THIN, 60),
}


def residual(mdp, v):
    q = mdp.rewards + mdp.gamma * (mdp.transitions @ v).reshape(mdp.rewards.shape)
    return abs(np.where(mdp.terminal, 0, np.where(mdp.allowed, q, -np.inf).max(axis=1)) - v).max()


@pytest.mark.parametrize("name", LARGE)
def test_auto_is_right_and_quick_on_every_shape(name):
    build, shape, iterations = LARGE[name]
    mdp = build()
    assert shape_of(under_policy(mdp, uniform_policy(mdp)).transitions) is shape
    solution = solve(mdp, max_iterations=iterations)
    assert solution.converged
    assert residual(mdp, solution.v) / (1 - mdp.gamma) < 3e-6


@pytest.mark.parametrize("name", LARGE)
def test_auto_gives_up_soon_on_a_tolerance_out_of_reach(name):
    solution = solve(LARGE[name][0](), tolerance=1e-30, max_iterations=200)
    assert not solution.converged
    assert solution.iterations < 200
    assert solution.error_bound < 1e-6


@pytest.mark.parametrize("name", ["rare ending", "slippery maze"])
def test_linear_solves_at_gamma_1_on_large_models(name):
    mdp = LARGE[name][0]().with_gamma(1)
    solution = solve(mdp)
    assert solution.converged
    assert residual(mdp, solution.v) < 1e-10


@pytest.mark.parametrize("gamma", [0.999, 1])
def test_a_chain_of_100_000_states_needs_little_memory(gamma):
    n_states = 100_000
    state = np.repeat(np.arange(n_states), 4)
    successor = (state + np.tile([-1, 0, 1, 0], n_states)).clip(0, n_states - 1)
    entries = np.tile([0.75, 0.25], 2 * n_states), (np.arange(4 * n_states) // 2, successor)
    tracemalloc.start()
    mdp = MDP.from_arrays(
        sparse.coo_array(entries), -np.ones((n_states, 2)), gamma, terminal=[n_states - 1]
    )
    solution = solve(mdp, tolerance=1e-4)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 100e6
    assert solution.converged
    distance = np.arange(n_states)[::-1]
    discount_a_move = 0.75 * gamma / (1 - 0.25 * gamma)
    steps = distance / 0.75 if gamma == 1 else (1 - discount_a_move**distance) / (1 - gamma)
    assert_allclose(solution.v, -steps, rtol=0, atol=1e-4)
