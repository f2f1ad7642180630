"""A ring that is filled once, from a data set."""

from dataclasses import replace
from typing import Any

import numpy as np
from torch import Tensor

from dqn.basics import Array, State
from dqn.envs.interface import EnvSpec
from dqn.replay.ring import Ring


def whole_stacks(spec: EnvSpec, stack: int) -> EnvSpec:
    """A row's earlier frames need not be other rows, so its stack is kept as one frame."""
    return replace(spec, frame_shape=(stack, *spec.frame_shape))


class DataRing(Ring):
    def __init__(self, spec: EnvSpec, envs: int, rows: int, stack: int, *more: Any) -> None:
        super().__init__(whole_stacks(spec, stack), envs, rows, 1, *more)
        self._rows = rows
        self.typical = np.zeros(0)
        """Saved with the ring, for a run that has no environment to take them from."""

    @property
    def stored(self) -> range:
        """The last row of the ring may not be full."""
        return super().stored[: self._rows]

    def begin_games(self, frames: Array) -> None:
        """None are played into it."""

    def observations(self, steps: Array) -> Tensor:
        return super().observations(steps)[:, 0]

    def next_observations(self, steps: Array) -> Tensor:
        return super().next_observations(steps)[:, 0]

    def state(self) -> State:
        return super().state() | {"typical": self.typical}
