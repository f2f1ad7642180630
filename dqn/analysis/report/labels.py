"""Short names for sets of settings, made of just what tells them apart."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from statistics import multimode
from typing import Any

Flat = Mapping[str, Any]

MOST_KEYS = 3
SOURCES = "sources."
"""Begins the key of a digest of the user's code. The rest is the key that names the code."""


def label_all(variants: Sequence[Flat]) -> list[str]:
    """One label for each, no two alike."""
    labels: list[str] = []
    for variant in variants:
        keys = [
            *_telling_keys(variant, variants, "protocol"),
            *_telling_keys(variant, variants),
            *_other_telling_keys(variant, variants),
        ]
        keys = [key for key in keys if key in variant]
        words = [_word(key, variant[key]) for key in keys[:MOST_KEYS]]
        if len(keys) > MOST_KEYS:
            words.append(f"and {len(keys) - MOST_KEYS} more")
        label = plain = printable(" ".join([variant["agent.name"], *words]))
        for number in itertools.count(2):
            if label not in labels:
                break
            label = f"{plain} ({number})"
        labels.append(label)
    return labels


def differing_keys(variants: Sequence[Flat]) -> list[str]:
    """A key that only some have differs too, unless they leave it empty."""
    keys = dict.fromkeys(key for variant in variants for key in variant)
    return [key for key in keys if any(each.get(key) != variants[0].get(key) for each in variants)]


def spell(value: Any) -> str:
    """A value as it is typed on the command line."""
    if isinstance(value, str):
        return value
    return json.dumps(value, separators=(",", ":")).removesuffix(".0")


def printable(name: str) -> str:
    """Control characters would break an SVG file."""
    return "".join(letter if letter.isprintable() else "\ufffd" for letter in name)


def _telling_keys(variant: Flat, variants: Sequence[Flat], section: str = "agent") -> list[str]:
    """A name stands for all its settings, so keys are compared only among namesakes."""
    name = f"{section}.name"
    if name not in variant:
        return []
    namesakes = [other for other in variants if other.get(name) == variant[name]]
    keys = [key for key in differing_keys(namesakes) if key.startswith(f"{section}.")]
    if len(keys) >= MOST_KEYS:  # in a set of ablations, each names only what it changes
        keys = [key for key in keys if not _is_usual(key, variant, namesakes)]
    keys.sort(key=lambda key: not key.endswith(".kind"))
    name_tells = section == "protocol" and len(namesakes) < len(variants)
    return [name, *keys] if name_tells else keys


def _other_telling_keys(variant: Flat, variants: Sequence[Flat]) -> list[str]:
    """Those that no name stands for. A digest tells only between versions of the same code."""

    def tells(key: str) -> bool:
        if not key.startswith(SOURCES):
            return not key.startswith(("agent.", "protocol."))
        code = key.removeprefix(SOURCES)
        same_code = (other for other in variants if other.get(code) == variant.get(code))
        return any(other.get(key) != variant.get(key) for other in same_code)

    return list(filter(tells, differing_keys(variants)))


def _is_usual(key: str, variant: Flat, variants: Sequence[Flat]) -> bool:
    return multimode(spell(other.get(key)) for other in variants) == [spell(variant.get(key))]


def _word(key: str, value: Any) -> str:
    if key.startswith(SOURCES):
        return f"{key}=" + re.sub(r"([0-9a-f]{8})[0-9a-f]+", r"\1", spell(value))
    return f"{_short(key)}={spell(value)}"


def _short(key: str) -> str:
    parts = key.removeprefix("agent.").removesuffix(".kind").removesuffix(".name").split(".")
    return ".".join(parts[-2:])
