import numpy as np

from dqn.mdp import display
from dqn.mdp.catalog import load_mdp
from dqn.mdp.examples import random_mdp
from dqn.mdp.figure import save_figure
from dqn.mdp.model import MDP
from dqn.mdp.planning import solve


def one_state(name, rewards, actions=None):
    transitions = np.ones((1, len(rewards), 1))
    return solve(MDP.from_arrays(transitions, [rewards], 0, states=[name], actions=actions))


def test_the_map_shows_every_tied_arrow():
    lines = display.snapshot(solve(load_mdp("grid2x3"))).splitlines()
    assert [line.split() for line in lines] == [
        ["90.0000", "100.0000", "0.0000"],
        ["→", "→", "end"],
        ["81.0000", "90.0000", "100.0000"],
        ["↑→", "↑→", "↑"],
    ]


def test_small_values_keep_their_digits():
    assert "0.000001234" in display.table(one_state("a", [1.234e-6]))


def test_a_small_value_keeps_its_digits_beside_a_large_one_or_zero():
    assert "0.000002 " in display.table(one_state("a", [100, 2e-6]))
    assert "-3e-20" in display.table(one_state("a", [0, -3e-20]))
    assert "Start value 5e-30." in display.verdict(one_state("a", [5e-30]))


def test_many_actions_are_listed_by_name():
    assert "8: 8.0000, 9: 9.0000" in display.table(one_state("a", range(10)))


def test_a_long_table_says_what_it_left_out():
    assert "200 more states" in display.table(solve(random_mdp(1200, 2, 2, 0.5, 0)))


def test_control_characters_in_a_name_are_spelt_out():
    assert r"a\nb" in display.table(one_state("a\nb", [1]))


def test_names_stay_text_in_a_figure(tmp_path):
    solution = one_state(r"$\oops$", [1, 2], ["_hidden", "$5 or $6"])
    save_figure(solution, tmp_path / "q.svg", "$^$")
    drawing = (tmp_path / "q.svg").read_text(encoding="utf-8")
    assert all(f">{text}<" in drawing for text in [r"$\oops$", "_hidden", "$5 or $6", "$^$", "2 ★"])


def test_many_states_are_drawn_as_a_curve(tmp_path):
    save_figure(solve(random_mdp(100, 2, 2, 0.5, 0)), tmp_path / "v.svg", "random")
    assert "state, in order" in (tmp_path / "v.svg").read_text(encoding="utf-8")
