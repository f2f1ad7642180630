"""Typed settings: the base of every command's keys, and errors that name the key at fault."""

import difflib
import re
from collections.abc import Iterator, Mapping
from typing import Annotated, Any, get_args, get_origin

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.fields import FieldInfo

from dqn.errors import UserError

# To YAML, 1e6 is text.
_Whole = BeforeValidator(lambda given: float(given) if isinstance(given, str) else given)
Count = Annotated[int, Field(ge=1), _Whole]
CountOrZero = Annotated[int, Field(ge=0), _Whole]
Positive = Annotated[float, Field(gt=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Seed = Annotated[int, Field(ge=0, lt=2**63)]


def _device_name(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:[0-9]+)?", name):
        raise ValueError("should be auto, cpu, mps, cuda or cuda:N")
    return name


DeviceName = Annotated[str, AfterValidator(_device_name)]


class Section(BaseModel):
    """A group of settings. The docstring under each key is its line in `--help`."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


def keys_of(schema: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    """Every dotted key of a schema, each section before its own keys."""
    for name, field in schema.model_fields.items():
        yield prefix + name, field
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, Section):
                yield from keys_of(option, f"{prefix}{name}.")


def check_key(schema: type[Section], key: str) -> None:
    """Refuse a key that the schema lacks, and suggest the nearest."""
    known = [name for name, _ in keys_of(schema)]
    open_ended = (f"{n}." for n, field in keys_of(schema) if get_origin(field.annotation) is dict)
    if key not in known and not key.startswith(tuple(open_ended)):
        # Only last words are compared: agent.init is no slip for agent.name.
        nearest = difflib.get_close_matches(_last_word(key), map(_last_word, known), 1, 0.7)
        namesakes = [name for name in known if [_last_word(name)] == nearest]
        hint = "".join(
            f" Did you mean {name}?" for name in difflib.get_close_matches(key, namesakes, 1, 0)
        )
        raise UserError(f"Unknown key {key}.{hint} --help lists the keys.")


def _last_word(key: str) -> str:
    return key.rpartition(".")[2].lower()


def validate[Keys: Section](schema: type[Keys], values: Mapping[str, Any]) -> Keys:
    """Check nested values against a schema."""
    try:
        return schema.model_validate(values)
    except ValidationError as error:
        lines, known = [], dict(keys_of(schema))
        for fault in error.errors():
            key = ".".join(part for part in fault["loc"] if isinstance(part, str))
            reason = fault["msg"].removeprefix("Value error, ").replace("Input should", "should")
            if fault["type"] == "extra_forbidden":
                check_key(schema, key)
            if key not in known:  # a choice between types adds the name of each to the key
                key = key.rpartition(".")[0]
            if fault["type"] == "missing":
                lines.append(f"{key} is required: add {key}=...")
            elif isinstance(fault["input"], dict):
                lines.append(f"{key}: {reason}" if key else reason)
            else:
                lines.append(f"{key}={fault['input']}: {reason}.")
        raise UserError("\n".join(lines)) from None
