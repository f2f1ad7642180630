"""Classes, functions and objects that are passed from Python where a key takes file.py:Name."""

import inspect
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

from dqn import usercode
from dqn.basics import flatten
from dqn.errors import UserError
from dqn.training.factories import is_factory, name_factory

PART_KEYS = ("agent.target", "agent.terms", "agent.bonus", "agent.exploration")
CODE_KEYS = (*PART_KEYS, "env", "wrappers", "agent.network", "agent.loss", "callbacks")


@contextmanager
def as_names(given: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """The same keys as plain values. While it lasts, each name leads back to its object."""
    plain: dict[str, Any] = {}
    try:
        for key, value in flatten(given).items():
            name = partial(_name, key.removesuffix(".kind"), plain)
            plain[key] = list(map(name, value)) if isinstance(value, list | tuple) else name(value)
        yield plain
    finally:
        usercode.given_objects.clear()


def _name(key: str, plain: dict[str, Any], value: Any) -> Any:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if key not in CODE_KEYS or value is None or isinstance(value, str):
        return value
    if key == "env" and is_factory(value):
        return name_factory(value)
    is_object = not (isinstance(value, type) or inspect.isroutine(value))
    hides_settings = inspect.ismethod(value) or isinstance(value, partial)
    hides_settings |= bool(getattr(value, "__closure__", None)) and key != "env"
    hides_settings |= is_object and key not in PART_KEYS
    if key == "env" and is_object:
        raise UserError(
            f"env: {value} is one environment, and a run needs several. Pass a function that "
            "makes one, as in: lambda: gymnasium.make(...)"
        )
    if hides_settings and key != "callbacks":
        raise UserError(
            f"{key}: a run cannot record what {value!r} holds. Pass a class, or a plain function."
        )
    kind = type(value) if is_object else value
    name = first = f"{kind.__module__}:{kind.__name__}"
    while usercode.given_objects.setdefault(name, value) is not value:
        name = f"{first}{len(usercode.given_objects)}"
    if is_object and key != "callbacks":
        for setting in inspect.signature(kind).parameters.keys() - {"args", "kwargs"}:
            if not hasattr(value, setting):
                raise UserError(f"{key}: keep {setting} as self.{setting}, so that it is recorded.")
            plain.setdefault(
                f"agent.args.{usercode.short_name(name)}.{setting}", getattr(value, setting)
            )
    return name
