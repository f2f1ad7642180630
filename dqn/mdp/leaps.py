"""A long step for policy iteration at gamma = 1, where a plain one may mend one state at a time.

The states that have just improved are news that their neighbours would hear one iteration later.
A leap sends many states towards them at once, and keeps that wherever it proves to be better.
"""

import numpy as np

from dqn.mdp.bellman import Bellman, Sweep
from dqn.mdp.episodes import Totals, totals_of
from dqn.mdp.methods import improve
from dqn.mdp.model import Floats, Ints, expectation
from dqn.mdp.routes import ending_or_else, shortest_routes

# How far the news should go is unknown, so each try sends it to this many times more states.
GROWTH = 4
# The cost of a move that loses nothing, as a share of the largest gain. It keeps routes short.
TOLL = 1e-9


def leap(bellman: Bellman, policy: Ints, totals: Totals, sweep: Sweep) -> Ints:
    """A policy that is better than `policy`, whose values are `totals` and their backup `sweep`.

    To follow in each state the policy that is worth most there is at least as good as any of them.
    """
    greedy = improve(bellman, policy, sweep, 2 * totals.error)
    gain = np.where(greedy != policy, sweep.v - totals.v, 0)
    if not gain.any():
        return greedy
    actions, cost = _routes_to_gains(bellman, totals.v, sweep, gain)
    nearest = np.argsort(cost, kind="stable")
    nearest = nearest[((actions >= 0) & (actions != greedy))[nearest]]
    # Without chance, those that lose less on the way than there is to gain are just the right ones.
    sizes = {int(np.count_nonzero(cost[nearest] < 1))}
    sizes |= {len(nearest) // GROWTH**power for power in range(len(nearest).bit_length())}
    best, best_v = greedy, sweep.v
    for size in sorted(sizes - {0}):
        trial = greedy.copy()
        trial[nearest[:size]] = actions[nearest[:size]]
        trial = ending_or_else(bellman, trial, policy)
        if found := totals_of(bellman.follow(trial)):
            is_better = found.v > best_v + found.error + totals.error
            best, best_v = np.where(is_better, trial, best), np.where(is_better, found.v, best_v)
    # Rounding could spoil the argument above, and only a rising sum rules out a cycle of policies.
    found = totals_of(bellman.follow(best)) if best is not greedy else None
    return best if found and (found.v - totals.v).sum() > gain.sum() else greedy


def _routes_to_gains(
    bellman: Bellman, v: Floats, sweep: Sweep, gain: Floats
) -> tuple[Ints, Floats]:
    """The routes that keep most of a gain. A move loses its regret, and all of it by ending."""
    largest = gain.max()
    is_terminal = np.diff(bellman.transitions.indptr[:: bellman.n_actions]) == 0
    ends = expectation(bellman.transitions, is_terminal.astype(float)).reshape(sweep.q.shape)
    loss = np.maximum(v[:, None] - sweep.q, 0) / largest + ends + TOLL
    cost_to_stop = np.where(gain > 0, 1 + TOLL - gain / largest, np.inf)
    return shortest_routes(bellman.transitions, cost_to_stop, loss)
