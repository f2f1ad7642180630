"""One run's curves, as the report draws them, for a notebook."""

from pathlib import Path

from matplotlib.figure import Figure

from dqn.analysis.report.legend import name_and_colour
from dqn.analysis.report.plot_curves import plot_curves
from dqn.analysis.report.runs import read_run
from dqn.analysis.report.show_curves import all_panels
from dqn.analysis.report.style import house_style, render
from dqn.analysis.report.suites import sort_into_suites
from dqn.errors import UserError


def plot_run(path: Path) -> Figure:
    [suite], colours = name_and_colour(sort_into_suites([read_run(path)]))
    if not (panels := [panel for panel in all_panels(suite, []) if panel.unit != "seconds"]):
        raise UserError(f"{path} has logged no game and no evaluation yet. Train it for longer.")
    with house_style():
        figure = plot_curves(panels, colours)

    def as_png() -> bytes:
        with house_style():
            return render(figure, "png")

    # Without this, a notebook shows a figure only once pyplot has been used.
    vars(figure)["_repr_png_"] = as_png
    return figure
