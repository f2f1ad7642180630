"""What the user typed is what runs, and a run is known by its settings, its code and its data."""

import importlib
import shutil
import sys
from pathlib import Path
from types import ModuleType

import pytest
import yaml

from dqn import api
from dqn.analysis.report.runs import read_run
from dqn.errors import UserError
from dqn.runs.folder import RunFolder
from dqn.settings import layers
from dqn.training.experiment import plan_experiment
from tests.support.runs import DEEP, TABULAR, lines, snapshot, summary, tiny, train


def planned(line, **more):
    typed = {key: yaml.safe_load(text) for key, text in (w.split("=") for w in line.split())}
    return plan_experiment(typed | more).settings


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recipe(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return "mine.yaml"


def test_the_whole_schedule_scales_with_the_rate(tmp_path):
    assert planned("env=Pong agent.optimizer.rate=1e-4").agent.optimizer.final_rate == 1.5e-5
    both = planned("env=Pong agent.optimizer.rate=1e-4 agent.optimizer.final_rate=0.5")
    assert both.agent.optimizer.final_rate == 0.5
    mine = planned("env=farm", agent=recipe(tmp_path, "agent: {optimizer: {rate: 3e-5}}"))
    assert mine.agent.optimizer.final_rate == 5e-7

    def logged(rate):
        schedule = {"agent.optimizer.rate": rate, "agent.optimizer.decay_steps": 200}
        run = train(tmp_path / str(rate), tiny("CartPole-v1", steps=400, **schedule))
        return [line["learning_rate"] for line in lines(run.path, "train")]

    high = logged(1e-3)
    assert high[0] > high[1] > high[-1]
    assert logged(1e-6) == pytest.approx([rate / 1000 for rate in high])


@pytest.mark.parametrize(
    ("line", "ends"),
    [
        ("agent.exploration.epsilon.start=0", (0, 0)),
        ("agent.exploration.epsilon.start=0.5", (0.5, 0.01)),
        ("agent=rainbow agent.exploration.epsilon.end=0.1", (0.1, 0.1)),
        ("agent.exploration.epsilon.start=0 agent.exploration.epsilon.end=1", (0, 1)),
    ],
)
def test_one_end_alone_never_turns_a_schedule_round(line, ends):
    epsilon = planned(f"env=Pong {line}").agent.exploration.epsilon
    assert (epsilon.start, epsilon.end) == ends


@pytest.mark.parametrize(
    ("text", "typed", "expected"),
    [
        ("protocol: {sticky: 0.0}", "", ("sticky", 0, 0)),
        ("protocol: nature", "", ("nature", 0, 30)),
        ("atari: {protocol: {name: nature, noop_starts: 5}}", "", ("nature", 0, 5)),
        ("protocol: nature", "protocol.sticky=0.5", ("nature", 0.5, 30)),
        ("protocol: {sticky: 0.0}", "protocol=sticky", ("sticky", 0.25, 0)),
        ("steps: 5", "protocol.name=nature", ("nature", 0, 30)),
    ],
)
def test_a_recipes_protocol_is_obeyed(tmp_path, text, typed, expected):
    protocol = planned(f"env=Pong {typed}", agent=recipe(tmp_path, text)).protocol
    assert (protocol.name, protocol.sticky, protocol.noop_starts) == expected


@pytest.mark.parametrize(
    "line",
    [
        "env=Pong agent=rainbow agent.loss=huber",
        "env=farm agent=tabular agent.n_steps=3",
        "env=farm agent=model_based agent.alpha=0.1",
        "env=Pong agent.alpha=0.1",
        "env=CartPole-v1 agent.network=pooled",
        "env=CartPole-v1 agent.optimizer=muon",
        "env=CartPole-v1 agent.life_loss=true",
        "env=Pong protocol=nature agent.life_loss=false",
        "env=Pong agent=adam agent.sampler.exponent=0.7",
        "env=Pong agent=adam agent.optimizer.decay_steps=9",
        "env=Pong agent=adam agent.target.scale=0.5",
        "env=Pong agent=drq agent.target.double=true",
        "env=Pong agent=online agent.n_steps=3",
        "env=Pong agent.head.atoms=8",
        "env=Pong agent.exploration.temperature.end=1",
        "env=Pong agent.target_rate=0.1 agent.target_every_steps=9",
        "env=Pong agent.replay_capacity=100",
        "env=Pong agent.batch_size=512 agent.replay_capacity=256",
    ],
)
def test_a_key_that_cannot_take_effect_is_refused_by_name(line):
    with pytest.raises(UserError, match=f"^{line.split()[-1].partition('=')[0]}"):
        planned(line)


def test_so_is_one_in_a_recipe_file_unless_an_override_made_it_idle(tmp_path):
    with pytest.raises(UserError, match=r"agent\.loss would change nothing"):
        planned("env=Pong", agent=recipe(tmp_path, "agent: {head: quantile, loss: huber}"))
    planned("env=Pong agent.head=quantile", agent=recipe(tmp_path, "agent: {loss: huber}"))


@pytest.mark.parametrize("env", ["Pong", "CartPole-v1", "farm"])
def test_a_copy_of_a_recipe_gives_what_the_recipe_does(tmp_path, env):
    for name in DEEP + TABULAR * (env == "farm"):
        copy = shutil.copy(layers.CONF / f"agent/{name}.yaml", tmp_path)
        assert planned(f"env={env}", agent=copy).agent == planned(f"env={env}", agent=name).agent


def test_a_recipe_of_nested_aliases_is_refused(tmp_path):
    levels = [
        f"l{n}: &l{n} {{{', '.join(f'k{k}: *l{n - 1}' for k in range(9))}}}" for n in range(1, 10)
    ]
    with pytest.raises(UserError, match="aliases stand for more than"):
        planned("env=farm", agent=recipe(tmp_path, "\n".join(["l0: &l0 1", *levels])))
    merged = "vector: &v {steps: 7, seed: 1}\nfinite: {<<: *v, seed: 2}"
    settings = planned("env=farm", agent=recipe(tmp_path, merged))
    assert (settings.steps, settings.seed) == (7, 2)


@pytest.mark.parametrize(
    ("usual", "change"),
    [("fast", "agent.target_every_steps=8000"), ("rainbow", "agent.target=greedy")],
)
def test_a_typed_default_that_changes_the_method_has_its_own_folder(usual, change):
    commands = [f"env=Pong agent={usual}", f"env=Pong agent={usual} {change}"]
    for line in commands:
        settings = planned(line)
        Path(settings.run_dir).mkdir(parents=True)
        RunFolder(Path(settings.run_dir)).write_settings(settings)
    assert len({planned(line).run_dir for line in commands}) == 2


@pytest.fixture
def retune(tmp_path, monkeypatch):
    """Changes the shipped defaults for finite MDPs, as a release might."""
    monkeypatch.setattr(layers, "CONF", shutil.copytree(layers.CONF, tmp_path / "conf"))

    def change(agent, **others):
        defaults = yaml.safe_load((layers.CONF / "config.yaml").read_text())
        defaults["finite"] |= others | {"agent": defaults["finite"]["agent"] | agent}
        (layers.CONF / "config.yaml").write_text(yaml.safe_dump(defaults))

    change({}, steps=512)
    return change


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"run_dir": "here"},
        {"agent": "mine.yaml"},
        {"agent.batch_size": 64},  # which becomes the default
        {"agent.batch_size": 128},  # which was the default
    ],
    ids=str,
)
def test_an_old_command_finds_its_run_after_the_defaults_have_moved(tmp_path, retune, capsys, keys):
    recipe(tmp_path, "agent: {n_steps: 2}")
    keys = {"env": "farm", "agent.warmup_steps": 100} | keys
    straight = api.train(overrides=keys | {"steps": 1024, "run_dir": "straight"}).path
    first = api.train(overrides=keys).path
    retune({"batch_size": 64, "steps_per_update": 16}, steps=768)
    before = snapshot(first)
    assert api.train(overrides=keys).path == first
    assert snapshot(first) == before
    assert "defaults have moved" in capsys.readouterr().out
    for steps in (768, 1024):
        assert api.train(overrides=keys | {"steps": steps}).path == first
    assert lines(first, "train") == lines(straight, "train")


