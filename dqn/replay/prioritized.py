"""Prioritized replay (Schaul et al., 2016), in its proportional form."""

from collections.abc import Callable

import numpy as np

from dqn.basics import Array, State
from dqn.replay.ring import Ring
from dqn.runtime.seeds import stream

FAN_OUT = 32
UNIT = 2**20
"""Priorities are whole multiples of 1 / UNIT, so their sums are exact and never drift."""
LARGEST = 2**36


class SumTree:
    """A wide, shallow tree, so that a whole batch goes down it in a few array operations."""

    def __init__(self, size: int) -> None:
        self._levels: list[Array] = []  # from the leaves up; each is [nodes, FAN_OUT]
        while not self._levels or size > 1:
            size = -(-size // FAN_OUT)
            self._levels.append(np.zeros((size, FAN_OUT), np.int64))
        self.leaves = self._levels[0].reshape(-1)

    @property
    def total(self) -> int:
        return int(self._levels[-1].sum())

    def set(self, indices: Array, values: Array | int) -> None:
        for level in self._levels:
            level.reshape(-1)[indices] = values
            indices = np.unique(indices // FAN_OUT)
            values = level[indices].sum(axis=1)

    def find(self, masses: Array) -> Array:
        """The leaf in which each mass falls, when the leaves are laid end to end."""
        nodes, rows = np.zeros(len(masses), np.int64), np.arange(len(masses))
        for level in reversed(self._levels):
            children = level[nodes]
            ends = children.cumsum(axis=1)
            child = (ends > masses[:, None]).argmax(axis=1)
            masses = masses - (ends[rows, child] - children[rows, child])
            nodes = nodes * FAN_OUT + child
        return nodes


class Prioritized:
    """Draws in proportion to |error| ** exponent. New steps get the highest priority so far."""

    def __init__(
        self,
        ring: Ring,
        seed: int,
        batch_size: int,
        exponent: float,
        correction_at: Callable[[int], float],
    ) -> None:
        self._ring, self._seed, self._batch_size = ring, seed, batch_size
        self._exponent, self._correction_at = exponent, correction_at
        self._tree = SumTree(ring.capacity)
        self._highest, self._steps_seen = UNIT, 0

    def draw(self, drawn_before: int, count: int) -> tuple[Array, Array]:
        stored, capacity = self._ring.stored, self._ring.capacity
        new_steps = np.arange(max(self._steps_seen, stored.start), stored.stop)
        self._tree.set(new_steps % capacity, self._highest)
        self._steps_seen = stored.stop

        masses = stream(self._seed, "replay", drawn_before).integers(self._tree.total, size=count)
        leaves = self._tree.find(masses)
        priorities = self._tree.leaves[leaves].reshape(-1, self._batch_size)
        # (N P)^-beta, over the largest such weight in its batch.
        weights = (priorities.min(1, keepdims=True) / priorities) ** self._correction_at(
            stored.stop
        )
        return stored.start + (leaves - stored.start) % capacity, weights.astype("f4").ravel()

    def feedback(self, steps: Array, errors: Callable[[], Array]) -> None:
        sizes = np.nan_to_num(errors()).astype(float) ** self._exponent
        priorities = np.ceil(sizes * UNIT).clip(1, LARGEST).astype(np.int64)
        self._tree.set(steps % self._ring.capacity, priorities)
        self._highest = max(self._highest, int(priorities.max()))

    def state(self) -> State:
        return {"leaves": self._tree.leaves, "highest": self._highest, "seen": self._steps_seen}

    def restore(self, state: State) -> None:
        self._tree.set(np.arange(len(state["leaves"])), state["leaves"])
        self._highest, self._steps_seen = int(state["highest"]), int(state["seen"])
