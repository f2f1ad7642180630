import json
import runpy
import shlex
import subprocess
import sys

import pytest


@pytest.fixture
def plan(monkeypatch, capsys, tmp_path):
    """Run the command in this process, which saves starting Python, and give what it printed."""

    def run(arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["dqn.plan", *shlex.split(arguments)])
        monkeypatch.delitem(sys.modules, "dqn.plan", raising=False)
        runpy.run_module("dqn.plan", run_name="__main__")
        return capsys.readouterr()

    return run


def test_json_is_all_that_is_printed_and_nothing_heavy_is_imported(tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", "dqn.plan", "mdp=farm", "format=json"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    answer = json.loads(done.stdout)
    assert answer["V"] == pytest.approx({"rich": 529.0698, "poor": 470.9302}, abs=1e-4)
    assert answer["Q"]["poor"] == pytest.approx({"plant": 439.0698, "fallow": 470.9302}, abs=1e-4)
    assert answer["policy"] == {"rich": ["plant"], "poor": ["fallow"]}
    assert answer["start_value"] == answer["V"]["rich"]
    assert answer["converged"] is True
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "scipy" in imported
    assert not imported & {"torch", "ale_py", "gymnasium", "matplotlib"}
    assert not list(tmp_path.iterdir())


def test_the_table(plan):
    lines = [line.split() for line in plan("mdp=farm").out.splitlines()]
    assert ["poor", "470.9302", "439.0698", "470.9302", "fallow"] in lines


def test_a_capped_run_shows_its_sweeps_and_warns(plan):
    printed = plan("mdp=grid4x4 policy=uniform method=sweeps max_iterations=3 show_sweeps=true")
    assert printed.out.index("Iteration 2") < printed.out.index("-1.7500")
    assert "Did not converge in 3 iterations" in printed.out
    assert "Raise max_iterations" in printed.err


def test_each_horizon_as_json(plan):
    answer = json.loads(plan("mdp=farm gamma=1 horizon=3 show_sweeps=true format=json").out)
    assert [sweep["V"]["rich"] for sweep in answer["sweeps"]] == pytest.approx([100, 119, 193.8])


def test_a_printed_policy_can_be_evaluated(plan, tmp_path):
    best = json.loads(plan("mdp=grid4x4 method=policy_iteration initial_policy=up format=json").out)
    (tmp_path / "best.json").write_text(json.dumps(best["policy"]))
    evaluated = json.loads(plan("mdp=grid4x4 policy=best.json format=json").out)
    assert evaluated["V"] == pytest.approx(best["V"])
    assert evaluated["V"]["3"] == pytest.approx(-3)


def test_a_figure(plan, tmp_path):
    plan("mdp=FrozenLake-v1 figure=new/lake.svg")
    assert ">0.542<" in (tmp_path / "new/lake.svg").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "mdp is required"),
        ("mdp=farm gamma=1.5", "gamma=1.5"),
        ("mdp=farm gamma=1", "unbounded from these states: rich, poor"),
        ("mdp=grid4x4 policy=up", "never finishes from these states: 1, 2, 3, 5"),
        ("mdp=farm policy=unifrom", "Did you mean uniform"),
        ("mdp=farm method=sweeps", "It evaluates a policy"),
        ("mdp=farm initial_policy=plant", "needs method=policy_iteration"),
        ("mdp=farm figure=true", "must name a file ending in .png"),
    ],
)
def test_a_mistake_exits_with_its_cause(plan, arguments, message):
    with pytest.raises(SystemExit, match=message):
        plan(arguments)
