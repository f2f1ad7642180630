"""A grid of learning curves."""

import math
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, MaxNLocator, NullLocator

from dqn.analysis.report.curves import Band, Curve, Panel
from dqn.analysis.report.labels import printable
from dqn.analysis.report.logs import Measure
from dqn.analysis.report.style import GREY, INK, Colours, Ticks, draw_line, figure_with_legend
from dqn.analysis.report.tables import readable
from dqn.basics import Array
from dqn.published.curves import BASELINES, Baseline

MEASURE_NAMES: dict[Measure, str] = {
    "training": "Training score",
    "eval": "Evaluation score",
    "policy_value": "Value of the greedy policy",
    "q_error": "Largest distance from Q*",
    "mean_max_q": "Mean of the largest Q",
}
LOG_AXIS_RATIO = 5
"""When one curve is this many times as long as another, a linear axis would hide the shorter."""

_MARKERS = {baseline.name: marker for baseline, marker in zip(BASELINES, "os^D", strict=True)}
_LEFT, _RIGHT, _TOP, _BOTTOM = 0.72, 0.18, 0.34, 0.5  # inches around each panel
_metric = EngFormatter(sep="")


def plot_curves(panels: Sequence[Panel], colours: Colours) -> Figure:
    """Panels of one measure are titled by environment, and others by measure."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3 if len(panels) < 10 else 5)
    rows = math.ceil(len(panels) / columns)
    width, height = {1: (5.6, 3.4), 2: (4.2, 3.0), 3: (3.6, 2.7), 5: (2.6, 2.2)}[columns]
    figure = figure_with_legend(columns * width, rows * height, _legend(panels, colours))
    by_env = len({(panel.measure, panel.unit) for panel in panels}) == 1
    logarithmic = any(long > LOG_AXIS_RATIO * short for short, long in map(_lengths, panels))
    notes = [_final_scores(panel) for panel in panels]
    note_points = 11 if any(notes) else 0
    inner_size = (width - _LEFT - _RIGHT, height - _TOP - note_points / 72 - _BOTTOM)
    for index, (panel, note) in enumerate(zip(panels, notes, strict=True)):
        row, column = divmod(index, columns)
        # Placed in inches, because a layout engine would lay out every tick several times.
        corner = (column * width + _LEFT, (rows - 1 - row) * height + _BOTTOM)
        axes = figure.add_axes(tuple(([corner, inner_size] / figure.get_size_inches()).flat))
        title = printable(panel.env) if by_env else MEASURE_NAMES[panel.measure]
        axes.set_title(title, pad=6 + note_points)
        axes.annotate(note, (0, 1), (0, 5), "axes fraction", "offset points", size=7.5, c=GREY)
        if by_env and column == 0:
            axes.set_ylabel(MEASURE_NAMES[panel.measure])
        _draw_panel(axes, panel, colours, logarithmic, roomy=columns <= 2)
    return figure


def shown_part(baseline: Baseline, panel: Panel) -> dict[int, float]:
    """A published curve until it has both outlasted and outscored ours; all of it, if never."""
    longest = max(curve.marks[-1] for curve in panel.curves)
    best = np.fmax.reduce(np.concatenate([curve.mean for curve in panel.curves]))
    shown = {}
    for frames, score in baseline.scores(panel.env).items():
        shown[frames] = score
        if frames >= longest and score >= best and len(shown) > 1:
            break
    return shown


def _legend(panels: Sequence[Panel], colours: Colours) -> dict[str, Artist]:
    drawn = {curve.label for panel in panels for curve in panel.curves}
    ours = {
        label: Line2D([], [], color=colours[label], lw=2) for label in colours if label in drawn
    }
    theirs = {b.label: _published_line(b, {}) for panel in panels for b in panel.baselines}
    return {**ours, **theirs}


def _published_line(baseline: Baseline, scores: dict[int, float]) -> Line2D:
    marker = _MARKERS[baseline.name]
    frames, values = list(scores), list(scores.values())
    return Line2D(frames, values, color=INK, lw=1, ls="--", marker=marker, ms=3.5, mfc="white")


def _lengths(panel: Panel) -> tuple[float, float]:
    """Of our shortest curve, and of the longest curve shown."""
    ours = [curve.marks[-1] for curve in panel.curves]
    theirs = [max(shown_part(baseline, panel)) for baseline in panel.baselines]
    return min(ours), max(ours + theirs)


def _final_scores(panel: Panel) -> str:
    """Where the published curves that are cut go on to."""
    by_frames = defaultdict(list)
    for baseline in panel.baselines:
        frames, score = max(baseline.scores(panel.env).items())
        if frames not in shown_part(baseline, panel):
            by_frames[frames].append(f"{baseline.short} {readable(score)}")
    return "; ".join(f"At {_metric(end)}: {', '.join(ends)}" for end, ends in by_frames.items())


def _draw_panel(axes: Axes, panel: Panel, colours: Colours, logarithmic: bool, roomy: bool) -> None:
    shortest, longest = _lengths(panel)
    unit, size = _time_unit(longest) if panel.unit == "seconds" else (panel.unit, 1)
    for baseline in panel.baselines:
        axes.add_line(_published_line(baseline, shown_part(baseline, panel)))
    for curve in panel.curves:
        _draw_curve(axes, curve, size, colours[curve.label], panel.band)
    for row, curve in enumerate(curve for curve in panel.curves if curve.has_failed.any()):
        _draw_failures(axes, curve.marks[curve.has_failed] / size, row, colours[curve.label])
    if logarithmic and shortest > 0:
        axes.set_xscale("log")
        axes.xaxis.set_minor_locator(NullLocator())
        halves = longest < (100 if roomy else 4) * shortest
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if halves else (1,), numticks=6))
        axes.set_xlim(shortest / size / 20, 1.15 * longest / size)
        unit += " (log scale)"
    else:
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axes.set_xlim(0, 1.05 * longest / size or None)
    axes.yaxis.set_major_locator(MaxNLocator(6 if roomy else 5, steps=[1, 2, 5, 10]))
    if panel.measure == "q_error":
        axes.set_ylim(bottom=0)
    if not panel.baselines and not any(np.isfinite(curve.mean).any() for curve in panel.curves):
        axes.set_yticks([])
    axes.xaxis.set_major_formatter(Ticks())
    axes.yaxis.set_major_formatter(Ticks())
    axes.set_xlabel(unit.capitalize())
    axes.grid()


def _draw_curve(axes: Axes, curve: Curve, unit_size: float, colour: str, band: Band) -> None:
    marks, whole = curve.marks / unit_size, np.where(curve.is_partial, np.nan, curve.mean)
    if curve.seeds.max() > 1 and band != "none":
        low, high = curve.interval if band == "ci" else (curve.low, curve.high)
        axes.fill_between(marks, low, high, color=colour, alpha=0.16, lw=0)
    if curve.is_partial.any():
        draw_line(axes, marks, curve.mean, most_marked=0, color=colour, lw=1.2, ls=":", mfc="white")
    draw_line(axes, marks, whole, color=colour, lw=1.8)


def _draw_failures(axes: Axes, marks: Array, row: int, colour: str) -> None:
    heights = np.full(len(marks), 0.03 + 0.04 * row)
    axes.plot(marks, heights, "x", c=colour, ms=4, transform=axes.get_xaxis_transform())


def _time_unit(seconds: float) -> tuple[str, int]:
    name, size = ("hours", 3600) if seconds > 3 * 3600 else ("minutes", 60)
    return (f"{name} of training", size) if seconds > 180 else ("seconds of training", 1)
