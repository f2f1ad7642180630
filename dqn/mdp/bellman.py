"""The Bellman operators, and what one application of them proves about the true values."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from dqn.mdp.model import MDP, Floats, Ints, Matrix, expectation

UNIT_ROUNDOFF = 2.0**-53


def rounding_of(values: Floats) -> float:
    """The error of one floating-point operation on the largest of the values."""
    return UNIT_ROUNDOFF * max(float(values.max()), -float(values.min()))


@dataclass(frozen=True)
class Sweep:
    """A method's estimate after one iteration. The true values lie in [v + low, v + high]."""

    v: Floats
    q: Floats
    greedy: Ints
    change: float
    """How far from a fixed point the iteration was, leaving out a change common to all states."""
    low: float = -math.inf
    high: float = math.inf

    def best_guess(self, gamma: float) -> tuple[float, float]:
        """The shift that takes `v` to the middle of its bounds, and the most it is then off by."""
        if gamma == 1:  # These bounds are symmetric, and already count rounding.
            return 0.0, self.high
        shift = (self.low + self.high) / 2
        rounding = (rounding_of(self.v) + UNIT_ROUNDOFF * abs(shift)) / (1 - gamma)
        return shift, (self.high - self.low) / 2 + rounding


@dataclass(frozen=True)
class Chain:
    """The equation of a fixed policy: v = rewards + gamma * transitions @ v."""

    transitions: Matrix
    rewards: Floats
    gamma: float

    def backup(self, v: Floats) -> Floats:
        result = expectation(self.transitions, v)
        result *= self.gamma
        result += self.rewards
        return result


@dataclass(frozen=True)
class Bellman:
    """The optimality equation: v = max over actions of (rewards + gamma * transitions @ v).

    A forbidden action pays -inf. An empty row ends the episode, and a terminal state has just one
    action: an empty row that pays 0. So the methods need no masks.
    """

    transitions: Matrix
    rewards: Floats
    gamma: float
    endless: bool

    @classmethod
    def of(cls, mdp: MDP) -> Self:
        rewards = np.where(mdp.allowed, mdp.rewards, -np.inf)
        rewards[mdp.terminal, 0] = 0
        return cls(mdp.transitions, rewards, mdp.gamma, endless=not mdp.terminal.any())

    @property
    def n_states(self) -> int:
        return len(self.rewards)

    @property
    def n_actions(self) -> int:
        return int(self.rewards.shape[1])

    def backup(self, v: Floats) -> Floats:
        """Q [S, A] of taking one step and then being worth `v`."""
        if not v.any():
            return self.rewards.copy()
        q = expectation(self.transitions, self.gamma * v).reshape(self.rewards.shape)
        q += self.rewards
        return q

    def sweep(self, v: Floats) -> Sweep:
        """One step of value iteration."""
        q = self.backup(v)
        greedy = q.argmax(axis=1)
        improved = self.chosen(q, greedy)
        return Sweep(improved, q, greedy, *self.bounds(improved - v))

    def bounds(self, change: Floats) -> tuple[float, float, float]:
        """A sweep's `change`, `low` and `high`, from its change to each value (MacQueen, 1966)."""
        least, most = float(change.min()), float(change.max())
        if not self.endless:  # Terminal states cannot follow a common change.
            most = max(most, -least)
            least = -most
        if self.gamma == 1:
            return (most - least) / 2, -math.inf, math.inf
        later_steps = self.gamma / (1 - self.gamma)
        return (most - least) / 2, later_steps * least, later_steps * most

    def follow(self, policy: Ints) -> Chain:
        return self.restrict(self.rows(policy))

    def restrict(self, rows: Ints) -> Chain:
        """The equations of some state-action pairs only."""
        return Chain(self.transitions[rows], self.rewards.take(rows), self.gamma)

    def chosen(self, q: Floats, policy: Ints) -> Floats:
        """Each state's Q for the policy's action."""
        return q.take(self.rows(policy))

    def rows(self, policy: Ints) -> Ints:
        return np.arange(0, self.rewards.size, self.n_actions) + policy
