import shutil

import numpy as np
import pytest

from dqn.analysis.report.curves import choose_baselines, make_panel
from dqn.analysis.report.labels import label_all
from dqn.analysis.report.plot_curves import shown_part
from dqn.analysis.report.runs import find_runs
from dqn.analysis.report.scores import score_runs
from dqn.analysis.report.suites import sort_into_suites
from dqn.errors import UserError
from dqn.published.curves import BASELINES
from dqn.published.games import game_table
from dqn.settings.run import Settings


@pytest.fixture
def suite(tmp_path):
    def read():
        [only] = sort_into_suites(find_runs(str(tmp_path)))
        return only

    return read


@pytest.mark.parametrize(
    ("other", "labels"),
    [
        (
            {"changes": {"protocol.sticky": 0}},
            ["fast protocol.sticky=0.25", "fast protocol.sticky=0"],
        ),
        ({"protocol": "nature"}, ["fast protocol=sticky", "fast protocol=nature"]),
        ({"agent": "nature"}, ["fast", "nature"]),
        (
            {"changes": {"agent.target.kind": "greedy"}},
            ["fast target=advantage", "fast target=greedy"],
        ),
        ({"changes": {"steps": 7, "device": "cpu", "eval.every_steps": 0}}, ["fast"]),
    ],
)
def test_e4_runs_are_pooled_only_if_they_learn_alike(make_run, suite, other, labels):
    make_run("a")
    make_run("b", seed=1, **other)
    assert [method.label for method in suite().methods] == labels


def test_each_ablation_names_only_what_it_changes():
    base = {"agent.name": "r", "agent.a": 1, "agent.b": 1, "agent.c": True}
    variants = [
        base | change for change in ({}, {"agent.a": 2}, {"agent.b": 0}, {"agent.c": False})
    ]
    assert label_all(variants) == ["r", "r a=2", "r b=0", "r c=false"]


@pytest.mark.parametrize(
    ("changes", "labels"),
    [
        (
            [{"sources.agent.loss": "ab" * 32}, {"sources.agent.loss": "cd" * 32}, {}],
            ["r sources.agent.loss=abababab", "r sources.agent.loss=cdcdcdcd", "r"],
        ),
        (
            [{"agent.loss": "huber"}, {"sources.agent.loss": "ab"}],
            ["r loss=huber", "r loss=f.py:f"],
        ),
        ([{}, {"agent.name": "q", "env_args.mode": 1}], ["r", "q env_args.mode=1"]),
        ([{}, {"agent.extra": 1}], ["r", "r extra=1"]),
    ],
)
def test_keys_that_only_some_runs_have_label_them_when_nothing_else_does(changes, labels):
    base = {"agent.name": "r", "agent.loss": "f.py:f"}
    assert label_all([base | change for change in changes]) == labels


def test_runs_with_other_code_are_not_pooled(make_run, report, monkeypatch):
    plain = Settings.experiment
    digests = [{}, {"sources.env": "aa"}, {"sources.env": "bb"}, {"sources.env": "bb"}]
    for seed in range(4):
        make_run(f"{seed}", env="mine:Env", kind="vector", seed=seed)
    monkeypatch.setattr(Settings, "experiment", lambda self: plain(self) | digests[self.seed])
    written = report()
    assert [row["Seeds"] for row in written.rows("mine-env-scores.csv")] == ["1", "1", "2"]
    [row] = written.rows("mine-env-settings.csv")
    assert list(row.values()) == ["sources.env", "(none)", "aa", "bb"]


def test_shortened_labels_stay_distinct():
    variants = [
        {"agent.name": "r"} | {f"agent.{key}": first for key in "abc"} | {"agent.d": last}
        for last, first in enumerate([0, 0, 1, 1])
    ]
    labels = label_all(variants)
    assert labels[:2] == ["r a=0 b=0 c=0 and 1 more", "r a=0 b=0 c=0 and 1 more (2)"]


