import json
from pathlib import Path

import pytest
import yaml
from numpy.testing import assert_allclose

from dqn.documents import MAX_FILE_BYTES
from dqn.errors import UserError
from dqn.mdp.catalog import load_mdp
from dqn.mdp.files import read_mdp, read_policy
from dqn.mdp.planning import solve

FARM = (Path(__file__).parents[2] / "examples/farm.yaml").read_text()
FARM_JSON = json.dumps(yaml.safe_load(FARM), indent=1)
FARM_Q = [[529.0698, 470.9302], [439.0698, 470.9302]]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="mdp.yaml"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.mark.parametrize(("text", "name"), [(FARM, "mdp.yaml"), (FARM_JSON, "MDP.JSON")])
@pytest.mark.parametrize(
    "as_saved",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("0.1", "1e-1").replace("100", "1E2"),
        lambda text: text.replace("rich", "fértil 土"),
    ],
    ids=["clean", "Windows", "UTF-16", "exponents", "accents"],
)
def test_a_file_as_people_save_it(saved, text, name, as_saved):
    assert_allclose(solve(read_mdp(saved(as_saved(text), name))).q, FARM_Q, atol=1e-4)


@pytest.mark.parametrize("names", [("on", "no"), ("007", "7"), ("null", "~"), ("1.0", "1.00")])
def test_names_are_text(saved, names):
    mdp = read_mdp(saved(FARM.replace("rich", names[0]).replace("poor", names[1])))
    assert mdp.states == names
    assert_allclose(solve(mdp).q, FARM_Q, atol=1e-4)


def test_terminals_short_forms_aliases_and_own_actions(saved):
    text = """
    gamma: 1/2
    start: {a: 1/4, b: 3/4}
    terminal: [won, lost]
    states:
      a: {walk: {next: b}, bet: &bet {next: {won: 0.5, lost: 0.5}, reward: {won: 2}}}
      b: {bet: *bet, cash: {reward: 8, next: won}}
      lost:
    """
    answer = solve(read_mdp(saved(text))).to_dict()
    assert answer["Q"] == {
        "a": {"walk": 4, "bet": 1},
        "b": {"bet": 1, "cash": 8},
        "won": {},
        "lost": {},
    }
    assert answer["start_value"] == 7


def test_gamma_may_come_from_the_caller(saved):
    assert load_mdp(str(saved(FARM.replace("gamma: 0.9", ""))), 0).gamma == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("  poor:\n", "  rich:\n", "Line 9: the key rich is repeated"),
        ("gamma", "gama", "Unknown key gama. Did you mean gamma"),
        ("gamma: 0.9", "", "no gamma"),
        ("gamma: 0.9", "gamma: 2", "gamma is 2"),
        ("gamma: 0.9", "gamma: 0,9", "gamma is 0,9"),
        ("reward: 100", "rewards: 100", "State rich, action plant: Unknown key rewards"),
        ("reward: 100", "reward: .nan", "State rich, action plant: reward is .nan"),
        ("reward: 100", "reward: [1]", "reward must be a number"),
        ("poor: 1/10", "pour: 1/10", "action fallow: Unknown successor pour. Did you mean poor"),
        ("poor: 1/10", "poor: 1/0", "The probability of poor is 1/0"),
        ("poor: 1/10", "poor: 0.9", "State rich, action fallow: the probabilities sum to 1.8"),
        ("poor: 10}", "pour: 10}", "reward names pour, but next does not"),
        ("{next: {rich: 9/10, poor: 1/10}}", "{reward: 1}", "next is missing"),
        ("{next: {rich: 9/10, poor: 1/10}}", "{next: [rich]}", "next must be a name"),
        ("{next: {rich: 9/10, poor: 1/10}}", "rich", "An action must hold keys"),
        ("{next: {rich: 9/10, poor: 1/10}}", "*rest", "needs a complete &rest"),
        ("{next: {rich: 9/10, poor: 1/10}}", "{<<: {next: rich}}", "<< is not supported"),
        ("start: rich", "start: rick", "Unknown start state rick"),
        ("terminal: []", "terminal: poor", "terminal must be a list"),
        ("states:\n", "states:\n  idle:\n", "State idle has no action"),
        ("  rich:\n", "\trich:\n", "Line 6 is not valid YAML"),
        ("states:\n", "---\nstates:\n", "a second document"),
    ],
)
def test_a_mistake_is_refused_by_name(saved, old, new, message):
    with pytest.raises(UserError, match=f"mdp.yaml: .*{message}"):
        read_mdp(saved(FARM.replace(old, new)))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.yaml", "must hold keys"),
        (FARM.replace("rich", "fértil").encode("latin-1"), "a.yaml", "Save it as UTF-8"),
        ("[" * 50 + "]" * 50, "a.yaml", "nested too deeply"),
        ("[" * 100_000, "a.json", "nested too deeply"),
        ('{"gamma": 1, "gamma": 0}', "a.json", "gamma is repeated"),
        ('{"gamma": 1,\n}', "a.json", "is not valid JSON"),
    ],
    ids=["empty", "Latin-1", "deep YAML", "deep JSON", "repeated key", "trailing comma"],
)
def test_an_unreadable_file(saved, content, name, message):
    with pytest.raises(UserError, match=message):
        read_mdp(saved(content, name))


def test_size_limits(saved):
    with (path := saved("")).open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    with pytest.raises(UserError, match="the limit is 32,000,000"):
        read_mdp(path)

    own_actions = "".join(f"  s{n}: {{go{n}: {{next: s0}}}}\n" for n in range(4000))
    with pytest.raises(UserError, match="Use the same action names"):
        read_mdp(saved(f"gamma: 0.9\nstates:\n{own_actions}"))

    everywhere = ", ".join(f"s{n}: 1/3000" for n in range(3000))
    aliases = "".join(f"  s{n}: *all\n" for n in range(1, 3000))
    with pytest.raises(UserError, match="5,000,000 successors"):
        read_mdp(
            saved(f"gamma: 0\nstates:\n  s0: &all {{go: {{next: {{{everywhere}}}}}}}\n{aliases}")
        )


@pytest.mark.parametrize(
    ("poor", "row"),
    [
        ("fallow", [0, 1]),
        ("{plant: 1/4, fallow: 0.75}", [0.25, 0.75]),
        ("[plant, fallow]", [0.5] * 2),
    ],
)
def test_a_policy_file(saved, poor, row):
    assert_allclose(
        read_policy(saved(f"poor: {poor}\nrich: plant"), load_mdp("farm")), [[1, 0], row]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rich: plant", "State poor has no action"),
        ("rich: plan\npoor: plant", "State rich: Unknown action plan. Did you mean plant"),
        ("rick: plant", "Unknown state rick"),
        ("rich: {plant: 0.5}\npoor: plant", "State rich: the probabilities sum to 0.5"),
    ],
)
def test_a_bad_policy_file(saved, text, message):
    with pytest.raises(UserError, match=message):
        read_policy(saved(text), load_mdp("farm"))
