"""The one error that commands show without a traceback, and helpers to word it."""

import difflib
import importlib.util
from collections.abc import Iterable
from pathlib import Path


class UserError(Exception):
    """Something that the user can mend. The message names the cause and the mend."""


class OutOfMemoryError(UserError):
    """Raised while there is still enough to save the run."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the nearest known word, or nothing if none is near."""
    by_lower_case = {name.lower(): name for name in known}
    nearest = difflib.get_close_matches(word.lower(), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def user_path(typed: str | Path) -> Path:
    """A path as the user gave it, which may start with ~."""
    try:
        return Path(typed).expanduser()
    except RuntimeError:
        raise UserError(
            f"{typed} starts with ~, but names no user's home. Write ~/ for your own, or ./{typed}."
        ) from None


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, with the install line, unless the modules of an optional extra are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            raise UserError(
                f"This needs {module}, from the {extra} extra. "
                f"In a clone of dqn, run: pip install '.[{extra}]'"
            )
