"""gamma = 1, where a total can be infinite and no contraction bounds the error."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp.bellman import Bellman, Sweep, rounding_of
from dqn.mdp.linear import LinearSystem, values_of
from dqn.mdp.methods import improve
from dqn.mdp.model import MDP, Floats, Ints, Mask
from dqn.mdp.routes import can_stay_within, never_ending, shortest_routes

# Dearer than any usual route, so that a first policy rests only where it cannot finish.
COST_TO_REST = 1e9
NAMES_SHOWN = 20


class NeverEndsError(UserError):
    """With gamma 1, episodes do not end. `states` names those from which they do not."""

    def __init__(self, reason: str, states: list[str]) -> None:
        super().__init__(reason, states)
        self.reason, self.states = reason, states

    def __str__(self) -> str:
        names = ", ".join(self.states[:NAMES_SHOWN])
        if len(self.states) > NAMES_SHOWN:
            names += f" and {len(self.states) - NAMES_SHOWN:,} more"
        return (
            f"With gamma 1, {self.reason} from these states: {names}.\n"
            "Set gamma below 1, give a horizon, or let them reach a terminal state."
        )


def require_ending(chain: MDP) -> None:
    """Refuse a policy's chain unless every episode ends."""
    _refuse(chain, never_ending(chain.transitions), "the policy never finishes")


class Undiscounted:
    """An MDP whose best total reward is to be found.

    To circle for ever at no reward is worth 0, but it makes the linear system singular. So
    `bellman` has one more action, last, which ends the episode wherever such circling is possible.
    """

    def __init__(self, mdp: MDP, policy: Ints | None) -> None:
        self._mdp = mdp
        self.bellman = _with_rest(Bellman.of(mdp))
        self._first_policy = self._ending_policy(policy)

    def policy_iteration(self) -> Iterator[Sweep]:
        """Only the last sweep has bounds: its residual, times the length of an episode."""
        bellman, policy = self.bellman, self._first_policy
        while True:
            chain = bellman.follow(policy)
            # A strict improvement can close a loop only if the loop pays on average.
            _refuse(self._mdp, never_ending(chain.transitions), "the total reward is unbounded")
            system = LinearSystem(chain)
            v = system.solve(chain.rewards)
            steps = float(np.abs(system.solve(np.ones_like(v))).max())
            residual = float(np.abs(chain.backup(v) - v).max()) + rounding_of(v)
            sweep = bellman.sweep(v)
            previous, policy = policy, improve(bellman, policy, sweep, 2 * steps * residual)
            if np.array_equal(policy, previous):
                error = steps * (sweep.change + rounding_of(v))
                yield replace(sweep, low=-error, high=error)
                return
            yield sweep

    def with_bounds(self, sweeps: Iterator[Sweep]) -> Iterator[Sweep]:
        """Bound each sweep's error by its distance from the answer of policy iteration."""
        (exact,) = deque(self.policy_iteration(), maxlen=1)
        allowed = np.isfinite(exact.q[:, :-1])
        for sweep in sweeps:
            distance = np.abs(sweep.q[:, : allowed.shape[1]][allowed] - exact.q[:, :-1][allowed])
            error = float(distance.max(initial=0)) + exact.high
            yield replace(sweep, low=-error, high=error)

    def lower_bound(self) -> Floats:
        """Values from which sweeps rise to the answer, and cannot settle on a wrong fixed point."""
        return values_of(self.bellman.follow(self._first_policy))

    def _ending_policy(self, wanted: Ints | None) -> Ints:
        """The wanted policy where it can finish, and elsewhere the shortest way to the end."""
        rest = self.bellman.n_actions - 1
        cost_to_stop = np.where(self.bellman.rewards[:, rest] == 0, COST_TO_REST, np.inf)
        cost_to_stop[self._mdp.terminal] = 1
        actions, cost = shortest_routes(self.bellman.transitions, cost_to_stop)
        reason = "the total reward is unbounded or undefined, as no policy ever finishes"
        _refuse(self._mdp, np.isinf(cost), reason)
        shortest = np.where(actions < 0, rest, actions)
        if wanted is None:
            return shortest
        return np.where(never_ending(self.bellman.follow(wanted).transitions), shortest, wanted)


def _with_rest(bellman: Bellman) -> Bellman:
    old = bellman.transitions
    can_rest = can_stay_within(old, bellman.rewards == 0)
    state_ends = np.arange(bellman.n_actions, len(old.indptr), bellman.n_actions)
    row_starts = np.insert(old.indptr, state_ends, old.indptr[state_ends])
    return Bellman(
        sparse.csr_array((old.data, old.indices, row_starts), (len(row_starts) - 1, old.shape[1])),
        np.column_stack([bellman.rewards, np.where(can_rest, 0, -np.inf)]),
        gamma=1,
        endless=False,
    )


def _refuse(mdp: MDP, stuck: Mask, reason: str) -> None:
    if stuck.any():
        raise NeverEndsError(reason, list(compress(mdp.states, stuck)))
