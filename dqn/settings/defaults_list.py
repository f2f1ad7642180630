"""Hydra works out which files a `defaults` list stands for, and in which order.

It sees only those lists. Merging is left to `layers`, since a key can imply others.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from hydra._internal.config_repository import ConfigRepository
from hydra._internal.defaults_list import create_defaults_list
from hydra.errors import HydraException, MissingConfigException
from hydra.plugins.config_source import ConfigResult
from omegaconf import OmegaConf

from dqn.documents import read_yaml
from dqn.errors import UserError, did_you_mean

MOST_LOADS = 200
"""Hydra loads a file twice wherever it is named, and would follow a cycle for ever."""
BESIDE = "_beside_"
"""The group under which Hydra sees the first file's own folder."""
FIRST = f"{BESIDE}/_first_"


def files_in_order(first: Path, group: str, options: dict[str, Path]) -> list[Path]:
    """`first` and all that it builds on, the weakest first. `options` are the group's files."""
    files = _Files(first, group, options)
    try:
        found = create_defaults_list(files, FIRST, [], prepend_hydra=False, skip_missing=False)
    except MissingConfigException as error:
        name = str(error.missing_cfg_file).removeprefix(f"{BESIDE}/")
        known = sorted({*options, *(path.stem for path in first.parent.glob("*.yaml"))})
        raise UserError(
            f"{first} builds on {name}, which is unknown.{did_you_mean(name, known)} "
            f"In defaults, name a file beside it, or one of: {', '.join(options)}."
        ) from None
    except (HydraException, ValueError) as error:
        said = str(error).splitlines()[0].replace(FIRST, first.name).replace(f"{BESIDE}/", "")
        raise UserError(f"Cannot follow the defaults of {first}: {said}") from None
    paths = (files.find(str(entry.config_path)) for entry in found.defaults)
    # A parent that two files share counts once, or it would undo the first of them.
    return list(dict.fromkeys(filter(None, paths)))


class _Files(ConfigRepository):
    def __init__(self, first: Path, group: str, options: dict[str, Path]) -> None:
        self.sources = []
        self._first, self._group, self._options = first, group, options
        self._loads: Counter[Path] = Counter()

    def find(self, config_path: str) -> Path | None:
        group, _, name = config_path.partition("/")
        if config_path == FIRST:
            return self._first
        if group not in (BESIDE, self._group):
            return None
        paths = (self._first.parent / f"{name}{suffix}" for suffix in (".yaml", ".yml", ""))
        beside, option = next(filter(Path.is_file, paths), None), self._options.get(name)
        return (beside or option) if group == BESIDE else (option or beside)

    def config_exists(self, config_path: str) -> bool:
        return self.find(config_path) is not None

    def load_config(self, config_path: str) -> ConfigResult | None:
        if (path := self.find(config_path)) is None:
            return None
        if entries := _entries(path):
            self._loads[path] += 1
        if self._loads.total() > MOST_LOADS:
            again = ", ".join(str(path) for path, loads in self._loads.items() if loads > 2)
            raise UserError(
                f"The defaults of {again or self._first} form a cycle, or name over "
                f"{MOST_LOADS // 2} files. No file can build on itself."
            )
        # One's own fast.yaml may build on the shipped fast.
        entries = [f"/{self._group}/{e}" if e == path.stem else e for e in entries]
        defaults = self._create_defaults_list(str(path), OmegaConf.create(entries))
        return ConfigResult("dqn", str(path), OmegaConf.create(), {"package": "_global_"}, defaults)


def _entries(path: Path) -> list[Any]:
    entries = read_yaml(path).get("defaults", [])
    if not isinstance(entries, list) or "${" in str(entries):
        raise UserError(f"In {path}, defaults should list plain names, as in [fast, _self_].")
    return entries
