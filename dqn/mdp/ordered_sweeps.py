"""Gauss-Seidel value iteration outwards from the goals, in a few NumPy calls a sweep."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from dqn.mdp.bellman import Bellman, Chain, rounding_of
from dqn.mdp.linear import FEW_STATES, values_of
from dqn.mdp.model import Floats, Ints, Matrix, entry_rows

# Block b holds the states whose distance is b modulo this. Each block uses the new values of the
# one before, so a sweep carries values this far, where a synchronous sweep carries them one step.
BLOCKS = 16


@dataclass(frozen=True)
class _Block:
    """Q [A * states] is `rewards + moves @ v`, for v in block order."""

    moves: Matrix
    rewards: Floats
    states: slice


class OrderedSweeps:
    def __init__(self, bellman: Bellman, distance: Floats) -> None:
        self._bellman = bellman
        self._goals = np.argpartition(distance, min(FEW_STATES, len(distance) - 1))[:FEW_STATES]
        steps = np.nan_to_num(distance, posinf=0).astype(int)
        self._block_of = (steps % BLOCKS).astype(np.uint8)
        self._order = np.argsort(self._block_of, kind="stable")
        self._place = np.empty(len(distance), dtype=bellman.transitions.indices.dtype)
        self._place[self._order] = np.arange(len(distance))
        self.sweeps_to_cross = int(steps.max()) // BLOCKS

    def run(self, v: Floats, policy: Ints, sweeps: int) -> Floats:
        v = self._settle_goals(v, policy)[self._order]
        for _ in range(sweeps):
            for block in self._blocks:
                q = block.moves @ v
                q += block.rewards
                q.reshape(self._bellman.n_actions, -1).max(axis=0, out=v[block.states])
        return np.asarray(v[self._place])

    def _settle_goals(self, v: Floats, policy: Ints) -> Floats:
        """Solve for the states nearest the goals, since sweeps crawl where play circles a goal."""
        goals, v = self._goals, v.copy()
        chain = self._bellman.restrict(goals * self._bellman.n_actions + policy[goals])
        if np.abs(chain.backup(v) - v[goals]).max() <= 16 * rounding_of(v):
            return v
        v[goals] = 0
        v[goals] = values_of(Chain(chain.transitions[:, goals], chain.backup(v), chain.gamma))
        return v

    @cached_property
    def _blocks(self) -> list[_Block]:
        edges = np.unique(np.searchsorted(self._block_of[self._order], np.arange(BLOCKS + 1)))
        return [self._block(slice(first, end)) for first, end in pairwise(edges)]

    def _block(self, places: slice) -> _Block:
        states, n_actions = self._order[places], self._bellman.n_actions
        pairs = self._bellman.restrict((states * n_actions + np.arange(n_actions)[:, None]).ravel())
        moves, row = pairs.transitions, entry_rows(pairs.transitions)
        # An action that may stay put is repeated until it moves on, which leaves V* as it is.
        stays = np.flatnonzero(moves.indices == np.tile(states, n_actions).take(row))
        repeats = np.ones(len(pairs.rewards))
        repeats[row[stays]] = 1 / (1 - pairs.gamma * moves.data[stays])
        moves.data[stays] = 0
        moves.data *= (pairs.gamma * repeats).take(row)
        moves.indices = self._place.take(moves.indices)
        moves.eliminate_zeros()
        return _Block(moves, pairs.rewards * repeats, places)
