"""The one error that commands show without a traceback, and helpers to word it."""

import difflib
import importlib.util
import os
import shlex
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

SOURCE_TREE = Path(__file__).resolve().parents[1]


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


def as_command(*words: object) -> str:
    """Quoted for this system's shell."""
    return (shlex.join if os.name == "posix" else subprocess.list2cmdline)(map(str, words))


def require_extra(extra: str, *modules: str) -> None:
    """Refuse, with the install line, unless the modules of an optional extra are there."""
    for module in modules:
        if importlib.util.find_spec(module) is None:
            install = as_command(sys.executable, "-m", "pip", "install", *_to_install(extra))
            raise UserError(f"This needs {module}, from the {extra} extra. Run: {install}")


def _to_install(extra: str) -> list[str]:
    """Without replacing this copy of the package. PyPI's dqn is another project."""
    if (SOURCE_TREE / "pyproject.toml").is_file() and (SOURCE_TREE / "conf").is_dir():
        return ["--editable", f"{SOURCE_TREE}[{extra}]"]
    from importlib import metadata  # which would slow every --help

    lines = (line.partition(";") for line in metadata.requires("dqn") or ())
    return [wanted.strip() for wanted, _, marker in lines if f"'{extra}'" in marker]
