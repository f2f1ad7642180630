"""Arrays as MDP toolboxes hold them, and tables of outcomes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp.model import MDP
from dqn.mdp.planning import solve

WAIT = np.array([[0.1, 0.9, 0], [0.1, 0, 0.9], [0.1, 0, 0.9]])
CUT = np.array([[1.0, 0, 0]] * 3)
FOREST, PAY = np.array([WAIT, CUT]), np.array([[0.0, 0], [0, 1], [4, 2]])
VALUES = [26.244, 29.484, 33.484]


def objects(matrices):
    array = np.empty(len(matrices), dtype=object)
    for action, matrix in enumerate(matrices):
        array[action] = matrix
    return array


FOR_EACH_ACTION = {
    "list": lambda cube: [sparse.csr_matrix(matrix) for matrix in cube],
    "tuple": lambda cube: tuple(map(sparse.coo_array, cube)),
    "mixed": lambda cube: [cube[0].tolist(), *map(sparse.lil_matrix, cube[1:])],
    "sparse objects": lambda cube: objects([sparse.csc_matrix(matrix) for matrix in cube]),
    "dense objects": objects,
}
BY_ACTION = {
    "cube": np.array,
    "dense list": list,
    "stack": lambda c: sparse.csr_array(np.vstack(c)),
}


@pytest.mark.parametrize("form", [*FOR_EACH_ACTION, *BY_ACTION])
def test_the_forest(form):
    transitions = (FOR_EACH_ACTION | BY_ACTION)[form](FOREST)
    mdp = MDP.from_arrays(transitions, PAY, 0.9, by_action=form in BY_ACTION)
    assert_allclose(solve(mdp).v, VALUES)


@pytest.mark.parametrize("form", [*FOR_EACH_ACTION, *BY_ACTION])
@pytest.mark.parametrize("n_actions", [1, 2, 3])
def test_rewards_by_successor_follow_the_layout_even_when_it_is_a_cube(form, n_actions):
    rng, lay_out = np.random.default_rng(0), (FOR_EACH_ACTION | BY_ACTION)[form]
    moves, pay = rng.dirichlet(np.ones(3), (n_actions, 3)), rng.random((n_actions, 3, 3))
    if form == "mixed" and n_actions == 1:
        lay_out = FOR_EACH_ACTION["list"]
    for rewards in (pay, lay_out(pay)):
        mdp = MDP.from_arrays(lay_out(moves), rewards, 0.9, by_action=form in BY_ACTION)
        assert_allclose(mdp.transitions.toarray().reshape(3, -1, 3), moves.swapaxes(0, 1))
        assert_allclose(mdp.rewards, np.einsum("ast,ast->sa", moves, pay))


def test_rewards_by_state_or_as_a_sparse_table():
    transitions = FOR_EACH_ACTION["list"](FOREST)
    assert MDP.from_arrays(transitions, [1, 2, 3], 0.9).rewards.tolist() == [[1, 1], [2, 2], [3, 3]]
    assert_array_equal(MDP.from_arrays(transitions, sparse.csr_matrix(PAY), 0.9).rewards, PAY)


@pytest.mark.parametrize("by_successor", [False, True])
@pytest.mark.parametrize("row", [[1, 0, 0], [0, 0, 0]])
def test_minus_infinity_forbids_an_action(by_successor, row):
    transitions, rewards = FOREST.copy(), PAY.copy()
    transitions[0, 2], rewards[2, 0] = row, -np.inf
    if by_successor:
        rewards = np.where(transitions > 0, rewards.T[:, :, None], -np.inf)
    mdp = MDP.from_arrays(transitions, rewards, 0.9, by_action=True)
    assert mdp.allowed.tolist() == [[True, True], [True, True], [False, True]]
    assert solve(mdp).named_policy()["2"] == ["1"]


@pytest.mark.parametrize(
    ("transitions", "rewards", "message"),
    [
        (FOREST, PAY, "add by_action=True"),
        ([sparse.csr_array(WAIT), sparse.eye_array(2)], PAY, r"transitions\[1\] has shape"),
        (objects(FOREST), PAY.T, r"rewards has shape \(2, 3\), not \(3, 2\)"),
        (objects(FOREST), objects([WAIT]), "rewards is for 3 states and 1 actions"),
        (objects(FOREST), np.full((3, 2), -np.inf), "State 0 has no action"),
    ],
)
def test_arrays_that_do_not_fit(transitions, rewards, message):
    with pytest.raises(UserError, match=message):
        MDP.from_arrays(transitions, rewards, 0.9)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([(2, 0, 0, 1, 0)], "Row 0 .* state 2. .* from 0 to 1"),
        ([(0, 0, 0, 1, 0), (1.7, 0, 0, 1, 0)], "Row 1 .* state 1.7"),
        ([(-1, 0, 0, 1, 0)], "state -1"),
        ([(0, 1, 0, 1, 0)], "action 1"),
        ([(0, 0, np.nan, 1, 0)], "successor nan"),
        ([(0, 0, 1, 1)] * 5, r"shape \(5, 4\)"),
        ([("a", "x", "b", 1, 0)], "array of numbers"),
        ([(0, 0, 1, 1.5, 0), (0, 0, 1, -0.5, 9)], "State a, action x: .* not -0.5"),
    ],
)
def test_bad_outcomes_are_refused_by_name(rows, message):
    with pytest.raises(UserError, match=message):
        MDP.from_outcomes(rows, 0.9, states="ab", actions="x", terminal=[1])


def test_a_huge_rare_reward_does_not_swallow_the_usual_one():
    rows = [(0, 0, 0, 1, 1), (0, 0, 1, 1e-20, 1e20)]
    assert MDP.from_outcomes(rows, 0.9, states="ab", actions="x", terminal=[1]).rewards[0, 0] == 2