def test_a_new_command_gets_a_new_run_beside_one_under_old_defaults(retune):
    old = api.train("farm").path
    retune({"batch_size": 64})
    new = api.train("farm", {"agent.batch_size": 64}).path
    assert new != old
    assert api.train("farm", {"agent.batch_size": 64}).path == new
    assert api.train("farm").path == old


def test_a_repeated_sweep_skips_its_runs_after_the_defaults_have_moved(tmp_path, retune, command):
    for seed in (0, 1):
        api.train("farm", seed=seed, steps=512)
    config = tmp_path / "runs/farm/fast/seed0/config.yaml"
    config.write_text(config.read_text().replace("batch_size: 128", "batch_size: 7"))
    said = command("train", "-m", "env=farm", "seed=0,1", "steps=512").succeeds().out
    assert "2 finished" in said
    assert "agent.batch_size=7" in said


def test_leaving_out_a_key_that_was_chosen_is_another_experiment(tmp_path, retune):
    api.train("farm", {"agent.n_steps": 2}, run_dir="here")
    with pytest.raises(UserError, match=r"agent\.n_steps=2, not 1"):
        api.train("farm", run_dir="here")
    first = api.train("farm", agent=recipe(tmp_path, "agent: {n_steps: 2, loss: huber}")).path
    assert api.train("farm", agent=recipe(tmp_path, "agent: {n_steps: 2}")).path != first


