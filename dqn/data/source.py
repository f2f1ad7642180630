"""What every kind of data set offers: named arrays with a row for each transition."""

from abc import ABC, abstractmethod
from pathlib import Path

from dqn.basics import Array
from dqn.errors import UserError
from dqn.runtime.limits import usable_memory

ARRAYS = (
    "observations",
    "actions",
    "rewards",
    "next_observations",
    "terminations",
    "truncations",
)
PLACES = ("replay_steps", "replay_envs")
"""Further arrays of an exported replay: the number of each step, and of its environment."""
MASKS = {"observations": "action_masks", "next_observations": "next_action_masks"}
"""Further arrays, for an environment that forbids some actions."""
LIBRARY_BYTES = 700_000_000
BYTES_BESIDE_ROW = 200
"""For checking it and finding its place."""


class Source(ABC):
    """Making one reads only its sizes."""

    rows: int
    size: int
    """In bytes, once it is read."""
    files: list[Path]
    has_places = False

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def read(self, array: str) -> Array:
        """As it was saved. An observation with several fields is one object."""

    @abstractmethod
    def read_masks(self, observations: str) -> Array | None:
        """Those that go with one of the two arrays of observations, if there are any."""

    def where(self, row: int) -> str:
        return f"row {row}"

    def refusal(self, fault: str) -> UserError:
        return UserError(f"agent.offline={self.name}: {fault}")

    def require_memory(self, more_bytes: int = 0) -> None:
        needed = LIBRARY_BYTES + self.size + self.rows * BYTES_BESIDE_ROW + more_bytes
        if needed > (allowed := usable_memory()):
            raise self.refusal(
                f"its {self.rows:,} rows need {needed / 1e9:,.1f} GB of memory, and this run may "
                f"use {allowed / 1e9:,.1f} GB. Keep fewer rows, or use a larger machine."
            )
