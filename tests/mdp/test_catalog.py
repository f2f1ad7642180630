import gymnasium
import numpy as np
import pytest
from numpy.testing import assert_allclose

from dqn.errors import UserError
from dqn.mdp.catalog import load_mdp, names_mdp
from dqn.mdp.files import read_policy
from dqn.mdp.planning import solve
from dqn.mdp.toy_text import from_table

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


@pytest.mark.parametrize("start", [[1, 0], [0, 1], [0.5, 0.5]])
@pytest.mark.parametrize("first_ends_in", [0, 1])
def test_a_state_entered_only_with_done_is_worth_what_it_pays(start, first_ends_in):
    table = {0: {0: [(1, first_ends_in, 1, True)]}, 1: {0: [(1, 1, 0.5, True)]}}
    assert_allclose(solve(from_table(table, start)).v[:2], [1, 0.5])


def test_the_goal_of_cliff_walking_stays_terminal():
    assert np.flatnonzero(load_mdp("CliffWalking").terminal).tolist() == [47]


@pytest.mark.parametrize("successor", [1, 0.5])
def test_a_table_with_an_unknown_successor_is_refused(successor):
    with pytest.raises(UserError, match=f"successor {successor}"):
        from_table({0: {0: [(1, successor, 1, True)]}}, [1])


@pytest.mark.parametrize(
    ("name", "content"),
    [("m.csv", b"s,a,p\n0,0,1\n"), ("m.npz", b"PK\x03\x04\xff"), ("m.tsv", b"a\t[b\n: :")],
)
def test_another_format_is_refused_with_those_that_are_read(tmp_path, name, content):
    (path := tmp_path / name).write_bytes(content)
    message = f"{name}: A {path.suffix} file cannot be read. The formats are YAML .* and JSON"
    with pytest.raises(UserError, match=message):
        load_mdp(str(path))
    with pytest.raises(UserError, match=message):
        read_policy(path, load_mdp("farm"))


def test_yaml_is_read_under_any_suffix(tmp_path):
    (path := tmp_path / "m.txt").write_text("{gamma: 0.5, states: {a: {x: {reward: 1, next: a}}}}")
    assert_allclose(solve(load_mdp(str(path))).v, [2])
