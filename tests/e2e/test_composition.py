"""Recipes and protocols that build on others, and a folder of one's own choices."""

import shutil
from pathlib import Path

import pytest
import yaml

from dqn import api
from dqn.cli.overrides import as_typed, read_choices, read_overrides
from dqn.envs.tasks import find_task
from dqn.errors import UserError
from dqn.runs.folder import RunFolder
from dqn.schema import Section
from dqn.settings import layers
from dqn.training.experiment import plan_experiment
from dqn.training.request import read_request


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(folder=".", encoding="utf-8", **files):
    Path(folder).mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        Path(folder, f"{name}.yaml").write_text(text, encoding)


def planned(agent, env="farm", **typed):
    return plan_experiment({"env": env, "agent": agent} | typed).settings


def learning(settings):
    return settings.learning_keys() | {"agent.name": None}


@pytest.mark.parametrize("env", ["Pong", "CartPole-v1", "farm"])
@pytest.mark.parametrize(
    "entries", ["fast, _self_", "fast", "/agent/fast", "/agent: fast", "fast@_here_"]
)
def test_a_childs_keys_act_as_if_typed_over_its_parent(env, entries):
    keys = {"agent.optimizer.rate": 1e-4, "agent.n_steps": 5, "agent.target_every_steps": 512}
    write("my recipes", mine=f"defaults: [{entries}]\n{yaml.safe_dump(keys)}")
    mine = planned("my recipes/mine.yaml", env)
    assert learning(mine) == learning(planned("fast", env, **keys))
    assert (mine.agent.name, mine.agent.target_rate) == ("mine", None)


def test_a_chain_of_siblings_is_followed_and_only_their_keys_are_the_users():
    write("r", "utf-16", base="defaults: [fast]\nagent: {n_steps: 4, batch_size: 8}")
    write("r", mine="defaults: [base]\nagent: {n_steps: 6, optimizer: {rate: 1e-3}}")
    request = read_request(find_task("Pong"), {"agent": "r/mine.yaml"})
    agent = request.settings.agent
    assert (agent.n_steps, agent.batch_size, agent.optimizer.final_rate) == (6, 8, 1.5e-4)
    own = {key.removeprefix("agent.") for key in request.own_recipe}
    assert own == {"name", "n_steps", "batch_size", "optimizer.rate"}


def test_a_parent_after_self_wins():
    write(mine="defaults: [_self_, fast]\nagent: {n_steps: 2}")
    request = read_request(find_task("Pong"), {"agent": "mine.yaml"})
    assert (request.settings.agent.n_steps, request.own_recipe) == (3, {"agent.name": "mine"})


def test_a_shared_parent_does_not_undo_the_first_child():
    write(a="defaults: [fast]\nagent: {n_steps: 7}", b="defaults: [fast]", mine="defaults: [a, b]")
    assert planned("mine.yaml", "Pong").agent.n_steps == 7


def test_ones_own_fast_builds_on_the_shipped_one_and_hides_it_from_siblings():
    write(fast="defaults: [fast]\nagent: {n_steps: 7}", a="defaults: [fast]")
    write(b="defaults: [/agent/fast]")
    assert planned("fast.yaml", "Pong").agent.optimizer.kind == "muon"
    assert [planned(f"{name}.yaml", "Pong").agent.n_steps for name in "ab"] == [7, 3]


