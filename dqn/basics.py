"""The few types and units that every layer shares."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:  # --help does not wait for NumPy
    from numpy.typing import NDArray

    type Array = NDArray[Any]
else:
    Array = Any

FRAMES_PER_STEP = 4
"""On Atari."""

State = dict[str, Any]
"""What a checkpoint holds of one part: numbers and arrays, in nested dictionaries."""

MayStop = Callable[[], None]
"""Long work calls this wherever it can be abandoned; it raises if a signal asks for that."""


class Episode(NamedTuple):
    step: int
    """The run's step count when it ended."""
    score: float
    length: int
    truncated: bool
    """Whether it met a time limit."""


def flatten(nested: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """From {"a": {"b": 1}} to {"a.b": 1}."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        is_section = isinstance(value, Mapping)
        flat |= flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def nest(flat: Mapping[str, Any]) -> dict[str, Any]:
    """From {"a.b": 1} to {"a": {"b": 1}}."""
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *sections, name = key.split(".")
        level = nested
        for section in sections:
            level = level.setdefault(section, {})
        level[name] = value
    return nested
