"""Learning a table of Q-values from sampled steps. Plain lists keep a step to microseconds."""

import math
from bisect import bisect
from collections.abc import Callable
from itertools import accumulate, chain, pairwise
from typing import Any

import numpy as np

from dqn.basics import Array, Episode, MayStop, State
from dqn.mdp.model import MDP
from dqn.mdp.simulator import Simulator
from dqn.runtime.seeds import stream

Choose = Callable[[list[float], float, float, float], int]
"""From a state's values, epsilon or a temperature, and two uniform numbers, to a position."""


def epsilon_greedy(values: list[float], epsilon: float, whether: float, which: float) -> int:
    if whether < epsilon:
        return int(which * len(values))
    best = max(values)
    if values.count(best) == 1:
        return values.index(best)
    tied = [position for position, value in enumerate(values) if value == best]
    return tied[int(which * len(tied))]


def boltzmann(values: list[float], temperature: float, whether: float, which: float) -> int:
    if temperature == 0:
        return epsilon_greedy(values, 0, whether, which)
    best = max(values)  # taken away, so that nothing overflows
    ends = list(accumulate(math.exp((value - best) / temperature) for value in values))
    return bisect(ends, which * ends[-1], hi=len(ends) - 1)


class TabularAgent:
    """Plays an MDP by its table. `q[state]` lists the values of the actions allowed there."""

    between_rounds = True

    def __init__(
        self,
        mdp: MDP,
        choose: Choose,
        exploration_name: str,
        exploration_at: Callable[[int], float],
        round_steps: int,
        seed: int,
    ) -> None:
        self._mdp, self._simulator = mdp, Simulator(mdp)
        self._choose, self._round_steps, self._seed = choose, round_steps, seed
        self._exploration_name, self._exploration_at = exploration_name, exploration_at
        self._actions: list[list[int]] = self._as_rows(np.indices(mdp.allowed.shape)[1])
        self.q: list[list[float]] = self._as_rows(np.zeros(mdp.allowed.shape))
        self.steps = self.updates = 0

    def learn(self, state: int, position: int, reward: float, after: int, ended: bool) -> None:
        """`ended` is termination only: a time limit does not stop bootstrapping."""
        raise NotImplementedError

    def begin(self) -> None:
        self._game = (self._simulator.start(stream(self._seed, "start").random()), 0.0, 0)

    def advance(self, may_stop: MayStop) -> list[Episode]:
        q, actions, choose, learn = self.q, self._actions, self._choose, self.learn
        simulate, time_limit = self._simulator.step, self._simulator.time_limit
        level = self._exploration_at(self.steps)
        draws = stream(self._seed, "actor", self.steps).random((4, self._round_steps)).tolist()
        (state, score, length), episodes = self._game, []
        numbers = range(self.steps + 1, self.steps + self._round_steps + 1)
        for step, whether, which, outcome, restart in zip(numbers, *draws, strict=True):
            position = choose(q[state], level, whether, which)
            after, reward, ended = simulate(state, actions[state][position], outcome)
            learn(state, position, reward, after, ended)
            state, score, length = after, score + reward, length + 1
            if ended or length == time_limit:
                episodes.append(Episode(step, score, length, not ended))
                state, score, length = self._simulator.start(restart), 0.0, 0
        self._game, self.steps = (state, score, length), numbers[-1]
        return episodes

    def q_values(self, observations: Array) -> Array:
        return np.asarray(self.weights()["q"][observations[:, -1]])

    def statistics(self) -> dict[str, float]:
        return {
            "mean_max_q": float(np.mean([max(values) for values in self.q if values])),
            self._exploration_name: self._exploration_at(self.steps),
        }

    def weights(self) -> dict[str, Array]:
        return {"q": self._as_table(self.q, elsewhere=-np.inf)}

    def state(self) -> State:
        counts = {"steps": self.steps, "updates": self.updates}
        return counts | self.weights() | {"game": np.array(self._game)}

    def restore(self, state: State) -> None:
        self.steps, self.updates = int(state["steps"]), int(state["updates"])
        self.q = self._as_rows(state["q"])
        where, score, length = state["game"].tolist()
        self._game = (int(where), score, int(length))

    def _as_rows(self, table: Array) -> list[list[Any]]:
        entries = table[self._mdp.allowed].tolist()
        ends = self._mdp.allowed.sum(axis=1).cumsum().tolist()
        return [entries[start:end] for start, end in pairwise([0, *ends])]

    def _as_table(self, rows: list[list[float]], elsewhere: float = 0.0) -> Array:
        table = np.full(self._mdp.allowed.shape, elsewhere)
        table[self._mdp.allowed] = list(chain.from_iterable(rows))
        return table


class QLearning(TabularAgent):
    """The step size after n earlier visits is `alpha / (1 + slowdown * n)`."""

    def __init__(self, *common: Any, alpha: float, slowdown: float) -> None:
        super().__init__(*common)
        self._alpha, self._slowdown, self._gamma = alpha, slowdown, self._mdp.gamma
        self._visits = self._as_rows(np.zeros(self._mdp.allowed.shape))

    def learn(self, state: int, position: int, reward: float, after: int, ended: bool) -> None:
        label = reward if ended else reward + self._gamma * max(self.q[after])
        values, visits = self.q[state], self._visits[state]
        step_size = self._alpha / (1 + self._slowdown * visits[position])
        values[position] += step_size * (label - values[position])
        visits[position] += 1
        self.updates += 1

    def state(self) -> State:
        return super().state() | {"visits": self._as_table(self._visits)}

    def restore(self, state: State) -> None:
        super().restore(state)
        self._visits = self._as_rows(state["visits"])
