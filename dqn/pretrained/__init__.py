"""Trained agents that ship with the package. Each is a run folder without its checkpoint."""

import re
from pathlib import Path

from dqn.errors import UserError, did_you_mean, user_path

PREFIX = "pretrained:"
FOLDER = Path(__file__).resolve().parent


def names() -> list[str]:
    return sorted(file.parent.name for file in FOLDER.glob("*/config.yaml"))


def run_path(typed: str | Path) -> Path:
    """The folder that a user means by a run: a path, or pretrained:GAME."""
    if not str(typed).startswith(PREFIX):
        return user_path(typed)
    game = str(typed).removeprefix(PREFIX)
    for name in names():
        if name.lower() == re.sub(r"[\W_]", "", game.lower()):
            return FOLDER / name
    raise UserError(
        f"{typed} does not exist.{did_you_mean(game, names())} There are: {', '.join(names())}."
    )


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(FOLDER)


def outputs_of(run: Path) -> Path:
    """Where a run's videos and exports go by default, which is never into the package."""
    return Path(f"pretrained-{run.resolve().name}") if is_shipped(run) else run