@pytest.mark.parametrize(
    ("mine", "other", "cause"),
    [
        ("defaults: [fsat]", "", "fsat, which is unknown. Did you mean fast"),
        ("defaults: [mine]", "", "mine.yaml form a cycle"),
        ("defaults: [other]", "defaults: [fast, mine]", "mine.yaml, other.yaml form a cycle"),
        ("defaults: fast", "", "should list plain names"),
        ("defaults: ['${oc.env:HOME}']", "", "should list plain names"),
        ("defaults: [3]", "", "Cannot follow the defaults of mine.yaml"),
        ("defaults: [_self_, _self_]", "", "Duplicate _self_"),
        ("defaults: [other]", "seed: 1\nseed: 2", "other.yaml: .* seed is repeated"),
        ("agent: fast", "", r"write defaults: \[fast\]"),
        ("defaults: [rainbow]\nagent: {loss: huber}", "", "agent.loss would change nothing"),
        ("defaults: [rainbow, other]", "agent: {loss: huber}", "agent.loss would change nothing"),
    ],
)
def test_a_fault_in_a_family_of_recipes_is_named(mine, other, cause):
    write(mine=mine, other=other)
    with pytest.raises(UserError, match=cause):
        planned("mine.yaml")


def test_a_child_may_switch_off_a_part_that_its_parent_set():
    write(base="agent: {loss: huber}", mine="defaults: [base]\nagent: {head: quantile}")
    assert planned("mine.yaml").agent.head.kind == "quantile"


def test_a_child_that_names_a_protocol_gets_all_of_it():
    write(base="protocol: {sticky: 0.1}", mine="defaults: [base]\nprotocol: nature")
    assert planned("mine.yaml", "Pong").protocol.sticky == 0


def test_a_run_is_found_again_after_its_shipped_parent_is_retuned(tmp_path, monkeypatch):
    monkeypatch.setattr(layers, "CONF", shutil.copytree(layers.CONF, tmp_path / "conf"))
    write(mine="defaults: [tabular]\nsteps: 500\nagent: {gamma: 0.5}")
    first = api.train("farm", agent="mine.yaml").path
    parent = layers.CONF / "agent/tabular.yaml"
    parent.write_text(parent.read_text().replace("collect_steps: 500", "collect_steps: 250"))
    again = plan_experiment({"env": "farm", "agent": "mine.yaml"})
    assert (again.folder.path, again.moved_defaults) == (first, {"agent.collect_steps": 500})


def test_another_shipped_parent_is_another_experiment():
    write(mine="defaults: [fast]")
    first = planned("mine.yaml")
    Path(first.run_dir).mkdir(parents=True)
    RunFolder(Path(first.run_dir)).write_settings(first)
    write(mine="defaults: [rainbow]")
    assert planned("mine.yaml").run_dir != first.run_dir


def test_a_config_dir_adds_protocols_whose_keys_are_the_users():
    folders = set()
    for sticky in (0.1, 0.2):
        write("my/protocol", mild=f"defaults: [nature]\nsticky: {sticky}")
        with layers.using_config_dir("my"):
            settings = planned("fast", "Pong", protocol="mild")
        protocol = settings.protocol
        assert (protocol.name, protocol.sticky, protocol.noop_starts) == ("mild", sticky, 30)
        assert "protocol.sticky" in settings.origin.chosen
        folders.add(settings.run_dir)
    assert len(folders) == 2
    assert "mild" not in layers.choices("protocol")


def test_a_config_dir_cannot_replace_a_shipped_recipe():
    write("my/agent", fast="seed: 1")
    with layers.using_config_dir("my"), pytest.raises(UserError, match=r"fast\.yaml has the name"):
        planned("fast")


class Anything(Section):
    value: object = None
    name: str = ""


@pytest.mark.parametrize(
    "value",
    ["1", "true", "é, (1)", "it's \\", "${env}", 1e-5, None, ["a.py:A", "é.py:B"], {"a": [False]}],
    ids=str,
)
def test_a_value_reaches_a_job_unchanged(value):
    assert read_overrides(Anything, [f"value={as_typed(value)}"]) == {"value": value}


def test_lists_of_code_and_choices_of_names_can_be_swept():
    typed = ["value=[a.py:A,b.py:B],[a.py:A]", "name=choice(fast,adam)"]
    assert read_choices(Anything, typed, sweep=True) == {
        "value": [["a.py:A", "b.py:B"], ["a.py:A"]],
        "name": ["fast", "adam"],
    }
