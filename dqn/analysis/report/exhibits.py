"""What a page is made of: chapters, each of charts, tables and remarks."""

import re
import zlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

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
    panels: Mapping[str, Callable[[], Figure]] = field(default_factory=dict)
    """Each alone, by the end of its file's name. Made late, as hundreds would fill the memory."""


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

    def file_name(self, exhibit: Chart | Table, suffix: str, panel: str = "") -> str:
        return f"{self.name}-{exhibit.name}{'-' * bool(panel)}{panel}.{suffix}"


def file_words(titles: Iterable[str]) -> list[str]:
    """For each title, a part of a file's name that no other has."""
    words: list[str] = []
    for title in titles:
        word = re.sub(r"[^a-z0-9]+", "-", title.lower())[-60:].strip("-")
        words.append(word + f"{zlib.crc32(title.encode()):08x}" * (not word or word in words))
    return words
