"""A YAML or JSON file as nested dicts and lists. No tag in a file can make anything run."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from dqn.errors import UserError

MAX_FILE_BYTES = 32_000_000
MAX_DEPTH = 20
MAX_VALUES, MAX_SETTINGS = 32_000_000, 10_000
"""With every alias written out."""

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_SCALARS = yaml.SafeLoader("")


def read_document(path: Path, as_settings: bool = False) -> Any:
    """The file's content, with every value as text, or None if it is left blank.

    `as_settings` gives YAML's own numbers, truth values and merge keys.
    """
    if not path.is_file():
        raise UserError("There is no such file.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise UserError(
            f"It has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Build a model of this size in Python, with MDP.from_arrays."
        )
    try:
        if path.suffix.lower() == ".json":
            return _parse_json(path.read_bytes())
        return _parse_yaml(path.read_bytes(), as_settings)
    except (UnicodeDecodeError, yaml.reader.ReaderError):
        raise UserError("It is not UTF-8 text. Save it as UTF-8.") from None
    except json.JSONDecodeError as error:
        raise UserError(f"Line {error.lineno} is not valid JSON: {error.msg}.") from None
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"Line {line} is not valid YAML: {error.problem}. "
            "Indent with spaces, close each bracket, and put a space after each colon."
        ) from None
    except RecursionError:
        raise UserError("It is nested too deeply.") from None


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        content = read_document(path, as_settings=True)
    except (OSError, UserError) as error:
        raise UserError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold keys and their values.")
    return content


def _parse_json(content: bytes) -> Any:
    return json.loads(
        content, object_pairs_hook=_unique, parse_int=str, parse_float=str, parse_constant=str
    )


def _unique(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if key in mapping:
            raise UserError(f"The key {key} is repeated. Keep one.")
        mapping[key] = value
    return mapping


def _parse_yaml(content: bytes, as_settings: bool) -> Any:
    # From events, because the node tree behind yaml.load takes 100 times the file's size.
    next_event = _Parser(content).get_event
    anchors: dict[str, tuple[Any, int]] = {}
    count, limit = 0, MAX_SETTINGS if as_settings else MAX_VALUES

    def read_value(event: Any, depth: int) -> Any:
        nonlocal count
        value: Any
        count_before, count = count, count + 1
        if type(event) is yaml.ScalarEvent:
            value = _typed(event) if as_settings else event.value or None
        elif depth > MAX_DEPTH:
            raise RecursionError
        elif type(event) is yaml.MappingStartEvent:
            value = read_mapping(depth + 1)
        elif type(event) is yaml.SequenceStartEvent:
            value = []
            while type(item := next_event()) is not yaml.SequenceEndEvent:
                value.append(read_value(item, depth + 1))
        elif event.anchor in anchors:
            value, size = anchors[event.anchor]
            if (count := count + size) > limit:
                raise _fault(event, f"its aliases stand for more than {limit:,} values.")
            return value
        else:
            raise _fault(event, f"*{event.anchor} needs a complete &{event.anchor} before it.")
        if event.anchor:
            anchors[event.anchor] = value, count - count_before
        return value

    def read_mapping(depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while type(event := next_event()) is not yaml.MappingEndEvent:
            key = read_value(event, depth)
            if not isinstance(key, str):
                raise _fault(event, "a key must be a name. Put it in quotes.")
            if key in mapping:
                raise _fault(event, f"the key {key} is repeated. Keep one.")
            value = read_value(next_event(), depth)
            if key != "<<" or event.style:
                mapping[key] = value
                continue
            for other in value if isinstance(value, list) else [value]:
                if not as_settings or not isinstance(other, dict):
                    raise _fault(event, "<< is not supported. Write the keys out, or use a *alias.")
                merged = other | merged
        return merged | mapping if merged else mapping

    documents = []
    while type(event := next_event()) is not yaml.StreamEndEvent:
        if type(event) is yaml.DocumentStartEvent:
            document = read_value(next_event(), 0)
            if document is not None:
                documents.append(document)
            if len(documents) > 1:
                raise _fault(event, "a second document starts here. Keep one to a file.")
    return documents[0] if documents else None


def _typed(event: Any) -> Any:
    tag = _SCALARS.resolve(yaml.ScalarNode, event.value, event.implicit)
    if event.tag or not tag.endswith((":null", ":bool", ":int", ":float")):
        return event.value
    try:
        return _SCALARS.yaml_constructors[tag](_SCALARS, yaml.ScalarNode(tag, event.value))
    except ValueError:
        raise _fault(event, f"{event.value[:20]} is no number.") from None


def _fault(event: Any, reason: str) -> UserError:
    return UserError(f"Line {event.start_mark.line + 1}: {reason}")
