"""Hydra's `key=value` arguments, read into plain values."""

import argparse
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from dqn.errors import UserError
from dqn.schema import Section, check_key, keys_of


def read_flags(words: list[str]) -> tuple[list[str], bool, bool]:
    """The other arguments; whether this is a sweep; whether only to print the settings."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-m", "--multirun", action="store_true")
    parser.add_argument("-c", "--cfg", choices=["job"])
    try:
        flags, arguments = parser.parse_known_args(words)
    except argparse.ArgumentError as error:
        raise UserError(f"{error}. --cfg job prints the settings.") from None
    return arguments, flags.multirun, bool(flags.cfg)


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
        if key in text_keys and text != "null" and text[0] not in "'\"{":
            choices[key] = text.split(",") if sweep else [text]
        else:
            choices[key] = _parse(key, text)
        if len(choices[key]) > 1 and not sweep:
            raise UserError(f"{argument} lists several values; only dqn.train -m takes a sweep.")
    return choices


def read_overrides(schema: type[Section], arguments: list[str]) -> dict[str, Any]:
    """The one value given for each key."""
    return {key: values[0] for key, values in read_choices(schema, arguments, False).items()}


def _fields(annotation: Any) -> dict[str, Any]:
    return getattr(annotation, "model_fields", {})


def _parse(key: str, text: str) -> list[Any]:
    try:
        override = OverridesParser.create().parse_override(f"{key}={text}")
        if override.is_sweep_override():
            return [_parse(key, choice)[0] for choice in override.sweep_string_iterator()]
        return [override.value()]
    except HydraException as error:
        raise UserError(f"Cannot read {key}={text}: {str(error).splitlines()[0]}") from None
