import re

import numpy as np
import pytest

from dqn.analysis.report.logs import read_log
from dqn.analysis.report.runs import find_runs
from dqn.basics import Episode
from dqn.errors import UserError
from dqn.runs.metrics import Metrics


def test_runs_are_found_at_any_depth_and_once_each(make_run, tmp_path):
    first, second = make_run("a"), make_run("b/c,d/e", seed=1)
    (tmp_path / "runs/b/circle").symlink_to(tmp_path / "runs")
    (tmp_path / "runs/config.yaml").write_text("not: ours")
    assert [run.path for run in find_runs(str(tmp_path))] == [first, second]
    assert [run.seed for run in find_runs(f"{first},{tmp_path / 'runs'}")] == [0, 1]
    assert [run.seed for run in find_runs(str(second))] == [1]


def test_a_folder_without_runs_is_refused_by_name(make_run, tmp_path):
    (tmp_path / "empty").mkdir()
    for name in ("empty", "absent"):
        with pytest.raises(UserError, match=re.escape(str(tmp_path / name))):
            find_runs(f"{make_run(name)},{tmp_path / name}")


@pytest.mark.parametrize(
    ("name", "damage", "words"),
    [
        ("metrics.jsonl", lambda text: text.replace('"step": 30,', "#"), "line 3"),
        ("metrics.jsonl", lambda text: text.replace('"step": 30,', ""), "line 3: step"),
        ("metrics.jsonl", lambda text: text.replace(": 30,", ": NaN,"), "line 3: step"),
        ("metrics.jsonl", lambda text: text[:-5], "ends at step 990"),
        ("config.yaml", lambda text: text[:50], "config.yaml"),
        ("summary.json", lambda text: text[:20], "damaged"),
        ("summary.json", lambda text: text.replace("1000", '"many"'), "steps"),
    ],
)
def test_a_damaged_file_is_refused_by_name(make_run, name, damage, words):
    path = make_run("a") / name
    path.write_text(damage(path.read_text()))
    with pytest.raises(UserError, match=words) as refusal:
        find_runs(str(path.parent))
    assert str(path) in str(refusal.value)


@pytest.mark.parametrize("name", ["metrics.jsonl", "config.yaml"])
def test_a_missing_file_is_refused_by_name(make_run, name):
    path = make_run("a")
    (path / name).unlink()
    with pytest.raises(UserError, match=name):
        find_runs(str(path))


def test_a_live_run_may_end_in_half_a_line_and_hold_a_nan_loss(make_run):
    path = make_run("a", finished=False)
    with (path / "metrics.jsonl").open("a") as log:
        log.write('{"kind": "train", "step": 1005, "seconds": 11, "loss": NaN}\n{"kind": "epi')
    [run] = find_runs(str(path))
    assert (run.steps, run.finished) == (1005, False)


def test_r6_steps_that_were_played_twice_count_once(tmp_path):
    first = Metrics(tmp_path)
    first.episodes([Episode(100, 1.0, 9, False)], 1)
    saved = first.state()
    first.episodes([Episode(150, 99.0, 9, False)], 2)
    first.close()
    second = Metrics(tmp_path, saved, 100)
    second.episodes([Episode(150, 2.0, 9, False), Episode(200, 3.0, 9, False)], 2)
    second.close()
    trace = read_log(tmp_path / "metrics.jsonl").traces["training"]
    assert (trace.clocks["steps"].tolist(), trace.values.tolist()) == ([100, 150, 200], [1, 2, 3])


def test_a_training_score_spans_a_tenth_of_the_run_and_ten_games_at_least(make_run):
    log = read_log(make_run("a", lambda step: step, steps=2000) / "metrics.jsonl")

    def at(*marks):
        return log.values_at("training", "steps", np.array(marks))

    np.testing.assert_equal(at(5, 30, 1000, 2000), [np.nan, 20, 905, 1905])
    np.testing.assert_equal(at(500), [455])
    np.testing.assert_equal(at(2001), [np.nan])


def test_evaluations_are_joined_by_lines_and_the_first_may_be_a_little_late(make_run):
    log = read_log(make_run("a", evaluation=lambda step: {"score": step}) / "metrics.jsonl")
    values = log.values_at("eval", "steps", np.array([400, 498, 600, 1000, 1001]))
    np.testing.assert_equal(values, [np.nan, 500, 600, 1000, np.nan])


def test_mdp_files_of_one_name_are_told_apart_by_content(make_run, tmp_path):
    for name, content in {"a": "gamma: 0.9", "b": "gamma: 0.5", "c": "gamma: 0.9"}.items():
        (make_run(name, env=f"{name}/my.yaml", kind="finite") / "mdp.yaml").write_text(content)
    a, b, c = (run.env for run in find_runs(str(tmp_path)))
    assert a == c != b
