"""gamma = 1 on models where news travels slowly, or where episodes all but never end."""

from typing import get_args

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog

from dqn.mdp.examples import numbered
from dqn.mdp.linear import LinearSystem
from dqn.mdp.model import MDP
from dqn.mdp.planning import EvaluationMethod, Method, NeverEndsError, evaluate, solve

every_method = pytest.mark.parametrize("method", get_args(Method))
END = "end"


def corridor(length, *actions, prize=1.0):
    """Each action is ({move: chance}, reward). The move off the far end pays the prize."""
    here, outcomes = np.arange(length), []
    for action, (moves, reward) in enumerate(actions):
        for move, chance in moves.items():
            after = length if move == END else (here + move).clip(0, length)
            pay = reward if move == END else reward + prize * (after == length)
            outcomes.append(np.column_stack(np.broadcast_arrays(here, action, after, chance, pay)))
    return MDP.from_outcomes(
        np.concatenate(outcomes),
        1,
        states=numbered(length + 1),
        actions=numbered(len(actions)),
        terminal=[length],
    )


def quit_for(reward):
    return {END: 1}, reward


CORRIDORS = {
    "quit or go": lambda n: corridor(n, quit_for(0), ({1: 1}, 0)),
    "worth going from halfway": lambda n: corridor(n, quit_for(0), ({1: 1}, -2 / n)),
    "with a way back": lambda n: corridor(n, quit_for(0.2), ({-1: 1}, 0), ({1: 1}, 0)),
    "slippery": lambda n: corridor(n, quit_for(0.5), ({1: 0.6, 0: 0.1, -1: 0.3}, -0.2 / n)),
    "a fair walk": lambda n: corridor(n, quit_for(0), ({1: 0.5, -1: 0.5}, -5 / n**2)),
    "a dear short cut": lambda n: corridor(n, quit_for(0), ({7: 1}, -2), ({1: 1}, -0.1 / n)),
    "a risky short cut": lambda n: corridor(
        n, quit_for(0), ({2: 0.9, END: 0.1}, 0), ({1: 1}, -0.1 / n)
    ),
    "quitting pays more further on": lambda n: corridor(
        n, quit_for(np.arange(n) / n / 2), ({1: 1}, -0.7 / n), prize=2
    ),
    "two fair walks": lambda n: corridor(
        n, quit_for(0), ({2: 0.5, -2: 0.5}, -np.tile([20, 50], n // 2) / n**2)
    ),
}


def linear_program(mdp):
    rows = np.flatnonzero(mdp.allowed)
    own = sparse.eye_array(len(mdp.states), format="csr")[rows // len(mdp.actions)]
    return linprog(
        np.ones(len(mdp.states)),
        A_ub=mdp.transitions[rows] - own,
        b_ub=-mdp.rewards.take(rows),
        bounds=[(0, 0) if ends else (None, None) for ends in mdp.terminal],
        options={"primal_feasibility_tolerance": 1e-10},
    ).x


@pytest.fixture
def solves(monkeypatch):
    """A list that grows by one with each linear system."""
    made, build = [], LinearSystem.__init__
    monkeypatch.setattr(LinearSystem, "__init__", lambda *given: made.append(build(*given)))
    return made


@pytest.mark.parametrize("name", CORRIDORS)
def test_long_corridors_match_a_linear_program(name):
    mdp = CORRIDORS[name](700)
    solution = solve(mdp)
    assert solution.converged
    assert_allclose(solution.v, linear_program(mdp), rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", CORRIDORS)
def test_long_corridors_need_far_fewer_solves_than_states(name, solves):
    assert solve(CORRIDORS[name](6000), "policy_iteration", max_iterations=200).converged
    assert len(solves) < 200


@every_method
def test_no_method_spends_a_solve_on_each_state(method, solves):
    assert_allclose(solve(CORRIDORS["quit or go"](600), method).v[:-1], 1)
    assert len(solves) < 30


def test_modified_policy_iteration_does_not_creep_along_a_corridor():
    mdp = CORRIDORS["quit or go"](6000)
    assert solve(mdp, "modified_policy_iteration", max_iterations=10).converged


def test_a_long_loop_that_pays_is_soon_refused(solves):
    length = 6000
    outcomes = [(s, 0, length, 1, 0) for s in range(length)]
    outcomes += [(s, 1, (s + 1) % length, 1, s == 0) for s in range(length)]
    mdp = MDP.from_outcomes(
        outcomes, 1, states=numbered(length + 1), actions="qg", terminal=[length]
    )
    with pytest.raises(NeverEndsError, match="unbounded"):
        solve(mdp)
    assert len(solves) < 300


def test_a_likely_move_that_risks_starting_over_does_not_hide_the_steady_one():
    hasty, steady = ({1: 0.9, -1000: 0.1}, -1), ({1: 0.5, 0: 0.5}, -1)
    solution = solve(corridor(1000, hasty, steady, prize=0))
    assert_allclose(solution.v[100:], -2 * np.arange(900, -1, -1), atol=1e-6)


ALL_BUT_ENDLESS = {
    "one state": corridor(1, ({0: 1, END: 1e-20}, -1)),
    "a chance just above rounding": corridor(1, ({0: 1 - 3e-16, END: 3e-16}, -1)),
    "far jumps": corridor(40, ({-13: 0.5, 0: 0.5, 20: 1e-20}, -1)),
    "against a current": corridor(300, ({1: 0.3, -1: 0.7}, -1)),
}


@pytest.mark.parametrize("name", ALL_BUT_ENDLESS)
def test_episodes_too_long_for_floating_point_are_refused_by_state(name):
    mdp = ALL_BUT_ENDLESS[name]
    for method in get_args(Method):
        with pytest.raises(NeverEndsError, match=r"too small .* from these states: 0"):
            solve(mdp, method)
    for method in get_args(EvaluationMethod):
        with pytest.raises(NeverEndsError, match="too small"):
            evaluate(mdp, np.zeros(len(mdp.states)), method)


@every_method
def test_a_prize_behind_a_negligible_chance_is_not_silently_missed(method):
    wait = {0: 1, 1: 1e-20}, 0
    with pytest.raises(NeverEndsError, match="too small"):
        solve(corridor(1, quit_for(0.5), wait), method)
    assert solve(corridor(1, quit_for(2), wait), method).v[0] == 2


@every_method
def test_a_negligible_chance_that_nothing_depends_on_is_harmless(method):
    mdp = corridor(3, ({0: 1, END: 1e-20}, -1), ({1: 1, -1: 1e-20}, -1), prize=0)
    assert_allclose(solve(mdp, method).v, [-3, -2, -1, 0])
