"""A policy's values by linear solve: sparse LU where it stays sparse, else a Krylov method."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph, linalg

from dqn.mdp.bellman import Chain, rounding_of
from dqn.mdp.model import Floats, Matrix, entry_rows

# Up to this many states even a dense factorization takes milliseconds.
FEW_STATES = 500
KRYLOV_STEPS = 1000


def factors_cheaply(chain: Matrix) -> bool:
    """Whether LU stays sparse: yes for chains, mazes and grids, and no for random graphs."""
    n_states = chain.shape[0]
    if n_states <= FEW_STATES or np.diff(chain.indptr).max() <= 1:
        return True
    side = math.sqrt(n_states)
    source, target = entry_rows(chain), chain.indices
    # A hub, such as a state that all others can reset to, fills only its own row and column.
    is_hub = np.bincount(target, minlength=n_states) + np.diff(chain.indptr) > 10 * side
    local = ~is_hub[source] & ~is_hub[target]
    source, target = source[local], target[local]
    if np.abs(source - target).max(initial=0) <= 4 * side:
        return True
    graph = sparse.csr_array((np.ones(len(source)), (source, target)), shape=chain.shape)
    place = np.argsort(csgraph.reverse_cuthill_mckee(graph))
    return bool(np.abs(place[source] - place[target]).max() <= 4 * side)


class LinearSystem:
    """(I - gamma * transitions) v = rewards, for one chain and any rewards."""

    def __init__(self, chain: Chain) -> None:
        identity = sparse.eye_array(len(chain.rewards), format="csr")
        self._matrix = identity - chain.gamma * chain.transitions
        self._direct = factors_cheaply(chain.transitions)

    def solve(self, rewards: Floats) -> Floats:
        """The solution, about as exact as floating point allows."""
        if not self._direct:
            if (v := self._solve_iteratively(rewards)) is not None:
                return v
            self._direct = True
        return self._solve_directly(rewards)

    @cached_property
    def _solve_directly(self) -> Callable[[Floats], Floats]:
        # The matrix is diagonally dominant, so it needs no pivoting. Supernodes cost more than
        # they save on so few entries a row. Its transpose is already in the format SuperLU takes.
        factors = linalg.splu(self._matrix.T, diag_pivot_thresh=0, relax=1, panel_size=1)
        return lambda rewards: factors.solve(rewards, trans="T")

    def _solve_iteratively(self, rewards: Floats) -> Floats | None:
        """BiCGSTAB, restarted on the true residual, from which its own drifts. None if it fails."""
        v = np.zeros_like(rewards)
        for _ in range(6):
            residual = rewards - self._matrix @ v
            size = float(np.abs(residual).max())
            if size <= 16 * rounding_of(v):
                return v
            with np.errstate(all="ignore"):
                step, _ = linalg.bicgstab(
                    self._matrix, residual / size, rtol=1e-8, maxiter=KRYLOV_STEPS
                )
            if not np.isfinite(step).all():
                return None
            v += size * step
        return v if size <= 1000 * rounding_of(v) else None


def values_of(chain: Chain) -> Floats:
    return LinearSystem(chain).solve(chain.rewards)
