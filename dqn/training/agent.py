"""What the loop asks of a learner, deep or tabular."""

from typing import Protocol

from dqn.basics import Array, Episode, MayStop, State


class Agent(Protocol):
    @property
    def steps(self) -> int: ...

    @property
    def updates(self) -> int: ...

    @property
    def between_rounds(self) -> bool:
        """A run logs, evaluates and ends between rounds. It can be saved after any `advance`."""

    def begin(self) -> None:
        """Get ready to advance. A continued run calls `restore` instead."""

    def advance(self, may_stop: MayStop) -> list[Episode]:
        """Play, learn or both, for a round or a short part of one."""

    def q_values(self, observations: Array) -> Array: ...

    def statistics(self) -> dict[str, float]: ...

    def weights(self) -> dict[str, Array]: ...

    def state(self) -> State: ...

    def restore(self, state: State) -> None: ...
