"""What a page is made of: chapters, each of charts, tables and remarks."""

from dataclasses import dataclass

from matplotlib.figure import Figure

from dqn.analysis.report.tables import Table


@dataclass(frozen=True)
class Chart:
    name: str
    """Of its file, without the suffix."""
    title: str
    caption: str
    figure: Figure
    credits: tuple[str, ...] = ()


@dataclass(frozen=True)
class Remark:
    title: str
    text: str


Exhibit = Chart | Table | Remark


@dataclass(frozen=True)
class Chapter:
    name: str
    """Begins the name of each of its files."""
    title: str
    exhibits: list[Exhibit]
    points: Table
    """Of its curves; too many for the page."""

    def file_name(self, exhibit: Chart | Table, suffix: str) -> str:
        return f"{self.name}-{exhibit.name}.{suffix}"
