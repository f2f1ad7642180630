"""What all figures share: their look, their legend, and how they become files."""

import io
import textwrap
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, Formatter

from dqn.basics import Array
from dqn.digits import digits_for, significant

INK, GREY, FAINT = "#1f2933", "#66707a", "#e6e9ed"
PALETTE = {
    "fast": "#0b6fc2",
    "refit": "#e2640f",
    "adam": "#11966b",
    "nature": "#c23b8a",
    "rainbow": "#7651c9",
    "tabular": "#c79a00",
    "pqn": "#35b2d8",
    "model_based": "#8a5a3b",
    "btr": "#c1121f",
    "iqn": "#7cb518",
    "munchausen": "#14306b",
    "drq": "#f28cb1",
    "online": "#4f5d2f",
}
"""A recipe has its own colour in every report. Other methods take those that are left."""
LETTER_INCHES = 0.075
LONGEST_LINE = 44

Colours = Mapping[str, str]

_STYLE: dict[Any, Any] = {
    "text.parse_math": False,  # a name such as $x$ is text
    "svg.fonttype": "none",
    "svg.hashsalt": "dqn",
    "pdf.fonttype": 42,
    "font.size": 9,
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "text.color": INK,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "axes.titley": 1.0,  # spares a search for a free place
    "axes.labelcolor": GREY,
    "axes.edgecolor": GREY,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.spines.left": False,
    "axes.axisbelow": True,
    "grid.color": FAINT,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "ytick.left": False,
    "legend.frameon": False,
    "savefig.dpi": 150,
}


class Ticks(Formatter):
    """Labels that differ wherever the ticks do, at any scale: 1.5M, 1,000,002, 0.00025."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        digits = digits_for(values)
        # A locator's 0 may be off by the rounding of its neighbours.
        noise = 1e-6 * min(np.abs(np.diff(values)), default=0)
        short = EngFormatter(sep="")
        return [
            short(value)
            if abs(value) >= 1000 and digits <= 5
            else self.fix_minus(significant(value if abs(value) > noise else 0, digits))
            for value in values
        ]


def draw_line(axes: Axes, x: Array, y: Array, most_marked: int = 12, **look: Any) -> None:
    """A line alone leaves out a point that has no neighbour, so such a point gets a marker."""
    known = np.pad(np.isfinite(y), 1)
    marked = known[1:-1] & ((known.sum() <= most_marked) | ~(known[:-2] | known[2:]))
    axes.plot(x, y, marker="o" if marked.any() else "", markevery=marked.tolist(), ms=3, **look)


def house_style() -> AbstractContextManager[None]:
    """Figures must be both made and rendered inside this. It sets aside the user's own style."""
    return matplotlib.style.context(["default", _STYLE])


def colours_for(labels: Sequence[str]) -> Colours:
    free = [colour for recipe, colour in PALETTE.items() if recipe not in labels]
    if len(labels) > len(PALETTE):
        free = list(map(to_hex, matplotlib.colormaps["turbo"](np.linspace(0, 1, len(labels)))))
    return {label: PALETTE.get(label) or free.pop(0) for label in labels}


def wrap(label: str) -> str:
    return textwrap.fill(label, LONGEST_LINE)


def text_inches(texts: Sequence[str]) -> float:
    """The width of the widest line, roughly."""
    return LETTER_INCHES * max(len(line) for text in texts for line in text.split("\n"))


def figure_with_legend(width: float, height: float, legend: Mapping[str, Artist]) -> Figure:
    """A figure that has `height` inches at its foot for axes, and the legend above them."""
    if not legend:
        return Figure((width, height))
    labels = [wrap(label) for label in legend]
    entry_width = text_inches(labels) + 0.7
    width = max(width, entry_width)
    columns = int(width // entry_width)
    entry_heights = [0.21 + 0.15 * label.count("\n") for label in labels]
    tallest = max(column.sum() for column in np.array_split(entry_heights, columns))
    figure = Figure((width, height + 0.12 + tallest))
    figure.legend(list(legend.values()), labels, loc="upper center", ncols=columns)
    return figure


def render(figure: Figure, file_format: str) -> bytes:
    """The same figure always gives the same bytes."""
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(file_format)
    content = io.BytesIO()
    with warnings.catch_warnings():
        if file_format == "svg":  # the browser sets the text, and has more letters
            warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(content, format=file_format, metadata=undated)
    return content.getvalue()
