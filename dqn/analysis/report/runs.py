"""Find run folders and read them. Nothing that a run's settings name is imported."""

import os
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dqn.analysis.report.gaps import find_gaps
from dqn.analysis.report.log_lines import read_lines
from dqn.analysis.report.logs import Log, log_of
from dqn.errors import UserError, user_path
from dqn.pretrained import run_path
from dqn.runs.folder import LOG, RunFolder
from dqn.settings.protocol import GAME_CHANGES


@dataclass(frozen=True, eq=False)
class Run:
    path: Path
    env: str
    seed: int
    settings: dict[str, Any]
    """All else that affects learning, by dotted key."""
    finished: bool
    log: Log

    @property
    def is_atari(self) -> bool:
        return "protocol.name" in self.settings

    @property
    def steps(self) -> int:
        return int(self.log.end["steps"])


def find_runs(places: str) -> list[Run]:
    """The runs at or under a path, or under each of several with commas between."""
    names = [places] if user_path(places).exists() else places.split(",")
    folders: dict[Path, Path] = {}
    for name in names:
        root = run_path(name)
        if not name or not root.is_dir():
            raise UserError(f"runs={name or places}: there is no such folder.")
        if not (found := list(_run_folders(root))):
            raise UserError(f"{root} is not a run folder, and holds none: no {LOG} was found.")
        folders |= {path.resolve(): path for path in found}
    return [read_run(path) for path in folders.values()]


def read_run(path: Path) -> Run:
    folder = RunFolder(path)
    config = folder.read_settings()
    settings = config.experiment()
    env, seed = config.game, settings.pop("seed")
    # A changed Atari game is a game of its own, on which a method stays the same method.
    for key in ("env", *(f"env_args.{name}" for name in GAME_CHANGES if config.protocol)):
        settings.pop(key, None)
    if copy := folder.mdp_copy():  # two files of one name may hold different MDPs
        env = f"{Path(env).stem}-{zlib.crc32(copy.read_bytes()):08x}"
    summary = folder.read_summary()
    if not (path / LOG).is_file():
        raise UserError(f"{path / LOG} is missing. Restore it, or leave the run out.")
    lines = read_lines(path / LOG)
    log = log_of(lines, find_gaps(path / LOG, lines, summary, config), config.eval.thrifty)
    return Run(path, env, seed, settings, summary.get("status") == "finished", log)


def _run_folders(root: Path) -> Iterator[Path]:
    visited = set()
    for parent, children, files in os.walk(root, onerror=_refuse, followlinks=True):
        path = Path(parent)
        if (real := path.resolve()) in visited:  # links may lead in a circle
            children.clear()
        elif LOG in files or {"config.yaml", "summary.json"} <= set(files):
            children.clear()
            yield path
        visited.add(real)
        children[:] = sorted(name for name in children if not name.startswith("."))


def _refuse(error: OSError) -> None:
    raise UserError(f"Cannot search {error.filename}: {error.strerror}.")
