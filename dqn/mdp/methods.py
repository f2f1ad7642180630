"""The lectures' methods. Each yields a `Sweep` an iteration, and lets its caller stop it."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse import linalg

from dqn.mdp.bellman import Bellman, Sweep, rounding_of
from dqn.mdp.linear import values_of
from dqn.mdp.model import Floats, Ints


def value_iteration(bellman: Bellman, v: Floats) -> Iterator[Sweep]:
    while True:
        sweep = bellman.sweep(v)
        yield sweep
        v = sweep.v


def q_iteration(bellman: Bellman, v: Floats) -> Iterator[Sweep]:
    """Value iteration on Q. It passes through the same values, and judges by the change in Q."""
    pairs = np.flatnonzero(np.isfinite(bellman.rewards))
    allowed_q = v[pairs // bellman.n_actions]
    while True:
        sweep = bellman.sweep(v)
        v, previous, allowed_q = sweep.v, allowed_q, sweep.q.take(pairs)
        yield Sweep(v, sweep.q, sweep.greedy, *bellman.bounds(allowed_q - previous))


def modified_policy_iteration(bellman: Bellman, v: Floats, k: int) -> Iterator[Sweep]:
    """Improve the policy, then evaluate it by k sweeps. With k = 1 this is value iteration."""
    while True:
        sweep = bellman.sweep(v)
        yield sweep
        chain, v = bellman.follow(sweep.greedy), sweep.v
        for _ in range(k - 1):
            v = chain.backup(v)


def policy_iteration(bellman: Bellman, policy: Ints) -> Iterator[Sweep]:
    """Evaluate by linear solve, improve, and end when a policy comes round again. For gamma < 1."""
    seen = set()
    while (key := hash(policy.tobytes())) not in seen:
        seen.add(key)
        v = values_of(bellman.follow(policy))
        sweep = bellman.sweep(v)
        yield sweep
        policy = improve(bellman, policy, sweep, margin=8 * rounding_of(v))


def improve(bellman: Bellman, policy: Ints, sweep: Sweep, margin: float) -> Ints:
    """The greedy policy, except that an action is kept unless another beats it by the margin."""
    return np.where(sweep.v > bellman.chosen(sweep.q, policy) + margin, sweep.greedy, policy)


def in_place_sweeps(bellman: Bellman, v: Floats) -> Iterator[Sweep]:
    """Evaluate the only action, with each state using the new values of the states before it."""
    only_action = np.zeros(bellman.n_states, dtype=np.intp)
    chain = bellman.follow(only_action)
    earlier = chain.gamma * sparse.tril(chain.transitions, k=-1)
    later = chain.gamma * sparse.triu(chain.transitions, format="csr")
    # The loop over states is a forward substitution, which SuperLU runs as compiled code.
    in_order = linalg.splu(
        (sparse.eye_array(bellman.n_states) - earlier).tocsc(), "NATURAL", diag_pivot_thresh=0
    )
    while True:
        previous, v = v, in_order.solve(chain.rewards + later @ v)
        # In place, only the size of the largest change bounds the error.
        largest = np.abs(v - previous).max()
        yield Sweep(v, v[:, None], only_action, *bellman.bounds(np.array([-largest, largest])))
