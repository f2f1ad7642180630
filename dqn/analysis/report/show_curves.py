"""The learning curves of a suite, as charts and as a table."""

import math
from collections.abc import Iterator
from functools import partial

import numpy as np

from dqn.analysis.report.curves import Band, Curve, Panel, make_panel
from dqn.analysis.report.exhibits import Chart, file_words
from dqn.analysis.report.lacks import FAILURES, Lack, explain
from dqn.analysis.report.logs import FEWEST_GAMES, RECENT_SHARE, Clock, Measure
from dqn.analysis.report.plot_curves import MEASURE_NAMES, plot_curves
from dqn.analysis.report.style import Colours
from dqn.analysis.report.suites import Suite
from dqn.analysis.report.tables import Cell, Table
from dqn.published.curves import Baseline

_VIEWS: tuple[tuple[Measure, Clock], ...] = (
    ("training", "steps"),
    ("training", "seconds"),
    ("eval", "steps"),
    ("policy_value", "steps"),
    ("q_error", "steps"),
)
_OFFLINE_VIEW: tuple[Measure, Clock] = ("mean_max_q", "steps")
"""It shows whether values settle or run away, and needs no environment."""
_BANDS: dict[Band, str] = {
    "range": ", and its band runs from the lowest seed to the highest",
    "ci": ", and its band is Student's 95% confidence interval for that mean",
    "none": "",
}


def all_panels(suite: Suite, baselines: list[Baseline], band: Band = "range") -> list[Panel]:
    views = (*_VIEWS, _OFFLINE_VIEW) if suite.has_offline else _VIEWS
    panels = (
        make_panel(suite, env, *view, baselines, band) for view in views for env in suite.envs
    )
    return [panel for panel in panels if panel.curves]


def curve_charts(suite: Suite, panels: list[Panel], colours: Colours) -> Iterator[Chart]:
    """For Atari a chart for each view, with a panel for each game; otherwise one for all views."""
    charts: dict[tuple[str, str], list[Panel]] = {}
    for panel in panels:
        name, title = _view(panel) if suite.is_atari else ("curves", "Learning curves")
        charts.setdefault((name, title), []).append(panel)
    for (name, title), own in charts.items():
        credits = {f"{b.label}: {b.credit}": None for panel in own for b in panel.baselines}
        words = file_words(panel.env if suite.is_atari else _view(panel)[0] for panel in own)
        alone = {
            word: partial(plot_curves, [panel], colours)
            for word, panel in zip(words, own, strict=True)
        }
        yield Chart(name, title, _caption(own), plot_curves(own, colours), tuple(credits), alone)


def _view(panel: Panel) -> tuple[str, str]:
    """A name for a file, and a title."""
    clock = "time" if panel.unit == "seconds" else panel.unit
    return f"{panel.measure}-by-{clock}", f"{MEASURE_NAMES[panel.measure]} against {clock}"


def curve_points(panels: list[Panel]) -> Table:
    rows: list[list[Cell]] = [
        [curve.label, panel.env, panel.measure, panel.unit, *point]
        for panel in panels
        for curve in panel.curves
        for point in _points(curve)
    ]
    columns = ["Method", "Env", "Measure", "Unit", "At", "Mean", "Lowest", "Highest", "Seeds"]
    columns += ["Without a value", "Mean low", "Mean high"]
    return Table("curves", "Points of the curves", "", columns, rows)


def _points(curve: Curve) -> Iterator[list[Cell]]:
    seeds = curve.seeds
    is_listed = (seeds > 0) | curve.has_failed | (curve.lacks == Lack.LOST).any(axis=0)
    columns = [curve.marks.round(6), curve.mean, curve.low, curve.high, *curve.interval]
    numbers = np.column_stack(columns)
    for point, count, lacks in zip(
        *(each[is_listed].tolist() for each in (numbers, seeds, curve.lacks.T)), strict=True
    ):
        *known, low, high = [None if math.isnan(number) else number for number in point]
        yield [*known, count, explain(lacks) if any(lacks) else "", low, high]


def _caption(panels: list[Panel]) -> str:
    curves = [curve for panel in panels for curve in panel.curves]
    failures = {
        Lack(lack) for curve in curves for lack in np.unique(curve.lacks[:, curve.has_failed])
    }
    reasons = ", or ".join(lack.reason for lack in FAILURES if lack in failures)
    sentences = {
        f"A line is the mean over seeds{_BANDS[panels[0].band]}.": (
            any(len(curve.lacks) > 1 for curve in curves)
        ),
        "Each line is a single seed.": all(len(curve.lacks) == 1 for curve in curves),
        "It is dotted where only some seeds have a value.": (
            any(curve.is_partial.any() for curve in curves)
        ),
        "Crosses at the foot mark where there is no mean, since a seed has failed: "
        f"{reasons}.": bool(reasons),
        "A seed has no value around a gap in its log.": (
            any((curve.lacks == Lack.LOST).any() for curve in curves)
        ),
        "A training score includes exploration, and is the mean of the games that ended in the "
        f"preceding {RECENT_SHARE:.0%} of the line's length, or the last {FEWEST_GAMES} if those "
        "are more.": (any(panel.measure == "training" for panel in panels)),
        "Time is wall time, on whatever machine each run had.": (
            any(panel.unit == "seconds" for panel in panels)
        ),
        "A published curve is cut once it has both outlasted and outscored these runs; its final "
        "score is then under the title.": any(panel.baselines for panel in panels),
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)
