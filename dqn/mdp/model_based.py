"""Model-based learning: estimate the MDP by counts, plan in the estimate, act, and repeat."""

from collections import Counter
from contextlib import suppress
from typing import Any

import numpy as np

from dqn.basics import Array, Episode, MayStop, State
from dqn.errors import UserError
from dqn.mdp.model import MDP
from dqn.mdp.planning import solve
from dqn.mdp.tabular import TabularAgent


def estimate_mdp(seen: Array, allowed: Array, gamma: float) -> MDP:
    """From rows of (state, action, successor, count, reward), to the MDP that fits them best.

    It has one more state than `allowed`, the last, where every episode ends. An action that was
    never tried leads there too, and pays nothing.
    """
    end = len(allowed)
    state, action = seen[:, :2].T.astype(np.int64)
    tries = np.zeros(allowed.shape)
    np.add.at(tries, (state, action), seen[:, 3])
    outcomes = seen.astype(float)
    outcomes[:, 3] /= tries[state, action]
    untried = np.argwhere(allowed & (tries == 0))
    return MDP.from_outcomes(
        np.vstack([outcomes, np.hstack([untried, np.tile([end, 1, 0], (len(untried), 1))])]),
        gamma,
        states=[str(number) for number in range(end + 1)],
        actions=[str(number) for number in range(allowed.shape[1])],
        terminal=np.append(~allowed.any(axis=1), True),
    )


class ModelBased(TabularAgent):
    """Plans after each round, and counts each plan as one update."""

    def __init__(self, *common: Any) -> None:
        super().__init__(*common)
        self._counts: Counter[tuple[int, int, int, float]] = Counter()

    def learn(self, state: int, position: int, reward: float, after: int, ended: bool) -> None:
        successor = len(self.q) if ended else after
        self._counts[state, self._actions[state][position], successor, reward] += 1

    def advance(self, may_stop: MayStop) -> list[Episode]:
        episodes = super().advance(may_stop)
        estimate = estimate_mdp(self._seen(), self._mdp.allowed, self._mdp.gamma)
        # At gamma 1 an early estimate may have no way out, and so no values: keep the last plan.
        with suppress(UserError):
            self.q = self._as_rows(solve(estimate).q[:-1])
            self.updates += 1
        return episodes

    def state(self) -> State:
        return super().state() | {"seen": self._seen()}

    def restore(self, state: State) -> None:
        super().restore(state)
        for here, action, successor, count, reward in state["seen"].tolist():
            self._counts[int(here), int(action), int(successor), reward] = int(count)

    def _seen(self) -> Array:
        rows = [(*move, count, reward) for (*move, reward), count in self._counts.items()]
        return np.array(rows, float).reshape(-1, 5)
