"""Runs that have no value: failures, gaps in logs, and games that were cut."""

import json

import numpy as np
import pytest

from dqn.analysis.report.runs import find_runs
from dqn.errors import UserError


def edit_log(run, change):
    """`change` gives each line back, changed or not, or None to drop it."""
    log = run / "metrics.jsonl"
    lines = (change(json.loads(line)) for line in log.read_text().splitlines())
    log.write_text("".join(f"{json.dumps(line)}\n" for line in lines if line))
    return run


def lose(run, first, last, recorded=True):
    if recorded:
        record_gaps(run, [[first, last]])
    return edit_log(run, lambda line: None if first < line["step"] <= last else line)


def record_gaps(run, gaps):
    summary = run / "summary.json"
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"log_gaps": gaps}))


def means(written, name, measure):
    rows = written.rows(f"{name}-curves.csv")
    return {
        float(row["At"]): row["Mean"]
        for row in rows
        if row["Measure"] == measure and row["Unit"] != "seconds"
    }


@pytest.fixture
def cartpole(make_run):
    return lambda *given, **keys: make_run(*given, env="CartPole-v1", kind="vector", **keys)


def test_seeds_that_never_finish_leave_their_method_without_a_mean(make_run, report):
    for agent, finishing in {"fast": 1, "adam": 5}.items():
        for seed in range(5):

            def evaluation(step, finishes=seed < finishing):
                return {"q_error": 1, "policy_value": -2 if finishes or step < 1000 else None}

            keys = {"agent": agent, "seed": seed, "evaluation": evaluation}
            make_run(f"{agent}{seed}", env="grid4x4", kind="finite", **keys)
    written = report()
    adam, fast = written.rows("grid4x4-scores.csv")
    assert (adam["Mean"], fast["Mean"], fast["Lowest"]) == ("-2.0", "", "")
    assert fast["Without a score"].startswith("4 of 5 runs: its greedy policy never finishes")
    assert [row["Method"] for row in written.rows("grid4x4-aggregates.csv")] == ["adam"]
    assert not (written.folder / "grid4x4-improvement.csv").exists()
    points = [
        (row["Mean"], row["Seeds"])
        for row in written.rows("grid4x4-curves.csv")
        if (row["Method"], row["Measure"]) == ("fast", "policy_value")
    ]
    assert points == [("-2.0", "5"), ("", "1")]
    assert "since a seed has failed: its greedy policy never finishes" in written.page


@pytest.mark.parametrize("failing_seeds", [(1,), (0, 1)])
def test_a_game_that_never_ends_does_not_drop_out_of_the_aggregates(
    make_run, report, failing_seeds
):
    for seed in range(2):
        make_run(f"pong{seed}", seed=seed)
        run = make_run(f"boxing{seed}", env="Boxing", seed=seed)
        if seed in failing_seeds:
            edit_log(run, lambda line: line | {"kind": "train"})
    written = report(published="none")
    boxing, pong = written.rows("atari-scores.csv")
    assert (boxing["Mean"], pong["Mean"]) == ("", "0.0")
    assert "no training game has ended" in boxing["Without a score"]
    assert not (written.folder / "atari-aggregates.csv").exists()
    assert "fast has no mean on Boxing" in written.page


def test_runs_that_have_not_got_so_far_are_counted_beside_the_mean(cartpole, report):
    cartpole("done", 3.0)
    cartpole("begun", 9.0, seed=1, steps=100, finished=False)
    written = report()
    [row] = written.rows("cartpole-v1-scores.csv")
    assert (row["Mean"], row["Without a score"]) == ("3.0", "1 of 2 runs: it has not got so far")
    assert "Without a score: fast (1 of 2 runs" in written.page


def test_a_score_that_is_no_number_spoils_only_the_windows_that_hold_it(cartpole):
    [run] = find_runs(str(cartpole("a", lambda step: np.nan if step == 200 else 1.0)))
    values = run.log.values_at("training", "steps", np.array([190, 250, 1000]))
    np.testing.assert_equal(values, [1, np.nan, 1])


