"""Load a class or function that the user names as `file.py:name` or `module:name`."""

import importlib
import importlib.util
import sys
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

from dqn.errors import UserError, did_you_mean


def names_code(setting: str) -> bool:
    return ":" in setting


def load(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    module = import_source(source)
    if not hasattr(module, name):
        raise UserError(f"{source} defines no {name}.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def import_source(source: str) -> ModuleType:
    if source.endswith(".py"):
        return _import_file(Path(source).expanduser().resolve())
    try:
        return importlib.import_module(source)
    except ModuleNotFoundError as error:
        raise UserError(f"Cannot import {source}: {error}.") from None


@cache
def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"dqn_user_{path.stem}", path)
    if not path.is_file() or spec is None or spec.loader is None:
        raise UserError(f"There is no file {path}.")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
