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

PART_KEYS = ("agent.target", "agent.terms", "agent.bonus", "agent.exploration")
CODE_KEYS = (*PART_KEYS, "env", "agent.network", "agent.loss", "callbacks")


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
    is_object = not (isinstance(value, type) or inspect.isroutine(value))
    hides_settings = inspect.ismethod(value) or isinstance(value, partial)
    hides_settings |= bool(getattr(value, "__closure__", None)) or (
        is_object and key not in PART_KEYS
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
