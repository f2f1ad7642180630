"""What a reader must know of the logs: their gaps, and the games that did not end by themselves."""

from collections.abc import Iterator

from dqn.analysis.report.exhibits import Exhibit, Remark
from dqn.analysis.report.runs import Run
from dqn.analysis.report.suites import Suite
from dqn.analysis.report.tables import Cell, Table

_RUN = ["Env", "Method", "Seed"]


def log_gaps(suite: Suite) -> Iterator[Table]:
    rows = [
        [*names, int(first), int(last), str(run.path)]
        for run, names in _named_runs(suite)
        for first, last in run.log.gaps["steps"]
    ]
    if rows:
        caption = (
            "The log has lost its lines between these steps. The run has no value wherever one "
            "would be averaged or interpolated across a gap."
        )
        columns = [*_RUN, "From step", "To step", "Folder"]
        yield Table("gaps", "Gaps in the logs", caption, columns, rows)


def cut_evaluations(suite: Suite) -> Iterator[Table]:
    rows = [
        [*names, len(steps), min(steps), max(steps), str(run.path)]
        for run, names in _named_runs(suite)
        if (steps := run.log.cut_evaluations)
    ]
    if rows:
        caption = (
            "These evaluations are left out, as they are not known to be of whole games: with "
            "eval.thrifty, dqn 0.1.0 cut games early, and each has a game that did not end. "
            "dqn.evaluate scores a run on whole games."
        )
        columns = [*_RUN, "Left out", "First at step", "Last at step", "Folder"]
        yield Table("cut-evaluations", "Evaluations left out", caption, columns, rows)


def time_limits(suite: Suite) -> Iterator[Exhibit]:
    runs = [(run.log, names) for run, names in _named_runs(suite)]
    tallies = {
        "evaluation": [log.evaluation_games for log, _ in runs],
        "training": [log.training_games for log, _ in runs],
    }
    sentences = []
    for kind, each in tallies.items():
        if known := [games for games in each if games.at_limit is not None]:
            count = f"{sum(games.at_limit or 0 for games in known):,}"
            if all(games.played is not None for games in known):
                count += f" of {sum(games.played or 0 for games in known):,}"
            where = f", in the {len(known)} of {len(each)} logs that say" * (len(known) < len(each))
            sentences.append(f"{count} {kind} games met the time limit{where}.")
    if sentences:
        yield Remark(
            "Time limit", " ".join([*sentences, "Such a game counts, with its score so far."])
        )
    if any(games.at_limit for each in tallies.values() for games in each):
        rows = [[*names, *log.evaluation_games, *log.training_games] for log, names in runs]
        counts = [
            f"{kind.capitalize()} games{which}" for kind in tallies for which in ("", " at limit")
        ]
        caption = "Over each whole run. A dash is a count that the log does not give."
        yield Table("time-limit", "", caption, [*_RUN, *counts], rows)


def _named_runs(suite: Suite) -> Iterator[tuple[Run, list[Cell]]]:
    for method in suite.methods:
        for runs in method.runs.values():
            for run in runs:
                yield run, [run.env, method.label, str(run.seed)]
