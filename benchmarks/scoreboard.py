"""The results of `scripts/benchmark learning`: their file, their table and their figure."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.lines import Line2D

from benchmarks.common import print_table
from dqn.analysis.report import style
from dqn.basics import FRAMES_PER_STEP
from dqn.published.curves import BASELINES

DOCS = Path(__file__).parents[1] / "docs"
RECORD, FIGURE = DOCS / "learning.jsonl", DOCS / "images/learning.svg"
BUDGET_STEPS = 100_000
DQN = next(baseline for baseline in BASELINES if baseline.name == "dqn")
COLUMNS = 3


class Entry(NamedTuple):
    agent: str
    game: str
    budgets: float
    seed: int
    steps: int
    minutes: float
    mean: float
    margin: float
    curve: list[tuple[int, float]]


def entries() -> list[Entry]:
    lines = RECORD.read_text().splitlines() if RECORD.exists() else []
    return [Entry(**json.loads(line)) for line in lines]


def enter(new: Entry) -> None:
    """It replaces an entry of the same agent, game, budgets and seed."""
    kept = sorted([*(entry for entry in entries() if entry[:4] != new[:4]), new])
    RECORD.write_text("".join(json.dumps(entry._asdict()) + "\n" for entry in kept))


def times_sooner(entry: Entry) -> str:
    """By where the published curve, in straight lines between its marks, first gets that far."""
    if not (published := DQN.scores(entry.game)):
        return ""
    frames, scores = np.array(list(published.items())).T
    ratios = frames / FRAMES_PER_STEP / BUDGET_STEPS / entry.budgets
    if entry.mean > scores.max():
        return f"over {ratios[-1]:.0f}"
    if (after := np.argmax(scores >= entry.mean)) == 0:
        return f"under {ratios[0]:.1f}"
    around = slice(after - 1, after + 1)
    return f"{np.interp(entry.mean, scores[around], ratios[around]):.0f}"


def draw(found: list[Entry]) -> bytes:
    games = list(dict.fromkeys(entry.game for entry in found))
    colours = {**style.colours_for(list(dict.fromkeys(entry.agent for entry in found)))}
    colours[DQN.label] = style.GREY
    columns, rows = min(COLUMNS, len(games)), -(-len(games) // COLUMNS)
    with style.house_style():
        legend = {label: Line2D([], [], color=colour) for label, colour in colours.items()}
        figure = style.figure_with_legend(3.2 * columns, 2.4 * rows, legend)
        for place, game in enumerate(games, start=1):
            axes = figure.add_subplot(rows, columns, place, title=game, xscale="log")
            early = {frames / 1e6: s for frames, s in DQN.scores(game).items() if frames <= 50e6}
            axes.plot(list(early), list(early.values()), ".-", color=style.GREY)
            for entry in (entry for entry in found if entry.game == game):
                steps, scores = np.array(entry.curve).T
                axes.plot(steps * FRAMES_PER_STEP / 1e6, scores, color=colours[entry.agent], lw=1)
            axes.set(xlabel="Million frames", ylabel="Training score")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.grid(axis="y")
        figure.tight_layout(rect=(0, 0, 1, 2.4 * rows / figure.get_figheight()))
        return style.render(figure, "svg")


def main(argv: list[str]) -> None:
    def row(entry: Entry) -> list[object]:
        run = [f"`{entry.agent}`", entry.game, f"{entry.budgets:g}", entry.seed]
        score = f"{entry.mean:,.1f} ± {entry.margin:,.1f}"
        return [*run, entry.minutes, f"{entry.steps:,}", score, times_sooner(entry)]

    header = ["Agent", "Game", "Budgets", "Seed", "Minutes", "Steps", "Score", "Times sooner"]
    print_table(header, map(row, entries()))
    FIGURE.write_bytes(draw(entries()))
