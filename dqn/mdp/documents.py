"""A YAML or JSON file as nested dicts, lists and text. No scalar is given a type."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import yaml

from dqn.errors import UserError

MAX_FILE_BYTES = 32_000_000
MAX_DEPTH = 20

_Parser = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read_document(path: Path) -> Any:
    """The file's content. A value that is left blank is None."""
    if not path.is_file():
        raise UserError("There is no such file.")
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise UserError(
            f"It has {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}. "
            "Build a model of this size in Python, with MDP.from_arrays."
        )
    parse = _parse_json if path.suffix.lower() == ".json" else _parse_yaml
    try:
        return parse(path.read_bytes())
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


def _parse_yaml(content: bytes) -> Any:
    # From events, because the node tree behind yaml.load takes 100 times the file's size.
    next_event = _Parser(content).get_event
    anchors: dict[str, Any] = {}

    def read_value(event: Any, depth: int) -> Any:
        value: Any
        if type(event) is yaml.ScalarEvent:
            value = event.value or None
        elif depth > MAX_DEPTH:
            raise RecursionError
        elif type(event) is yaml.MappingStartEvent:
            value = read_mapping(depth + 1)
        elif type(event) is yaml.SequenceStartEvent:
            value = []
            while type(item := next_event()) is not yaml.SequenceEndEvent:
                value.append(read_value(item, depth + 1))
        elif event.anchor in anchors:
            return anchors[event.anchor]
        else:
            raise _fault(event, f"*{event.anchor} needs a complete &{event.anchor} before it.")
        if event.anchor:
            anchors[event.anchor] = value
        return value

    def read_mapping(depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        while type(event := next_event()) is not yaml.MappingEndEvent:
            key = read_value(event, depth)
            if not isinstance(key, str):
                raise _fault(event, "a key must be a name. Put it in quotes.")
            if key in mapping:
                raise _fault(event, f"the key {key} is repeated. Keep one.")
            if key == "<<" and not event.style:
                raise _fault(event, "<< is not supported. Write the keys out, or use a *alias.")
            mapping[key] = read_value(next_event(), depth)
        return mapping

    documents = []
    while type(event := next_event()) is not yaml.StreamEndEvent:
        if type(event) is yaml.DocumentStartEvent:
            document = read_value(next_event(), 0)
            if document is not None:
                documents.append(document)
            if len(documents) > 1:
                raise _fault(event, "a second document starts here. Keep one to a file.")
    return documents[0] if documents else None


def _fault(event: Any, reason: str) -> UserError:
    return UserError(f"Line {event.start_mark.line + 1}: {reason}")
