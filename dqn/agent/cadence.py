"""When to play, learn, refresh the target and reset, all as functions of the two counts.

Nothing here depends on the budget or on the number of environments.
"""

import math
from dataclasses import dataclass
from fractions import Fraction


@dataclass(frozen=True)
class Cadence:
    round_steps: int
    """Learning follows each round of this many steps."""
    warmup_steps: int
    steps_per_update: Fraction
    overlap: bool
    """Whether the next round is played during that learning, and so with older weights."""

    def updates_due(self, steps: int) -> int:
        """How many updates the first `steps` steps call for."""
        idle_rounds = max(0, math.ceil(self.warmup_steps / self.round_steps) - 1)
        rounds = max(0, steps // self.round_steps - idle_rounds)
        return int(rounds * self.round_steps / self.steps_per_update)

    def every(self, steps: float | Fraction) -> "Period":
        return Period(Fraction(steps) / self.steps_per_update)


@dataclass(frozen=True)
class Period:
    """Spans of updates whose length need not be whole, so that a ratio holds in the long run."""

    updates: Fraction

    def index(self, update: int) -> int:
        # A span starts at the floor of its exact start, as a round's updates do.
        return -(-(update + 1) * self.updates.denominator // self.updates.numerator) - 1

    def span(self, update: int) -> range:
        index = self.index(update)
        return range(int(index * self.updates), int((index + 1) * self.updates))
