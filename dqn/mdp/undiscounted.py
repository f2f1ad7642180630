"""gamma = 1, where a total can be infinite and no contraction bounds the error."""

from collections import deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress

import numpy as np
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp.bellman import Bellman, Sweep, rounding_of
from dqn.mdp.episodes import MOST_STEPS, Totals, hidden_gains, slowest_states, totals_of
from dqn.mdp.leaps import leap
from dqn.mdp.linear import FEW_STATES
from dqn.mdp.methods import improve
from dqn.mdp.model import MDP, Floats, Ints, Mask, expectation
from dqn.mdp.routes import can_stay_within, ending_or_else, never_ending, shortest_routes

# Dearer than any usual route, so that a first policy rests only where it cannot finish.
COST_TO_REST = 1e9
# A leap takes about this many solves, so leaps that are in vain at most double the time.
ITERATIONS_PER_LEAP = 8
TOO_LONG = (
    f"the chance to finish is too small for floating point: episodes last over {MOST_STEPS:g} steps"
)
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
        # Small models are solved as in the textbook, which a student can follow.
        self._may_leap = len(mdp.states) > FEW_STATES
        self._first = self._ending_policy(policy)

    def policy_iteration(self) -> Iterator[Sweep]:
        """Only the last sweep has bounds: its residual, times the length of an episode."""
        bellman, (policy, totals) = self.bellman, self._first
        plain_steps = 0
        while True:
            sweep = bellman.sweep(totals.v)
            improved = improve(bellman, policy, sweep, 2 * totals.error)
            if np.array_equal(improved, policy):
                _refuse(self._mdp, hidden_gains(bellman, totals.v, 2 * totals.error), TOO_LONG)
                error = totals.steps * (sweep.change + rounding_of(totals.v))
                yield replace(sweep, low=-error, high=error)
                return
            yield sweep
            plain_steps += 1
            if self._may_leap and plain_steps >= ITERATIONS_PER_LEAP:
                policy = leap(bellman, policy, totals, sweep)
                if np.array_equal(policy, improved):  # One that gains is followed by another.
                    plain_steps = 0
            else:
                policy = improved
            totals = self._totals(policy)

    def with_bounds(self, sweeps: Iterator[Sweep]) -> Iterator[Sweep]:
        """Bound each sweep's error by its distance from the answer of policy iteration."""
        (exact,) = deque(self.policy_iteration(), maxlen=1)
        states, actions = np.nonzero(np.isfinite(exact.q[:, :-1]))
        exact_q = exact.q[states, actions]
        for sweep in sweeps:
            distance = np.abs(sweep.q.take(states * sweep.q.shape[1] + actions) - exact_q)
            error = float(distance.max(initial=0)) + exact.high
            yield replace(sweep, low=-error, high=error)

    def lower_bound(self) -> Floats:
        """Values from which sweeps rise to the answer, and cannot settle on a wrong fixed point."""
        policy, totals = self._first
        if self._may_leap:
            totals = self._totals(leap(self.bellman, policy, totals, self.bellman.sweep(totals.v)))
        return totals.v

    def _totals(self, policy: Ints) -> Totals:
        chain = self.bellman.follow(policy)
        if totals := totals_of(chain):
            return totals
        # A strict improvement can close a loop only if the loop pays on average.
        _refuse(self._mdp, never_ending(chain.transitions), "the total reward is unbounded")
        raise NeverEndsError(TOO_LONG, list(compress(self._mdp.states, slowest_states(chain))))

    def _ending_policy(self, wanted: Ints | None) -> tuple[Ints, Totals]:
        """The wanted policy where it can finish, and elsewhere a short way to the end."""
        bellman, rest = self.bellman, self.bellman.n_actions - 1
        cost_to_stop = np.where(bellman.rewards[:, rest] == 0, COST_TO_REST, np.inf)
        cost_to_stop[self._mdp.terminal] = 1
        actions, cost = shortest_routes(bellman.transitions, cost_to_stop)
        reason = "the total reward is unbounded or undefined, as no policy ever finishes"
        _refuse(self._mdp, np.isinf(cost), reason)
        shortest = np.where(actions < 0, rest, actions)
        choices = (
            [shortest] if wanted is None else [ending_or_else(bellman, wanted, shortest), shortest]
        )
        for policy in choices:
            if totals := totals_of(bellman.follow(policy)):
                return policy, totals
        # The shortest route ignores where a failed move leads, which may be back to the start.
        ahead = expectation(bellman.transitions, cost).reshape(bellman.rewards.shape)
        steadiest = np.where(np.isfinite(bellman.rewards), ahead, np.inf).argmin(axis=1)
        policy = ending_or_else(bellman, steadiest, shortest)
        return policy, self._totals(policy)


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
