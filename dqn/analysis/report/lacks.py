"""Why a run has no value at some step, and what that does to a mean over seeds."""

from collections import Counter
from collections.abc import Iterable
from enum import IntEnum, auto


class Lack(IntEnum):
    NONE = 0
    NOT_REACHED = auto()
    NOT_EVALUATED = auto()
    LOST = auto()
    NO_GAME = auto()
    NEVER_FINISHES = auto()
    NOT_FINITE = auto()
    CUT = auto()

    @property
    def reason(self) -> str:
        return _REASONS[self]


FAILURES = (Lack.NO_GAME, Lack.NEVER_FINISHES, Lack.NOT_FINITE, Lack.CUT)
"""These depend on how the run played, so a mean of the other seeds would be one of survivors."""

_REASONS = {
    Lack.NONE: "",
    Lack.NOT_REACHED: "it has not got so far",
    Lack.NOT_EVALUATED: "it was not evaluated there",
    Lack.LOST: "its log has a gap there",
    Lack.NO_GAME: "no training game has ended",
    Lack.NEVER_FINISHES: "its greedy policy never finishes from some state",
    Lack.NOT_FINITE: "the logged value is not a finite number",
    Lack.CUT: "its evaluation games may have been cut early",
}


def explain(lacks: Iterable[int]) -> str:
    """From each seed's lack, to such as: 4 of 5 runs: its log has a gap there."""
    counts = Counter(map(Lack, lacks))
    return "; ".join(
        f"{count} of {counts.total()} runs: {lack.reason}"
        for lack, count in sorted(counts.items())
        if lack
    )
