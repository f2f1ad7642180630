"""The network of the best evaluation that is in the log. `best.safetensors` is a copy of it."""

import math
from collections.abc import Callable
from contextlib import suppress

from dqn.basics import Array, State, flatten
from dqn.errors import UserError
from dqn.runs.folder import RunFolder


class Best:
    def __init__(self, folder: RunFolder) -> None:
        self._folder = folder
        self._weights: dict[str, Array] = {}
        self._step, self._score = 0, -math.inf

    def consider(self, weights: dict[str, Array], step: int, score: float) -> None:
        if score >= self._score:
            self._weights = {name: array.copy() for name, array in weights.items()}
            self._step, self._score = step, float(score)
            self._publish()

    def state(self) -> State:
        return {"step": self._step, "score": self._score, "weights": self._weights}

    def restore(self, state: State) -> None:
        """The file may be damaged, or from an evaluation that the log has been cut back past."""
        self._weights = flatten(state.get("weights", {}))
        self._step, self._score = int(state["step"]), float(state["score"])
        self._publish()

    def adopt_file(self, is_whole: Callable[[int], bool]) -> None:
        """Format version 1 has only the file. A score of cut games yields to the next."""
        with suppress(UserError, KeyError):
            self._weights, notes = self._folder.read_weights("best")
            self._step = int(notes["step"])
            self._score = notes["score"] if is_whole(self._step) else -math.inf

    def _publish(self) -> None:
        if self._weights:
            notes = {"step": self._step, "score": self._score}
            self._folder.write_weights("best", self._weights, notes)
        else:
            self._folder.remove_weights("best")
