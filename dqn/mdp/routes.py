"""An MDP as a graph: which states can reach which, and by what actions."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from dqn.mdp.bellman import Bellman
from dqn.mdp.model import Floats, Ints, Mask, Matrix, entry_rows


def shortest_routes(
    transitions: Matrix, cost_to_stop: Floats, cost_to_try: Floats | None = None
) -> tuple[Ints, Floats]:
    """Each state's first action on its cheapest route, and that route's cost.

    A move of probability p takes 1/p tries, each at its `cost_to_try` [S, A], or at 1. A route ends
    in any state, at that state's `cost_to_stop`. The action is -1 where it is best to stop at once,
    or impossible to.
    """
    n_states = len(cost_to_stop)
    n_actions = transitions.shape[0] // n_states
    worth = transitions.data
    if cost_to_try is not None:
        worth = worth / cost_to_try.take(entry_rows(transitions))
    tries = 1 / np.maximum(worth, 1e-12)
    moves = sparse.csr_array(
        (tries, transitions.indices, transitions.indptr[::n_actions]), shape=(n_states, n_states)
    )
    # Search backwards from one added node, which stands for having stopped.
    backwards = moves.T.tocsr()
    stops = np.flatnonzero(np.isfinite(cost_to_stop))
    graph = sparse.csr_array(
        (
            np.append(backwards.data, cost_to_stop[stops]),
            np.append(backwards.indices, stops).astype(np.int32),
            np.append(backwards.indptr, backwards.nnz + len(stops)).astype(np.int32),
        ),
        shape=(n_states + 1, n_states + 1),
    )
    (cost,), (heading,) = csgraph.dijkstra(graph, indices=[n_states], return_predecessors=True)

    on_route = transitions.indices == heading[entry_rows(moves)]
    chance = np.zeros((n_states, n_actions))
    chance.put(entry_rows(transitions)[on_route], worth[on_route])
    is_moving = (heading[:-1] >= 0) & (heading[:-1] < n_states)
    return np.where(is_moving, chance.argmax(axis=1), -1), cost[:-1]


def never_ending(chain: Matrix) -> Mask:
    """The states of a Markov chain that cannot reach an empty row."""
    ends = np.flatnonzero(np.diff(chain.indptr) == 0)
    if not len(ends):
        return np.ones(chain.shape[0], dtype=bool)
    return np.isinf(csgraph.dijkstra(chain.T, indices=ends, unweighted=True, min_only=True))


def ending_or_else(bellman: Bellman, wanted: Ints, ending: Ints) -> Ints:
    """The wanted policy where it can finish, and elsewhere one that finishes from every state."""
    return np.where(never_ending(bellman.follow(wanted).transitions), ending, wanted)


def can_stay_within(transitions: Matrix, usable: Mask) -> Mask:
    """The states from which one can go on, for ever or to the end, by `usable` [S, A] pairs."""
    n_actions = usable.shape[1]
    options = usable.sum(axis=1).tolist()
    is_usable = usable.ravel().tolist()
    arrivals = transitions.tocsc()
    lost = np.flatnonzero(~usable.any(axis=1)).tolist() if usable.any() else []
    while lost:
        state = lost.pop()
        for row in arrivals.indices[arrivals.indptr[state] : arrivals.indptr[state + 1]].tolist():
            if is_usable[row]:
                is_usable[row] = False
                options[row // n_actions] -= 1
                if not options[row // n_actions]:
                    lost.append(row // n_actions)
    return np.array(options) > 0
