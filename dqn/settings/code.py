"""Keys that name the user's own code, and give it settings."""

import re
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, JsonValue

from dqn.errors import did_you_mean
from dqn.usercode import names_code, short_name


def one_of_or_code(*built_in: str) -> AfterValidator:
    def check(name: str) -> str:
        if name not in built_in and not names_code(name):
            choices = f"{', '.join(built_in)} or " if built_in else ""
            hint = did_you_mean(name, built_in).rstrip("?")
            raise ValueError(f"should be {choices}file.py:name{hint and '.'}{hint}")
        return name

    return AfterValidator(check)


def _number(given: Any) -> Any:
    """To YAML, 1e-3 is text."""
    is_number = isinstance(given, str) and re.fullmatch(r"[-+]?\d+\.?\d*[eE][-+]?\d+", given)
    return float(given) if is_number else given


Code = Annotated[str, one_of_or_code()]
CodeList = Annotated[tuple[Code, ...], BeforeValidator(lambda v: [v] if isinstance(v, str) else v)]
Keywords = dict[str, Annotated[JsonValue, BeforeValidator(_number)]]
Arguments = dict[str, Keywords]
"""By the name of the class or function, and then by the name of its argument."""


def stray_arguments(key: str, args: Arguments, references: Iterable[str]) -> Iterator[str]:
    names = set(map(short_name, references))
    for name in args.keys() - names:
        yield f"{key}.{name} is for no part that is in use.{did_you_mean(name, names)}"
