"""Which stored steps the next updates learn from."""

from collections.abc import Callable
from functools import lru_cache
from typing import Protocol

import numpy as np

from dqn.basics import Array, State
from dqn.replay.ring import Ring
from dqn.runtime.seeds import stream


class Sampler(Protocol):
    def draw(self, drawn_before: int, count: int) -> tuple[Array, Array]:
        """Steps, and the weights of their losses. `drawn_before` counts from the run's start."""

    def feedback(self, steps: Array, errors: Callable[[], Array]) -> None:
        """Hear how wrong the network was. Reading `errors` waits for the device."""

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...


class Uniform:
    """Every stored step alike, with replacement."""

    def __init__(self, ring: Ring, seed: int) -> None:
        self._ring, self._seed = ring, seed

    def draw(self, drawn_before: int, count: int) -> tuple[Array, Array]:
        return self._choose(drawn_before, count), np.ones(count, np.float32)

    def _choose(self, drawn_before: int, count: int) -> Array:
        stored = self._ring.stored
        return stream(self._seed, "replay", drawn_before).integers(stored.start, stored.stop, count)

    def feedback(self, steps: Array, errors: Callable[[], Array]) -> None:
        pass

    def state(self) -> State:
        return {}

    def restore(self, state: State) -> None:
        pass


class Shuffled(Uniform):
    """Epochs: every stored step once, in a random order, before any is drawn again."""

    def _choose(self, drawn_before: int, count: int) -> Array:
        stored = self._ring.stored
        epochs, places = np.divmod(np.arange(drawn_before, drawn_before + count), len(stored))
        orders = [_order(self._seed, e, len(stored)) for e in range(epochs[0], epochs[-1] + 1)]
        chosen = [order[places[epochs == epochs[0] + i]] for i, order in enumerate(orders)]
        return np.asarray(stored.start + np.concatenate(chosen))


@lru_cache(maxsize=1)
def _order(seed: int, epoch: int, size: int) -> Array:
    return stream(seed, "epoch", epoch).permutation(size)
