"""What a suite is made of: its runs, and the settings that tell its methods apart."""

from collections.abc import Iterator

from dqn.analysis.report.labels import differing_keys, spell
from dqn.analysis.report.lacks import Lack
from dqn.analysis.report.runs import Run
from dqn.analysis.report.scores import Scores
from dqn.analysis.report.suites import Suite
from dqn.analysis.report.tables import Cell, Table

ABSENT = "(none)"
_COLUMNS = ["Env", "Method", "Seed", "Steps", "Seconds", "Score", "Status", "Folder"]


def runs_table(suite: Suite, scores: Scores) -> Table:
    return Table("runs", "All runs", "", _COLUMNS, [row for _, row in _rows(suite, scores)])


def doubtful_runs(suite: Suite, scores: Scores) -> Iterator[Table]:
    rows = [row for run, row in _rows(suite, scores) if not (run.finished and run in scores.of_run)]
    if rows:
        caption = "An unfinished run is still going, or was stopped. Its curve is drawn so far."
        yield Table("unfinished", "Unfinished or uncounted runs", caption, _COLUMNS, rows)


def settings_table(suite: Suite) -> Iterator[Table]:
    variants = [method.settings for method in suite.methods]
    if keys := differing_keys(variants):
        rows = [
            [key, *(spell(variant[key]) if key in variant else ABSENT for variant in variants)]
            for key in keys
        ]
        columns = ["Key", *(method.label for method in suite.methods)]
        caption = "Runs are pooled only if they agree in every setting that affects learning."
        yield Table("settings", "Settings that differ", caption, columns, rows)


def _rows(suite: Suite, scores: Scores) -> Iterator[tuple[Run, list[Cell]]]:
    for method in suite.methods:
        for run in [*(run for runs in method.runs.values() for run in runs), *method.copies]:
            status = "finished" if run.finished else "unfinished"
            if run in method.copies:
                status += "; left out as a second copy of its seed"
            elif run not in scores.of_run:
                step = scores.steps.get(run.env)
                status += f"; no score at step {step:,}" if step else "; no score"
                if (lack := scores.lacks.get(run)) and lack is not Lack.NOT_REACHED:
                    status += f": {lack.reason}"
            for first, last in run.log.gaps["steps"]:
                status += f"; its log lacks steps {first:,.0f} to {last:,.0f}"
            progress = [run.steps, run.log.end["seconds"], scores.of_run.get(run)]
            yield run, [run.env, method.label, str(run.seed), *progress, status, str(run.path)]
