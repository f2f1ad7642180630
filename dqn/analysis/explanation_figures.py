"""Drawing the two pictures of `dqn.explain`, after Mnih et al. (2015)."""

from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dqn.basics import Array
from dqn.digits import digits_for, significant

_plain_text = matplotlib.rc_context(
    {"text.parse_math": False}
)  # users' names may hold dollar signs
LINE, BEST, REST = "#1f5fa8", "#d1495b", "#9db4cc"


@_plain_text
def state_map(
    title: str, positions: Array, values: Array, samples: dict[int, Array | str]
) -> Figure:
    """`samples` are views of some points; they stand beside the map, from low value to high."""
    figure = Figure((13, 7), dpi=110, layout="constrained")
    figure.suptitle(f"{title}: the last hidden layer, mapped by t-SNE")
    grid = figure.add_gridspec(2, 5, width_ratios=[4.6, 1, 1, 1, 1])
    axes = figure.add_subplot(grid[:, 0], xticks=[], yticks=[])
    dots = axes.scatter(
        positions[:, 0], positions[:, 1], c=values, s=12, cmap="viridis", linewidths=0
    )
    figure.colorbar(dots, location="bottom", label="value: max Q", aspect=40, pad=0.02)
    digits = digits_for(float(values[point]) for point in samples)
    for number, point in enumerate(sorted(samples, key=lambda point: values[point])):
        _mark(axes, str(number + 1), tuple(positions[point]))
        panel = figure.add_subplot(grid[number // 4, 1 + number % 4])
        _show(panel, samples[point], f"{number + 1}: value {significant(values[point], digits)}")
    return figure


@_plain_text
def value_trace(
    title: str,
    q: Array,
    action_names: Sequence[str],
    moments: dict[int, str],
    views: list[Array | str],
) -> Figure:
    figure = Figure((13, 9), dpi=110, layout="constrained")
    figure.suptitle(title)
    grid = figure.add_gridspec(3, len(moments), height_ratios=[2, 3, 2])
    trace = figure.add_subplot(grid[0, :], xlabel="step", ylabel="value: max Q", ymargin=0.25)
    trace.plot(q.max(axis=1), color=LINE, linewidth=1, marker="o" if len(q) == 1 else "")
    for column, ((step, why), view) in enumerate(zip(moments.items(), views, strict=True)):
        letter = "ABCD"[column]
        _mark(trace, letter, (step, q[step].max()))
        _show(figure.add_subplot(grid[1, column]), view, f"{letter}: {why}")
        # Dots, not bars: the gaps are small beside the values, so the axis cannot start at zero.
        allowed = np.flatnonzero(np.isfinite(q[step])).tolist()
        values = q[step, allowed]
        dots = figure.add_subplot(grid[2, column], xlabel="Q", xmargin=0.15, ymargin=0.1)
        dots.scatter(
            values, range(len(allowed)), c=np.where(values == values.max(), BEST, REST), zorder=2
        )
        dots.set_yticks(range(len(allowed)), [action_names[a] for a in allowed], fontsize=8)
        dots.locator_params(axis="x", nbins=3)
        dots.grid(axis="y", color="0.9")
        dots.invert_yaxis()
    return figure


def _mark(axes: Axes, label: str, point: tuple[float, float]) -> None:
    axes.annotate(
        label,
        point,
        xytext=(14, 12),
        textcoords="offset points",
        arrowprops={"arrowstyle": "-", "shrinkB": 0},
        bbox={"boxstyle": "circle", "facecolor": "white"},
    )


def _show(axes: Axes, view: Array | str, title: str) -> None:
    axes.set(title=title, xticks=[], yticks=[])
    if isinstance(view, str):
        axes.text(0.5, 0.5, view, ha="center", va="center", wrap=True)
    else:
        axes.imshow(view)