LOSS = "def loss(predictions, labels): return {} * (predictions - labels) ** 2\n"


@pytest.mark.parametrize(
    ("named", "edited"),
    [("one.py:loss", "one.py"), ("two:loss", "two.py"), ("outer.py:loss", "three.py")],
)
def test_code_is_known_by_its_content(tmp_path, monkeypatch, named, edited):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "outer.py").write_text("from three import loss\n")
    (tmp_path / edited).write_text(LOSS.format(1))
    overrides = tiny("CartPole-v1", steps=128, **{"agent.loss": named})
    for name in ("old", "mixed"):
        train(tmp_path / name, overrides)
    (tmp_path / edited).write_text(LOSS.format(0))

    for again in (overrides, {"trust": True}):
        with pytest.raises(UserError, match=f"{edited[:-3]}.* has changed.*accept_changes=true"):
            train(tmp_path / "mixed", again | {"steps": 256})
    train(tmp_path / "mixed", overrides | {"steps": 256, "accept_changes": True})
    train(tmp_path / "mixed", {"steps": 320, "trust": True})
    train(tmp_path / "new", overrides)

    names = ("old", "mixed", "new")
    assert [lines(tmp_path / name, "train")[-1]["loss"] > 0 for name in names] == [1, 0, 0]
    assert len({str(read_run(tmp_path / name).settings) for name in names}) == 3
    api.load_policy(tmp_path / "old", trust=True)  # which its loss no longer shapes


def test_no_stale_module_runs_under_a_new_digest(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "space").mkdir()
    for name in ("first", "second"):
        (tmp_path / f"{name}.py").write_text("from space import shared\nloss = shared.loss\n")

    def last_loss(named, factor):
        (tmp_path / "space/shared.py").write_text(LOSS.format(factor))
        run = train(None, tiny("CartPole-v1", steps=128, seed=next(seeds), **{"agent.loss": named}))
        return lines(run.path, "train")[-1]["loss"]

    seeds = iter(range(9))
    (tmp_path / "space/shared.py").write_text(LOSS.format(1.0))
    importlib.import_module("space.shared")  # as in a notebook, before any run
    assert last_loss("first.py:loss", 0) == 0
    assert last_loss("second.py:loss", 1) > 0
    assert last_loss("first.py:loss", 1) > 0


