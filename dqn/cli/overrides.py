"""Hydra's `key=value` arguments, read into plain values."""

import argparse
import json
import re
from typing import Any, NamedTuple

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Glob, IntervalSweep, Quote, QuotedString, RangeSweep
from hydra.errors import HydraException

from dqn.errors import UserError
from dqn.schema import Section, check_key, keys_of
from dqn.settings import layers

SWEEP_KEYS = ("hydra.", "hydra/", "launcher=", "objective=")
SWEEP_FUNCTION = re.compile(r"(choice|glob|interval|range|shuffle|sort|tag)\(.*\)")
PLAIN_WORD = re.compile(r"(?!(null|true|false|inf|nan)$)[a-z][\w./:-]*", re.ASCII | re.IGNORECASE)


class Flags(NamedTuple):
    arguments: list[str]
    for_hydra: list[str]
    """Those that set up a sweep, and no run."""
    multirun: bool
    print_only: bool
    config_dir: str | None


class Span(list[Any]):
    """The values of a range, or the ends of an interval. A search gets it as it was typed."""

    def __init__(self, values: list[Any], text: str, is_interval: bool) -> None:
        super().__init__(values)
        self.text, self.is_interval = text, is_interval


def read_flags(words: list[str]) -> Flags:
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    parser.add_argument("-cd", "--config-dir")
    try:
        flags, rest = parser.parse_known_args(words)
    except argparse.ArgumentError as error:
        hint = " --cfg job prints the settings." if "--cfg" in str(error) else ""
        raise UserError(f"{error}.{hint}") from None
    for_hydra = [word for word in rest if word.lstrip("+~").startswith(SWEEP_KEYS)]
    if for_hydra and not flags.multirun:
        raise UserError(f"{for_hydra[0]} sets up a sweep. Add -m.")
    arguments = [word for word in rest if word not in for_hydra]
    return Flags(arguments, for_hydra, flags.multirun, bool(flags.cfg), flags.config_dir)


def read_choices(schema: type[Section], arguments: list[str], sweep: bool) -> dict[str, list[Any]]:
    """The values given for each key: one, or in a sweep several."""
    text_keys = {
        key
        for key, field in keys_of(schema)
        if field.annotation in (str, str | None)
        or {"kind", "name"} & set(_fields(field.annotation))
    }
    choices = {}
    for argument in arguments:
        key, equals, text = argument.partition("=")
        key = key.lstrip("+")
        if not equals or not text:
            raise UserError(f"{argument!r} is not of the form key=value. --help has examples.")
        check_key(schema, key)
        # Names and paths stay as typed: Hydra's grammar would read 007 as 7 and refuse accents.
        is_grammar = text == "null" or text[0] in "'\"{" or SWEEP_FUNCTION.fullmatch(text)
        if key in text_keys and not is_grammar:
            choices[key] = text.split(",") if sweep else [text]
        else:
            choices[key] = _parse(key, text)
        if len(choices[key]) > 1 and not sweep:
            raise UserError(f"{argument} lists several values; only dqn.train -m takes a sweep.")
    return choices


def read_overrides(schema: type[Section], arguments: list[str]) -> dict[str, Any]:
    """The one value given for each key."""
    return {key: values[0] for key, values in read_choices(schema, arguments, False).items()}


def as_typed(value: Any) -> str:
    """The text that is read back as this very value."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_typed(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, str) and not PLAIN_WORD.fullmatch(value):
        return QuotedString(value, Quote.single).with_quotes()
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)


def _fields(annotation: Any) -> dict[str, Any]:
    return getattr(annotation, "model_fields", {})


def _parse(key: str, text: str) -> list[Any]:
    try:
        override = OverridesParser.create().parse_override(f"value={text}")
        value = override.value()
        if isinstance(value, IntervalSweep):
            return Span([value.start, value.end], text, is_interval=True)
        if isinstance(value, Glob):
            values: list[Any] = value.filter(layers.choices(key))
        elif override.is_sweep_override():
            values = [_parse(key, choice)[0] for choice in override.sweep_string_iterator()]
        else:
            return [value]
    except HydraException as error:
        raise UserError(f"Cannot read {key}={text}: {str(error).splitlines()[0]}") from None
    if not values:
        raise UserError(f"{key}={text} stands for no value at all.")
    return Span(values, text, is_interval=False) if isinstance(value, RangeSweep) else values