def test_of_two_copies_of_a_seed_only_the_longer_counts(make_run, suite, tmp_path):
    short, long = make_run("a", steps=500), make_run("b")
    shutil.copytree(long, tmp_path / "runs/c")
    [method] = suite().methods
    assert [run.path for run in method.runs["Pong"]] == [long]
    assert {run.path for run in method.copies} == {short, tmp_path / "runs/c"}


def test_runs_are_scored_where_the_shortest_finished_one_ends(make_run, suite):
    make_run("short", lambda step: step)
    make_run("long", lambda step: step, seed=1, steps=3000)
    make_run("begun", lambda step: step, seed=2, steps=200, finished=False)
    make_run("going", lambda step: step, seed=3, steps=1500, finished=False)

    def scores(steps):
        found = score_runs(suite(), "training", steps).of_run
        return {run.path.name: score for run, score in found.items()}

    assert scores(None) == {"short": 955, "long": 955, "going": 955}
    assert scores(2000) == {"long": 1905}


def test_a_curve_has_the_mean_and_range_of_the_seeds_that_got_so_far(make_run, suite):
    make_run("a", 1.0, steps=600)
    make_run("b", 5.0, seed=1, steps=1200)
    [curve] = make_panel(suite(), "Pong", "training", "steps", []).curves
    points = np.column_stack([curve.marks, curve.mean, curve.low, curve.high, curve.seeds])
    assert points[[29, 30, -1]].tolist() == [
        [2400, 3, 1, 5, 2],
        [2480, 5, 5, 5, 1],
        [4800, 5, 5, 5, 1],
    ]
    assert make_panel(suite(), "Pong", "training", "seconds", []).curves[0].marks[-1] == 12


@pytest.mark.parametrize(
    ("run", "measure", "clock", "names"),
    [
        ({}, "training", "steps", ["dqn", "rainbow"]),
        ({}, "training", "seconds", []),
        ({}, "eval", "steps", ["btr"]),
        ({"env": "Defender"}, "training", "steps", []),
        ({"changes": {"protocol.sticky": 0.1}}, "training", "steps", []),
        ({"changes": {"protocol.limit_frames": 400}}, "training", "steps", []),
        ({"protocol": "nature"}, "training", "steps", []),
        ({"protocol": "nature"}, "eval", "steps", ["drq"]),
    ],
)
def test_published_curves_need_a_matching_protocol(make_run, suite, run, measure, clock, names):
    make_run("a", evaluation=lambda _: {"score": 0}, **run)
    panel = make_panel(suite(), run.get("env", "Pong"), measure, clock, list(BASELINES))
    assert [baseline.name for baseline in panel.baselines] == names


@pytest.mark.parametrize(("score", "frames"), [(-21, 2e6), (9, 20e6), (21, 200e6)])
def test_a_published_curve_is_shown_until_it_overtakes(make_run, suite, score, frames):
    make_run("a", score)
    panel = make_panel(suite(), "Pong", "training", "steps", list(BASELINES))
    assert max(shown_part(panel.baselines[0], panel)) == frames


def test_choosing_published_curves(make_run):
    runs = find_runs(str(make_run("a", agent="rainbow")))
    for asked, names in {"auto": ["dqn", "rainbow"], "none": [], "drq,dqn": ["drq", "dqn"]}.items():
        assert [baseline.name for baseline in choose_baselines(asked, runs)] == names
    with pytest.raises(UserError, match="Did you mean rainbow"):
        choose_baselines("rainbw", runs)


def test_the_table_gives_dopamines_median_over_55_games():
    shares = [
        (scores[200_000_000] - float(row["random"])) / (float(row["human"]) - float(row["random"]))
        for game, row in game_table().items()
        if (scores := BASELINES[0].scores(game))
    ]
    assert (len(shares), np.median(shares)) == (55, pytest.approx(1.095, abs=0.001))
