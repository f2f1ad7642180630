"""A reward bonus: added to a step's reward as it is stored, so that no score includes it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from dqn.basics import Array
from dqn.replay.batches import Batch, BatchReader


class Bonus(NamedTuple):
    of_batch: Callable[[Batch], Array]
    """From one-step transitions to [B], both in the environment's rewards after any clipping."""
    reader: BatchReader
    stored_unit: float
    """Of the rewards in the replay."""

    def add_to(self, steps: range) -> None:
        ring = self.reader.ring
        for first in range(steps.start, steps.stop, ring.steps_per_pass):
            some = np.arange(first, min(first + ring.steps_per_pass, steps.stop))
            batch = self.reader.read(some, np.ones(len(some), np.float32))
            batch = batch._replace(rewards=batch.rewards * (ring.reward_unit * self.stored_unit))
            ring.add_rewards(some, self.of_batch(batch) / self.stored_unit)
