"""Tables, and how their cells are written for people and for spreadsheets."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from dqn.analysis.report.statistics import Estimate

Cell = str | int | float | Estimate | None


@dataclass(frozen=True)
class Table:
    name: str
    """Of its file, without the suffix."""
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def is_text(self, column: int) -> bool:
        return isinstance(self.rows[0][column], str)

    def to_csv(self) -> bytes:
        """An estimate takes three columns: its value and the ends of its interval."""
        header = [
            name + suffix
            for name, cell in zip(self.columns, self.rows[0], strict=True)
            for suffix in (("", " low", " high") if isinstance(cell, Estimate) else ("",))
        ]
        text = io.StringIO()
        csv.writer(text).writerows(_fields(row) for row in [header, *self.rows])
        return text.getvalue().encode(errors="replace")


def readable(cell: Cell) -> str:
    """Numbers get up to four significant digits, or all before the point."""
    match cell:
        case None:
            return "\u2013"
        case str():
            return cell
        case Estimate(value, None, None):
            return readable(value)
        case Estimate(value, low, high):
            return f"{readable(value)} ({readable(low)} to {readable(high)})"
    whole = isinstance(cell, int) or cell == 0
    decimals = 0 if whole else min(max(3 - math.floor(math.log10(abs(cell))), 0), 6)
    text = f"{cell:z,.{decimals}f}".replace("-", "\u2212")
    return text.rstrip("0").rstrip(".") if decimals else text


def _fields(row: Sequence[Cell]) -> Iterator[str | float | None]:
    for cell in row:
        if isinstance(cell, Estimate):
            yield from cell
        elif isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
            yield f"'{cell}"  # a spreadsheet would run it as a formula
        else:
            yield cell
