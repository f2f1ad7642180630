"""Load a class or function that the user names as `file.py:name` or `module:name`."""

import copy
import importlib
import importlib.util
import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from dqn.errors import UserError, did_you_mean, user_path

_imported_files: dict[Path, ModuleType] = {}
given_objects: dict[str, Any] = {}
"""Those passed from Python to the run under way, by the names that stand for them."""
factories = ModuleType("<python>")
"""Holds each environment factory that this process has been given. No file stands behind it."""


def names_code(setting: str) -> bool:
    return ":" in setting


def short_name(reference: str) -> str:
    return reference.rpartition(":")[2]


def make(reference: str, args: Mapping[str, Mapping[str, Any]], share: bool = False) -> Any:
    """A new object of a class, a function with its settings, or a copy of an object."""
    named, settings = load(reference), args.get(short_name(reference), {})
    if not isinstance(named, type) and not inspect.isroutine(named):
        made = named if share else copy.deepcopy(named)
        for name, value in settings.items():
            if not hasattr(made, name):
                raise UserError(f"{reference} has no setting {name}.")
            setattr(made, name, value)
        return made
    signature = inspect.signature(named)
    try:
        (signature.bind if isinstance(named, type) else signature.bind_partial)(**settings)
    except TypeError as error:
        raise UserError(f"The settings of {reference} do not fit it: {error}.") from None
    return named(**settings) if isinstance(named, type) else partial(named, **settings)


def door(reference: str, part: Any, method: str) -> Callable[..., Any]:
    """A part's method of that name, or the part itself if it is a function."""
    if isinstance(part, partial):
        return part
    if not callable(found := getattr(part, method, None)):
        raise UserError(f"{reference} needs a method {method}, or should be a function.")
    return found  # type: ignore[no-any-return]


def load(reference: str) -> Any:
    if reference in given_objects:
        return given_objects[reference]
    source, _, name = reference.rpartition(":")
    module = import_source(source)
    if module is factories and not hasattr(module, name):
        raise UserError(
            f"env={reference} is a factory that was passed from Python. Pass it to api.train "
            "again, which leaves a finished run as it is, and go on with dqn.api there. For the "
            "commands, put it in a file and train with env=file.py:name."
        )
    if not hasattr(module, name):
        raise UserError(f"{source} defines no {name}.{did_you_mean(name, dir(module))}")
    return getattr(module, name)


def import_source(source: str) -> ModuleType:
    """Once, until it is forgotten: an edit does not reach a run that is under way."""
    if source == factories.__name__:
        return factories
    if not source.endswith(".py"):
        try:
            return importlib.import_module(source)
        except ModuleNotFoundError as error:
            raise UserError(f"Cannot import {source}: {error}.") from None
    path = user_path(source).resolve()
    if path not in _imported_files:
        if not path.is_file():
            raise UserError(f"There is no file {path}.")
        module = sys.modules[f"dqn_user_{path.stem}"] = ModuleType(f"dqn_user_{path.stem}")
        module.__file__ = str(path)
        # Not by the import system, whose bytecode cache misses an edit within the same second.
        exec(compile(path.read_bytes(), path, "exec"), vars(module))
        _imported_files[path] = module
    return _imported_files[path]


def forget(file: Path, modules: Iterable[str]) -> None:
    """So that these are imported afresh."""
    _imported_files.pop(file, None)
    for name in modules:
        package, _, attribute = name.rpartition(".")
        if module := sys.modules.pop(name, None):
            getattr(sys.modules.get(package), "__dict__", {}).pop(attribute, None)
            if bytecode := getattr(module, "__cached__", None):
                Path(bytecode).unlink(missing_ok=True)
