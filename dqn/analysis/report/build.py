"""A report from start to finish."""

from pathlib import Path

from dqn.analysis.report.curves import Band, choose_baselines
from dqn.analysis.report.exhibits import Chapter, Exhibit, Remark, file_words
from dqn.analysis.report.legend import name_and_colour
from dqn.analysis.report.output import ReportFolder
from dqn.analysis.report.page import PAGE, render_files
from dqn.analysis.report.runs import find_runs
from dqn.analysis.report.scores import choose_measure, score_runs
from dqn.analysis.report.show_curves import all_panels, curve_charts, curve_points
from dqn.analysis.report.show_logs import cut_evaluations, log_gaps, time_limits
from dqn.analysis.report.show_runs import doubtful_runs, runs_table, settings_table
from dqn.analysis.report.show_scores import beside_the_paper, definition, score_exhibits
from dqn.analysis.report.style import Colours, house_style
from dqn.analysis.report.suites import Suite, sort_into_suites
from dqn.errors import UserError, user_path
from dqn.published.curves import Baseline


def write_report(
    runs: str,
    out: str,
    score: str,
    steps: int | None,
    published: str,
    figures: str,
    band: Band,
    names: str | None,
    colours: str | None,
    panels: bool,
) -> Path:
    """Takes the keys of `dqn.report`, and returns the path of the page."""
    folder = ReportFolder(user_path(out))
    folder.check_free([PAGE])
    found = find_runs(runs)
    if steps and steps > (longest := max(run.steps for run in found)):
        raise UserError(f"steps={steps} is beyond every run: the longest has {longest}.")
    baselines = choose_baselines(published, found)
    suites, palette = name_and_colour(sort_into_suites(found), names or "", colours or "")
    with house_style():
        chapters = [
            _chapter(name, suite, score, steps, baselines, band, palette)
            for name, suite in zip(file_words(each.name for each in suites), suites, strict=True)
        ]
        folder.replace(render_files(chapters, found, figures, panels))
    return folder.path / PAGE


def _chapter(
    name: str,
    suite: Suite,
    score: str,
    steps: int | None,
    baselines: list[Baseline],
    band: Band,
    colours: Colours,
) -> Chapter:
    scores = score_runs(suite, choose_measure(suite, score), steps)
    panels = all_panels(suite, baselines, band)
    exhibits: list[Exhibit] = [
        *doubtful_runs(suite, scores),
        *log_gaps(suite),
        *cut_evaluations(suite),
        *curve_charts(suite, panels, colours),
        Remark("How runs are scored", definition(scores, steps)),
        *score_exhibits(suite, scores, colours),
        *beside_the_paper(suite, score_runs(suite, "eval", steps), colours),
        *time_limits(suite),
        *settings_table(suite),
        runs_table(suite, scores),
    ]
    return Chapter(name, suite.name, exhibits, curve_points(panels))
