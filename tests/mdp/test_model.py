import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp.model import MDP, named_q

SOIL = np.array([[[0.1, 0.9], [0.9, 0.1]]] * 2)
PAY = np.array([[100, 0], [10, 0]])


def with_row(row):
    transitions = np.tile(np.eye(len(row))[0], (len(row), 2, 1))
    transitions[1, 1] = row
    return MDP.from_arrays(transitions, np.zeros((len(row), 2)), 0.9, actions=["plant", "fallow"])


@pytest.mark.parametrize(
    ("row", "fault"),
    [
        ([0.9, 0.9], "sum to 1.8, not 1.$"),
        ([1.2, -0.2], "not -0.2"),
        ([np.nan, 1], "not nan"),
        ([0, 0], "sum to 0"),
        ([0.333] * 3, "write 1/3"),
    ],
)
def test_a_bad_row_is_refused_by_state_and_action(row, fault):
    with pytest.raises(UserError, match=f"State 1, action fallow: .*{fault}"):
        with_row(row)


@pytest.mark.parametrize("row", [[0.1] * 10, np.full(3, 1 / 3, dtype=np.float32)])
def test_rounding_in_a_row_is_forgiven_and_removed(row):
    assert_allclose(with_row(row).transitions.sum(axis=1), 1, rtol=1e-15)


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csr_matrix, sparse.coo_array])
def test_sparse_input_equals_dense_and_is_left_untouched(form):
    given = form(SOIL.reshape(4, 2))
    mdp = MDP.from_arrays(given, PAY, 0.9, terminal=[1])
    assert_array_equal(mdp.transitions.toarray(), [[0.1, 0.9], [0.9, 0.1], [0, 0], [0, 0]])
    assert_array_equal(given.toarray(), SOIL.reshape(4, 2))
    assert named_q(mdp, mdp.rewards) == {"0": {"0": 100, "1": 0}, "1": {}}


def test_what_a_forbidden_pair_holds_is_ignored():
    transitions, rewards = SOIL.copy(), PAY.astype(float)
    transitions[0, 0], rewards[0, 0] = np.nan, -np.inf
    mdp = MDP.from_arrays(transitions, rewards, 0.9, allowed=np.isfinite(rewards))
    assert mdp.transitions[[0]].nnz == 0
    assert np.isfinite(mdp.rewards).all()


def test_rewards_by_successor():
    mdp = MDP.from_arrays(SOIL, np.broadcast_to([10, 0], (2, 2, 2)), 0.9)
    assert_allclose(mdp.rewards, [[1, 9], [1, 9]])
    assert_array_equal(mdp.outcome_rewards, [10, 0] * 4)


def test_outcomes_that_share_a_successor_are_added():
    outcomes = [(0, 0, 1, 0.5, 2), (0, 0, 0, 0.125, 8), (0, 0, 0, 0.375, 0), (1, 0, 1, 1, 0)]
    mdp = MDP.from_outcomes([*outcomes, (1, 0, 0, 0, 99)], 0.9, states="ab", actions="x")
    assert_array_equal(mdp.transitions.data, [0.5, 0.5, 1])
    assert_allclose(mdp.rewards, [[2], [0]])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"gamma": 1.01}, "gamma is 1.01"),
        ({"gamma": np.nan}, "gamma is nan"),
        ({"transitions": np.ones((2, 2, 3))}, "transitions has shape"),
        ({"transitions": [[1], [1, 2]]}, "rectangular"),
        ({"rewards": [1, 2]}, "rewards has shape"),
        ({"rewards": [[0, np.inf], [0, 0]]}, "State 0, action 1: a reward"),
        ({"allowed": [[1, 1], [0, 0]]}, "State 1 has no action"),
        ({"terminal": [2]}, "terminal must be"),
        ({"start": [0.5, 0.6]}, "start: the probabilities sum to 1.1"),
        ({"start": 2}, "start=2"),
        ({"states": ["a", "a"]}, "Two states are named a"),
        ({"actions": ["a"]}, "2 actions, but 1 names"),
    ],
)
def test_bad_arrays(change, message):
    with pytest.raises(UserError, match=message):
        MDP.from_arrays(**{"transitions": SOIL, "rewards": PAY, "gamma": 0.9, **change})
