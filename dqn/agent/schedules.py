"""When to play, learn, refresh the target and reset, all as functions of the two counts.

Nothing here depends on the budget or on the number of environments.
"""

import math
import sys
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


@dataclass
class Period:
    """Something that is done every so many updates, or never if that is 0.

    The length need not be whole, so that a ratio holds in the long run.
    """

    updates: Fraction
    number: int = 0
    """Of the period under way. Nothing is done at the start of period 0."""

    def begins(self, update: int) -> bool:
        """True once for each new period."""
        before, self.number = self.number, self.number_at(update)
        return self.number != before

    def number_at(self, update: int) -> int:
        if not self.updates:
            return 0
        # A period starts at the floor of its exact start, as a round's updates do.
        return -(-(update + 1) * self.updates.denominator // self.updates.numerator) - 1

    def around(self, update: int) -> range:
        """The updates of the period in which this one lies."""
        number = self.number_at(update)
        return range(int(number * self.updates), int((number + 1) * self.updates))

    def left(self, update: int) -> int:
        return self.around(update).stop - update if self.updates else sys.maxsize
