"""The name and the colour of each method, which hold for a whole report."""

from collections.abc import Collection
from dataclasses import replace

from matplotlib.colors import is_color_like

from dqn.analysis.report.labels import printable
from dqn.analysis.report.show_scores import PAPER_LABEL
from dqn.analysis.report.style import Colours, colours_for
from dqn.analysis.report.suites import Suite
from dqn.errors import UserError
from dqn.published.curves import BASELINES


def name_and_colour(
    suites: list[Suite], names: str = "", colours: str = ""
) -> tuple[list[Suite], Colours]:
    """Takes the keys of `dqn.report`. The colours are by new name."""
    labels = list(dict.fromkeys(method.label for suite in suites for method in suite.methods))
    name_of = {label: label for label in labels} | _read_pairs("names", names, labels)
    chosen: dict[str, str] = {}
    for label, colour in colours_for(labels).items():
        chosen.setdefault(name_of[label], colour)
    for label, colour in _read_pairs("colours", colours, name_of | chosen).items():
        if not is_color_like(colour):
            raise UserError(f"colours: {colour} is no colour. Write one like red or #0b6fc2.")
        chosen[label if label in chosen else name_of[label]] = colour
    return [_renamed(suite, name_of) for suite in suites], chosen


def _read_pairs(key: str, text: str, labels: Collection[str]) -> dict[str, str]:
    """From `label:value;label:value`. Either side may hold colons of its own."""
    pairs = {}
    for pair in filter(None, map(str.strip, text.split(";"))):
        label = max((each for each in labels if pair.startswith(f"{each}:")), key=len, default="")
        if not label or not (value := pair.removeprefix(f"{label}:").strip()):
            raise UserError(
                f"{key}: {pair!r} should be a method's label, a colon and a value. "
                f"The labels are: {'; '.join(labels)}"
            )
        pairs[label] = printable(value)
    return pairs


def _renamed(suite: Suite, name_of: dict[str, str]) -> Suite:
    methods = [replace(method, label=name_of[method.label]) for method in suite.methods]
    taken = {PAPER_LABEL, *(baseline.label for baseline in BASELINES)}
    for method in methods:
        if method.label in taken:
            raise UserError(
                f"names: two methods on {suite.name} would be called {method.label}. "
                "Give each a name of its own."
            )
        taken.add(method.label)
    return replace(suite, methods=methods)
