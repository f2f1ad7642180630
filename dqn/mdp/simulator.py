"""Draw steps from a known MDP, for learners that must not look at its tables."""

from bisect import bisect

import numpy as np

from dqn.mdp.model import MDP

DEFAULT_TIME_LIMIT = 100
"""Episodes restart this often if the MDP sets no limit, so that the start is seen again."""

Outcome = tuple[int, float, bool]
"""The next state, the reward, and whether the episode has terminated."""


class Simulator:
    """Each draw takes its own uniform number from [0, 1), so the caller owns the randomness."""

    def __init__(self, mdp: MDP) -> None:
        self.mdp = mdp
        self.time_limit = mdp.time_limit or DEFAULT_TIME_LIMIT
        self._starts: list[int] = np.flatnonzero(mdp.start).tolist()
        self._start_thresholds = np.cumsum(mdp.start[self._starts])[:-1].tolist()
        self._actions = len(mdp.actions)
        self._rows: dict[int, tuple[list[float], list[Outcome]]] = {}

    def start(self, draw: float) -> int:
        return self._starts[bisect(self._start_thresholds, draw)]

    def step(self, state: int, action: int, draw: float) -> Outcome:
        row = state * self._actions + action
        thresholds, outcomes = self._rows.get(row) or self._read_row(row)
        return outcomes[bisect(thresholds, draw)]

    def _read_row(self, row: int) -> tuple[list[float], list[Outcome]]:
        """Rows become Python lists on first use: one lookup is then far quicker than in NumPy."""
        mdp = self.mdp
        span = slice(*mdp.transitions.indptr[row : row + 2])
        successors = mdp.transitions.indices[span]
        if mdp.outcome_rewards is None:
            rewards = np.full(len(successors), mdp.rewards.flat[row])
        else:
            rewards = mdp.outcome_rewards[span]
        ends = mdp.terminal[successors]
        outcomes = list(zip(successors.tolist(), rewards.tolist(), ends.tolist(), strict=True))
        self._rows[row] = np.cumsum(mdp.transitions.data[span])[:-1].tolist(), outcomes
        return self._rows[row]