def test_code_in_a_notebook_is_known_too(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "__main__", notebook := ModuleType("__main__"))
    overrides = tiny("CartPole-v1", steps=64, **{"agent.loss": "__main__:loss"})
    for factor, steps in ((1, 64), (1, 128)):
        exec(LOSS.format(factor), vars(notebook))
        train(tmp_path / "run", overrides | {"steps": steps})
    exec(LOSS.format(2), vars(notebook))
    with pytest.raises(UserError, match="__main__ has changed"):
        train(tmp_path / "run", overrides)


def test_a_changed_environment_is_not_evaluated_unasked(tmp_path):
    text = "import gymnasium\ndef make(): return gymnasium.make('CartPole-v1', 1{})\n"
    (tmp_path / "env.py").write_text(text.format(1))
    train(tmp_path / "run", tiny("env.py:make", steps=64))
    (tmp_path / "env.py").write_text(text.format(1), newline="\r\n")
    api.load_policy(tmp_path / "run", trust=True)
    (tmp_path / "env.py").write_text(text.format(0))
    with pytest.raises(UserError, match=r"env\.py has changed"):
        api.load_policy(tmp_path / "run", trust=True)
    api.load_policy(tmp_path / "run", trust=True, accept_changes=True)


def test_offline_data_is_known_by_its_content(tmp_path):
    offline = {"env": "farm", "agent.offline": "data", "steps": 256}
    train(tmp_path / "data", {"env": "farm", "steps": 256})
    train(tmp_path / "first", offline)
    train(tmp_path / "data", {"steps": 512})
    with pytest.raises(UserError, match=r"data of agent\.offline has changed"):
        train(tmp_path / "first", offline)
    train(tmp_path / "second", offline)
    assert read_run(tmp_path / "first").settings != read_run(tmp_path / "second").settings
    shutil.rmtree(tmp_path / "data/checkpoint")
    assert train(tmp_path / "second", offline | {"steps": 512}).summary["steps"] == 512


def test_printing_a_sweep_starts_nothing(tmp_path, command):
    said = command("train", "-m", "env=farm", "seed=3,4", "--cfg", "job").succeeds().out
    assert [job["seed"] for job in yaml.safe_load_all(said)] == [3, 4]
    command("train", "-m", "env=farm", "run_dir=a,b").refuses("run_dir")
    command("train", "env=farm", "--cfg", "hydra").refuses("--cfg job")
    assert not [path for path in tmp_path.iterdir() if path.is_dir()]


@pytest.mark.parametrize(
    "line",
    [
        "train env=farm run_dir=~nobody9",
        "train -m env=farm run_dir=~nobody9",
        "train env=~nobody9/a.yaml",
        "train env=farm agent=~nobody9/a.yaml",
        "evaluate run=~nobody9",
        "report runs=~nobody9",
    ],
)
def test_a_home_that_does_not_exist_is_named(command, line):
    command(*line.split()).refuses("~nobody9", "home")


def test_a_finished_run_names_the_budget_that_ended_it(tmp_path, capsys):
    train(tmp_path / "run", {"env": "farm", "agent": "tabular", "steps": 1e9, "minutes": 0.001})
    api.train(run_dir="run", steps=2e9, overrides={"log.quiet": False})
    said = capsys.readouterr().out
    assert ("minutes=0.001" in said, "steps" in said) == (True, False)
    assert summary(tmp_path / "run")["steps"] < 1e9


def test_an_unknown_key_gets_no_far_fetched_hint():
    with pytest.raises(UserError, match=r"Unknown key agent\.init\. --help"):
        planned("env=farm agent.init=x")