def test_nothing_is_averaged_or_drawn_across_a_recorded_gap(cartpole, report):
    run = cartpole("a", lambda step: step, steps=3000, evaluation=lambda step: {"score": step})
    written = report(runs=str(lose(run, 1100, 1700)))
    [gap] = written.rows("cartpole-v1-gaps.csv")
    assert (gap["From step"], gap["To step"]) == ("1100", "1700")
    assert "1 with a gap in the log" in written.page
    training = means(written, "cartpole-v1", "training")
    assert [at for at, mean in training.items() if not mean] == [*range(1150, 2000, 50)]
    assert float(training[2000]) == np.mean(range(1710, 2001, 10))
    evaluations = means(written, "cartpole-v1", "eval")
    assert [evaluations[at] for at in (1000, 1400, 2000)] == ["1000.0", "", "2000.0"]

    [log] = [run.log for run in find_runs(str(run))]
    assert np.isnan(log.values_at("training", "seconds", np.array([18.0, 30.0]))[0])
    assert np.isnan(log.values_at("eval", "steps", np.array([1900])))


def test_a_lost_end_gives_no_score_and_does_not_cut_the_others_short(cartpole, report):
    runs = [
        cartpole(f"{seed}", seed=seed, evaluation=lambda step: {"score": step}) for seed in (0, 1)
    ]
    lose(runs[1], 600, 1000)
    [row] = report(score="eval").rows("cartpole-v1-scores.csv")
    assert (row["At step"], row["Mean"]) == ("1000", "1000.0")
    assert row["Without a score"] == "1 of 2 runs: its log has a gap there"


@pytest.mark.parametrize(
    ("lost", "finished", "gaps"),
    [
        ((0, 2000), True, [(0, 2010)]),
        ((0, 2000), False, [(0, 2010)]),
        ((1500, 5000), False, [(1500, 5000)]),
        ((0, 5000), False, [(0, 5000)]),
        ((4500, 5000), False, []),  # No line need have been due since then.
    ],
)
def test_a_log_that_plainly_lacks_its_start_or_end_has_a_gap(cartpole, lost, finished, gaps):
    path = lose(cartpole("a", steps=5000, finished=finished), *lost, recorded=False)
    [run] = find_runs(str(path))
    assert run.log.gaps["steps"] == gaps


@pytest.mark.parametrize(("period", "gaps"), [(1000, [(2500, 6010)]), (5000, [])])
def test_a_stretch_without_the_lines_that_were_due_is_a_gap(cartpole, period, gaps):
    path = cartpole("a", steps=8000, changes={"log.every_steps": period})
    edit_log(path, lambda line: line if line["step"] % 1000 else line | {"kind": "train"})
    lose(path, 2500, 6000 if gaps else 5000, recorded=False)
    assert find_runs(str(path))[0].log.gaps["steps"] == gaps


def test_a_long_first_game_is_no_gap(cartpole):
    path = lose(cartpole("a", steps=5000), 0, 2000, recorded=False)
    [run] = find_runs(str(edit_log(path, lambda line: line | {"length": 126})))
    assert run.log.gaps["steps"] == []


@pytest.mark.parametrize("gaps", [[[5]], [[9, 2]], "many", [[0, None]]])
def test_a_damaged_list_of_gaps_is_refused(cartpole, gaps):
    record_gaps(path := cartpole("a"), gaps)
    with pytest.raises(UserError, match=r"summary\.json is damaged: log_gaps"):
        find_runs(str(path))


@pytest.mark.parametrize(
    ("thrifty", "more", "counts"),
    [(True, {}, False), (False, {}, True), (True, {"limit_steps": 500}, True)],
)
def test_an_evaluation_counts_only_if_its_games_are_known_to_be_whole(
    cartpole, report, thrifty, more, counts
):
    def evaluation(step):
        return {"score": step, "scores": [step] * 3, "truncated": 2 * (step == 1000)} | more

    cartpole("a", evaluation=evaluation, changes={"eval.thrifty": thrifty})
    written = report(score="eval")
    score = "1000.0" if counts else ""
    assert written.rows("cartpole-v1-runs.csv")[0]["Score"] == score
    assert means(written, "cartpole-v1", "eval") == {500: "500.0", 1000: score}
    assert ("not known to be of whole games" in written.page) != counts
    assert f"{'2 of 6' if counts else '0 of 3'} evaluation games met the time limit" in written.page


def test_training_games_that_met_the_limit_count_and_are_counted(cartpole, report):
    marked = {"truncated": True, "score": 10.0}
    edit_log(cartpole("a"), lambda line: line | marked if line["step"] > 970 else line)
    written = report()
    assert written.rows("cartpole-v1-runs.csv")[0]["Score"] == "3.0"
    assert written.rows("cartpole-v1-time-limit.csv")[0]["Training games at limit"] == "3"
    assert "3 of 100 training games met the time limit" in written.page
