"""`dqn.train -m` with Optuna as its sweeper, and with presets of one's own."""

import pytest
import yaml

from dqn.cli.hydra_setup import HydraSetup
from dqn.cli.overrides import read_choices
from dqn.cli.search import search
from dqn.errors import UserError
from dqn.settings import layers
from dqn.settings.run import TrainKeys
from tests.support.runs import lines, snapshot

SEARCH = ("-m", "env=farm", "agent=tabular", "steps=500", "hydra/sweeper=optuna")


def test_a_search_finds_its_best_trial_and_is_not_run_twice(tmp_path, command):
    line = (*SEARCH, "agent.gamma=tag(log,interval(0.5,0.9))", "hydra.sweeper.n_trials=2")
    said = command("train", *line).succeeds().out
    values = {run: lines(run, "eval")[-1]["policy_value"] for run in tmp_path.glob("runs/farm/*/*")}
    best = max(values, key=values.get)
    assert len(set(values.values())) == 2
    assert said.splitlines()[-1].startswith("Best trial: policy_value=")
    assert said.endswith(f"{best.relative_to(tmp_path)}\n")
    [results] = tmp_path.glob("runs/.sweeps/*/optimization_results.yaml")
    assert yaml.safe_load(results.read_text())["best_value"] == values[best]

    before = snapshot(best)
    again = command("train", *line, "objective=q_error").succeeds().out
    assert "2 finished, 0 to run" in again
    assert snapshot(best) == before
    least_error = min(values, key=lambda run: lines(run, "eval")[-1]["q_error"])
    assert again.endswith(f"{least_error.relative_to(tmp_path)}\n")


def test_a_refused_trial_does_not_end_the_search(command):
    grid = ("hydra/sweeper/sampler=grid", "hydra.sweeper.n_jobs=1", "agent.gamma=choice(2,0.5,3)")
    child = command("train", *SEARCH, *grid).refuses("did not finish (2)", "agent.gamma=3")
    assert "gamma=0.5" in child.out.splitlines()[-1]


def test_a_config_dir_gives_a_sweep_its_recipe_and_its_preset(tmp_path, command):
    files = {
        "agent/mine.yaml": "defaults: [tabular]\nsteps: 500",
        "launcher/one.yaml": "defaults: [local]\nhydra: {sweeper: {params: {seed: '7'}}}",
    }
    for name, text in files.items():
        (tmp_path / "my" / name).parent.mkdir(parents=True)
        (tmp_path / "my" / name).write_text(text, "utf-16")
    child = command("train", "-m", "--config-dir", "my", "env=farm", "agent=mine", "launcher=one")
    assert "1 at a time" in child.succeeds().out
    assert len(list(tmp_path.glob("runs/farm/mine-*/seed7/summary.json"))) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("hydra: {}\nhydra: {}", "hydra is repeated"),
        ("partition: gpu", "partition is unknown"),
        ("defaults: [mine]", "cycle"),
        ("defaults: [slrum]", "slrum"),
    ],
)
def test_a_fault_in_a_launcher_preset_is_named(tmp_path, text, cause):
    (tmp_path / "launcher").mkdir()
    (tmp_path / "launcher/mine.yaml").write_text(text)
    with layers.using_config_dir(str(tmp_path)), pytest.raises(UserError, match=cause):
        HydraSetup(["launcher=mine"])


@pytest.mark.parametrize(
    ("typed", "for_hydra", "cause"),
    [
        ("seed=1", "objective=null", "nothing to search"),
        ("seed=0,1 eval.every_steps=0", "objective=null", "eval.every_steps=0"),
        ("seed=0,1 agent=fsat", "objective=null", "^agent=fsat"),
        ("seed=0,1", "objective=score", "There are: policy_value"),
        ("seed=0,1", "hydra.sweeper.n_trails=2", "n_trails"),
        ("seed=0,1", "hydra.sweeper.n_jobs=0", "at least 1"),
    ],
)
def test_a_search_that_cannot_work_is_refused(tmp_path, typed, for_hydra, cause):
    values = read_choices(TrainKeys, ["env=farm", f"run_dir={tmp_path}", *typed.split()], True)
    with pytest.raises(UserError, match=cause):
        search(values, HydraSetup(["hydra/sweeper=optuna", for_hydra]), print_only=False)


def test_an_interval_needs_a_search(command):
    command("train", "-m", "env=farm", "agent.gamma=interval(0,1)").refuses("hydra/sweeper=optuna")
