"""Figures of final scores: bars by game, and estimates with their intervals."""

from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, SymmetricalLogLocator

from dqn.analysis.report.comparison import Aggregate, Improvement
from dqn.analysis.report.statistics import Estimate
from dqn.analysis.report.style import (
    GREY,
    INK,
    Colours,
    Ticks,
    figure_with_legend,
    text_inches,
    wrap,
)
from dqn.analysis.report.tables import readable

LINEAR_UP_TO = 300
"""Percent of human. A few games reach thousands, which would flatten all other bars."""
PERCENT_DIGITS = 2
_CLEAR_GROUND = {"color": "white", "pad": 0, "lw": 0}


def plot_bars(percents: Mapping[str, Mapping[str, float]], colours: Colours, table: str) -> Figure:
    """The 2015 paper's chart, from each method's percent of human on each game."""
    games = sorted({game for own in percents.values() for game in own})
    games.sort(key=lambda game: -fmean(own[game] for own in percents.values() if game in own))
    height = max(len(games) * (0.07 + 0.13 * len(percents)), 0.5 + 0.15 * len(games)) + 0.85
    figure = figure_with_legend(8, height, {name: Patch(color=colours[name]) for name in percents})
    [axes] = _row_of_axes(figure, 1, games, height)
    thickness = 0.8 / len(percents)
    for index, (label, own) in enumerate(percents.items()):
        places = [games.index(game) - 0.4 + (index + 0.5) * thickness for game in own]
        bars = axes.barh(places, list(own.values()), thickness, color=colours[label])
        texts = [f"{readable(percent, PERCENT_DIGITS)}%" for percent in own.values()]
        axes.bar_label(bars, texts, padding=3, size=7, color=GREY, bbox=_CLEAR_GROUND)
    axes.axvline(100, color=INK, lw=0.8, ls="--")
    axes.text(100, 1.0, "Human", transform=axes.get_xaxis_transform(), ha="center", va="bottom")
    title = f"Human-normalized score, by the {table} table"
    if max(abs(value) for own in percents.values() for value in own.values()) > LINEAR_UP_TO:
        axes.set_xscale("symlog", linthresh=100)
        axes.xaxis.set_major_locator(SymmetricalLogLocator(base=10, linthresh=100))
        title += " (log scale beyond 100%)"
    axes.margins(x=0.12)
    axes.xaxis.set_major_formatter(lambda value, _: f"{readable(value)}%")
    axes.set_xlabel(title)
    return figure


def plot_aggregates(
    aggregates: Sequence[Aggregate], names: Sequence[str], colours: Colours, unit: str
) -> Figure:
    labels = [wrap(aggregate.label) for aggregate in aggregates]
    figure = _figure_for_rows(labels, max(2.5 * len(names), 5))
    row_of_axes = _row_of_axes(figure, len(names), labels, figure.get_figheight())
    for name, axes in zip(names, row_of_axes, strict=True):
        for row, aggregate in enumerate(aggregates):
            _draw_estimate(axes, row, aggregate.estimates[name], colours[aggregate.label])
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.xaxis.set_major_formatter(Ticks())
        axes.margins(x=0.12)
        axes.set(title=name, xlabel=unit)
    return figure


def plot_improvements(improvements: Sequence[Improvement], colours: Colours) -> Figure:
    labels = [f"{wrap(pair.label)}\n{wrap(f'beats {pair.rival}')}" for pair in improvements]
    figure = _figure_for_rows(labels, 5)
    [axes] = _row_of_axes(figure, 1, labels, figure.get_figheight())
    for row, pair in enumerate(improvements):
        _draw_estimate(axes, row, pair.chance, colours[pair.label])
    axes.axvline(0.5, color=INK, lw=0.8, ls="--")
    axes.set(xlim=(-0.03, 1.03), xticks=np.linspace(0, 1, 5), xlabel="Probability of improvement")
    return figure


def _figure_for_rows(labels: Sequence[str], axes_width: float) -> Figure:
    lines = max(label.count("\n") + 1 for label in labels)
    return Figure((text_inches(labels) + axes_width + 0.6, 0.9 + len(labels) * 0.15 * (lines + 1)))


def _row_of_axes(figure: Figure, count: int, labels: Sequence[str], height: float) -> list[Axes]:
    """Axes side by side in the lowest `height` inches, which share their labelled rows."""
    whole_width, whole_height = figure.get_size_inches()
    margins = {
        "left": (text_inches(labels) + 0.3) / whole_width,
        "right": 1 - 0.3 / whole_width,
        "bottom": 0.55 / whole_height,
        "top": (height - 0.3) / whole_height,
    }
    row = list(figure.subplots(1, count, sharey=True, squeeze=False, gridspec_kw=margins).flat)
    row[0].set_yticks(range(len(labels)), labels, color=INK)
    row[0].set_ylim(len(labels) - 0.5, -0.5)
    for axes in row:
        axes.grid(axis="x")
    return row


def _draw_estimate(axes: Axes, row: int, estimate: Estimate, colour: str) -> None:
    if estimate.low is not None and estimate.high is not None:
        axes.hlines(row, estimate.low, estimate.high, color=colour, lw=9, alpha=0.3)
    axes.plot(estimate.value, row, "o", color=colour, ms=6)
