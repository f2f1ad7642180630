"""Tables, and how their cells are written for people and for spreadsheets."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from dqn.analysis.report.statistics import Estimate
from dqn.digits import DIGITS, digits_for, significant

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

    def readable_rows(self) -> Iterator[list[str]]:
        """Each number has the digits that show the differences in its row and in its column."""
        by_column = [digits_for(_measured(column)) for column in zip(*self.rows, strict=True)]
        for row in self.rows:
            in_row = digits_for(_measured(row))
            yield [
                readable(cell, max(in_row, digits))
                for cell, digits in zip(row, by_column, strict=True)
            ]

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


def readable(cell: Cell, digits: int = DIGITS) -> str:
    match cell:
        case None:
            return "\u2013"
        case str():
            return cell
        case Estimate(value, None, None):
            return readable(value, digits)
        case Estimate():
            digits = max(digits, digits_for(_measured([cell])))
            return "{} ({} to {})".format(*(readable(number, digits) for number in cell))
    return significant(cell, digits).replace("-", "\u2212")


def _measured(cells: Iterable[Cell]) -> Iterator[float]:
    """The numbers that are not counts."""
    for cell in cells:
        if isinstance(cell, Estimate):
            yield from (number for number in cell if number is not None)
        elif isinstance(cell, float):
            yield cell


def _fields(row: Sequence[Cell]) -> Iterator[str | float | None]:
    for cell in row:
        if isinstance(cell, Estimate):
            yield from cell
        elif isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
            yield f"'{cell}"  # a spreadsheet would run it as a formula
        else:
            yield cell
