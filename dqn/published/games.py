"""Random and human scores, and the sets of games that papers use."""

import csv
from functools import cache
from pathlib import Path


@cache
def game_table() -> dict[str, dict[str, str]]:
    """The rows of games.csv, by game."""
    lines = Path(__file__).with_name("games.csv").read_text().splitlines()
    return {row["game"]: row for row in csv.DictReader(lines)}


def game_set(name: str) -> list[str]:
    """The games of atari7, atari26, atari49 or atari57; for any other name, none."""
    return [game for game, row in game_table().items() if name in row["sets"].split()]


def human_normalized(game: str, score: float) -> float | None:
    """0 is random play and 1 is human, by the Atari-57 table. None for games outside it."""
    if (row := game_table().get(game)) is None:
        return None
    random, human = float(row["random"]), float(row["human"])
    return (score - random) / (human - random)
