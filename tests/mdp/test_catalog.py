import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dqn.errors import UserError
from dqn.mdp.catalog import load_mdp, names_mdp
from dqn.mdp.planning import solve

TOY_TEXT = [name for name in gymnasium.registry if names_mdp(name)]


@pytest.mark.parametrize("name", TOY_TEXT)
def test_values_satisfy_gymnasiums_own_table_where_done_has_no_future(name):
    mdp, env = load_mdp(name), gymnasium.make(name)
    solution = solve(mdp, tolerance=1e-9)
    table = env.unwrapped.P
    for state in np.flatnonzero(~mdp.terminal):
        expected = [
            sum(p * (reward + 0.99 * solution.v[to] * (not done)) for p, to, reward, done in row)
            for row in table[int(mdp.states[state])].values()
        ]
        assert_allclose(solution.q[state], expected, rtol=0, atol=1e-8)
    assert_allclose(mdp.start[: len(table)], env.unwrapped.initial_state_distrib)
    assert mdp.time_limit == env.spec.max_episode_steps


def test_only_taxi_needs_a_state_added():
    assert load_mdp("Taxi").states[499:] == ("499", "done")
    assert np.flatnonzero(load_mdp("FrozenLake-v1").terminal).tolist() == [5, 7, 11, 12, 15]


@pytest.mark.parametrize(("name", "shape"), [("FrozenLake-v1", (4, 4)), ("CliffWalking", (4, 12))])
def test_arrows_point_where_the_actions_lead(name, shape):
    mdp = load_mdp(name)
    assert (mdp.grid.rows, mdp.grid.columns) == shape
    cell = 2 * shape[1] + 2 if name == "FrozenLake-v1" else shape[1] + 2
    offsets = {"←": -1, "→": 1, "↑": -shape[1], "↓": shape[1]}
    for action, arrow in enumerate(mdp.grid.arrows):
        row = mdp.transitions.toarray()[cell * 4 + action]
        assert row[cell + offsets[arrow]] > 0 == row[cell - offsets[arrow]]


def test_which_names_are_mdps():
    assert all(map(names_mdp, ["farm", "FrozenLake-v1", "a/b.yml", "B.JSON"]))
    assert not any(map(names_mdp, ["Pong", "CartPole-v1", "Blackjack-v1"]))


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("fram", "Did you mean farm"),
        ("Blackjack-v1", "with a transition table"),
        ("FrozenLake-v0", "Use FrozenLake-v1"),
        ("absent.yaml", "absent.yaml: There is no such file"),
    ],
)
def test_unknown_names(name, message):
    with pytest.raises(UserError, match=message):
        load_mdp(name)
