"""A solution as a picture: a map for a grid world, bars for a few states, a curve for many."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from dqn.digits import DIGITS, digits_for, significant
from dqn.mdp.display import printable
from dqn.mdp.model import Grid
from dqn.mdp.solution import Solution
from dqn.outputs import save_signed

MAX_BARS = 60
MAX_COLOURS = 10
MAX_LABEL = 30
DIRECTIONS = {"↑": (0, -1), "↓": (0, 1), "←": (-1, 0), "→": (1, 0)}


def save_figure(solution: Solution, path: str | Path, title: str) -> None:
    """Draw to a file, in the format that its suffix names."""
    # A dollar sign in a user's name is not mathematics, and an SVG keeps its words as text.
    with matplotlib.rc_context({"text.parse_math": False, "svg.fonttype": "none"}):
        mdp = solution.mdp
        figure = Figure(layout="constrained", dpi=120)
        figure.suptitle(printable(title))
        axes = figure.add_subplot()
        if mdp.grid:
            figure.set_size_inches(max(6, 0.8 * mdp.grid.columns + 2), 0.8 * mdp.grid.rows + 1.5)
            _draw_map(axes, solution, mdp.grid)
        elif mdp.allowed.size <= MAX_BARS and len(mdp.actions) <= MAX_COLOURS:
            figure.set_size_inches(7, 1.5 + 0.2 * (mdp.allowed.size + len(mdp.states)))
            _draw_bars(axes, solution)
        else:
            axes.plot(solution.v, ".", markersize=3, rasterized=True)
            axes.set(xlabel="state, in order", ylabel="V")
        save_signed(figure, Path(path))


def _draw_map(axes: Axes, solution: Solution, grid: Grid) -> None:
    values = solution.v[: grid.rows * grid.columns].reshape(grid.rows, grid.columns)
    image = axes.imshow(values, cmap="viridis")
    axes.figure.colorbar(image, ax=axes, label="V")
    axes.set(xticks=[], yticks=[])
    best = solution.best_actions
    digits = digits_for(solution.v[~solution.mdp.terminal].tolist()) - 1  # a cell is narrow
    for cell, ((row, column), value) in enumerate(np.ndenumerate(values)):
        ink = "black" if value - values.min() > 0.55 * np.ptp(values) else "white"
        label = "end" if solution.mdp.terminal[cell] else significant(value, digits)
        axes.text(column, row, label, color=ink, ha="center", va="center", fontsize=8)
        for action in np.flatnonzero(best[cell]):
            right, down = DIRECTIONS[grid.arrows[action]]
            tail = column + 0.28 * right, row + 0.28 * down
            axes.arrow(*tail, 0.06 * right, 0.06 * down, head_width=0.1, head_length=0.1, color=ink)


def _draw_bars(axes: Axes, solution: Solution) -> None:
    mdp, best = solution.mdp, solution.best_actions
    height = 1 / (len(mdp.actions) + 1)
    digits = max(DIGITS + 1, digits_for(solution.q[mdp.allowed].tolist()))
    handles = []
    for action in range(len(mdp.actions)):
        states = np.flatnonzero(mdp.allowed[:, action])
        q = solution.q[states, action]
        bars = axes.barh(states + (action + 1) * height - 0.5, q, height, color=f"C{action}")
        stars = np.where(best[states, action], " ★", "")
        labels = [significant(value, digits) + star for value, star in zip(q, stars, strict=True)]
        axes.bar_label(bars, labels, padding=3, fontsize=8)
        handles.append(Patch(color=f"C{action}"))
    axes.set_yticks(range(len(mdp.states)), [_label(state) for state in mdp.states])
    axes.set(xlabel="Q (★ marks the best actions)", ylim=(len(mdp.states) - 0.5, -0.5))
    axes.margins(x=0.2)
    axes.figure.legend(handles, map(_label, mdp.actions), loc="outside right center")


def _label(name: str) -> str:
    return printable(name if len(name) <= MAX_LABEL else name[: MAX_LABEL - 1] + "…")
