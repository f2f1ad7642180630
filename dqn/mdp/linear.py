"""A policy's values by linear solve, with the solver that suits the shape of its chain."""

import math
from collections.abc import Callable
from enum import Enum, auto
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import solve_banded
from scipy.sparse import csgraph, linalg

from dqn.errors import UserError
from dqn.mdp.bellman import UNIT_ROUNDOFF, Chain, rounding_of
from dqn.mdp.model import Floats, Ints, Mask, Matrix, entry_rows

# Up to this many states even a dense factorization takes milliseconds.
FEW_STATES = 500
NARROW_BAND = 8


class SingularError(UserError):
    """Rounding has swallowed both the discount and the chance to finish."""


class Shape(Enum):
    """How much an LU factorization fills in."""

    DETERMINISTIC = auto()
    """None is needed: no state has two successors."""
    BANDED = auto()
    """Not at all, in the states' own order."""
    THIN = auto()
    """Hardly: corridors, or few states."""
    FLAT = auto()
    """Tolerably: mazes and grids."""
    TANGLED = auto()
    """Almost completely: random graphs."""


def shape_of(chain: Matrix) -> Shape:
    if np.diff(chain.indptr).max() <= 1:
        return Shape.DETERMINISTIC
    n_states = chain.shape[0]
    source, target = entry_rows(chain), chain.indices
    if _bandwidth(source, target) <= NARROW_BAND:
        return Shape.BANDED
    if n_states <= FEW_STATES:
        return Shape.THIN
    side = math.sqrt(n_states)
    local = ~_touches_hub(source, target, n_states)
    source, target = source[local], target[local]
    if (width := _bandwidth(source, target)) > 4 * side:
        graph = sparse.csr_array((np.ones(len(source)), (source, target)), shape=chain.shape)
        place = np.argsort(csgraph.reverse_cuthill_mckee(graph))
        width = _bandwidth(place[source], place[target])
    if width <= NARROW_BAND:
        return Shape.THIN
    return Shape.FLAT if width <= 4 * side else Shape.TANGLED


def _touches_hub(source: Ints, target: Ints, n_states: int) -> Mask:
    """A hub, such as a state that all others can reset to, fills only its own row and column."""
    degree = np.bincount(source, minlength=n_states) + np.bincount(target, minlength=n_states)
    is_hub = degree > 10 * math.sqrt(n_states)
    return is_hub.take(source) | is_hub.take(target)


def _bandwidth(source: Ints, target: Ints) -> int:
    return int(np.abs(source - target).max(initial=0))


def values_of(chain: Chain) -> Floats:
    return LinearSystem(chain).solve(chain.rewards)


def krylov_steps(chain: Chain, v: Floats, reduction: float, steps: int) -> Floats:
    """Improve `v` by BiCGSTAB until its residual shrinks by `reduction`. Never make it worse."""
    residual = chain.backup(v) - v
    if not (size := np.abs(residual).max()):
        return v
    operator = linalg.LinearOperator(
        shape=chain.transitions.shape,
        matvec=lambda x: x - chain.gamma * (chain.transitions @ x),
        dtype=np.float64,
    )
    with np.errstate(all="ignore"):
        step, _ = linalg.bicgstab(operator, residual / size, rtol=reduction, maxiter=steps)
        better: Floats = v + size * step
        return better if np.abs(chain.backup(better) - better).max() < size else v


class LinearSystem:
    """(I - gamma * transitions) v = rewards, for one chain and any rewards."""

    def __init__(self, chain: Chain) -> None:
        self._transitions, self._gamma = chain.transitions, chain.gamma
        self._shape = shape_of(chain.transitions)

    def solve(self, rewards: Floats) -> Floats:
        """The solution, about as exact as floating point allows."""
        if self._shape is Shape.DETERMINISTIC:
            return self._solve_by_doubling(rewards)
        if self._shape is Shape.TANGLED and (v := self._solve_iteratively(rewards)) is not None:
            return v
        try:
            if self._shape is Shape.BANDED:
                return self._solve_banded(rewards)
            return self._solve_by_factors(rewards)
        except (np.linalg.LinAlgError, RuntimeError):  # The second is SuperLU's.
            raise SingularError(
                f"gamma={self._gamma!r} is too close to 1 to solve with in floating point. "
                "Lower it, or give a horizon."
            ) from None

    def _solve_by_doubling(self, rewards: Floats) -> Floats:
        """Sum the rewards of the next 1, 2, 4, ... steps, until what follows no longer counts."""
        moving = entry_rows(self._transitions)
        ahead, discount = np.arange(len(rewards)), np.zeros(len(rewards))
        ahead[moving] = self._transitions.indices
        discount[moving] = self._gamma * self._transitions.data
        v = rewards.copy()
        while discount.max() > UNIT_ROUNDOFF:
            v += discount * v[ahead]
            discount *= discount[ahead]
            ahead = ahead[ahead]
        return v

    def _solve_banded(self, rewards: Floats) -> Floats:
        source, target = entry_rows(self._transitions), self._transitions.indices
        width = _bandwidth(source, target)
        diagonals = np.zeros((2 * width + 1, len(rewards)))
        diagonals[width + source - target, target] = -self._gamma * self._transitions.data
        diagonals[width] += 1
        return solve_banded((width, width), diagonals, rewards, check_finite=False)

    @cached_property
    def _solve_by_factors(self) -> Callable[[Floats], Floats]:
        n_states = self._transitions.shape[0]
        matrix = (sparse.eye_array(n_states) - self._gamma * self._transitions).tocoo()
        # SuperLU orders a hub last only if its column is full, so mirror its row with zeros.
        hub = _touches_hub(matrix.row, matrix.col, n_states)
        rows, columns = (
            np.append(matrix.row, matrix.col[hub]),
            np.append(matrix.col, matrix.row[hub]),
        )
        entries = np.append(matrix.data, np.zeros(hub.sum()))
        # Diagonal dominance makes pivoting needless, and supernodes do not pay on such short rows.
        return linalg.splu(
            sparse.csc_array((entries, (rows, columns))), diag_pivot_thresh=0, relax=1, panel_size=1
        ).solve

    def _solve_iteratively(self, rewards: Floats) -> Floats | None:
        """None if BiCGSTAB fails. It is restarted, as its own residual drifts from the true one."""
        chain = Chain(self._transitions, rewards, self._gamma)
        v = rewards
        for _ in range(8):
            v = chain.backup(krylov_steps(chain, v, reduction=1e-8, steps=1000))
            if np.abs(chain.backup(v) - v).max() <= 64 * rounding_of(v):
                return v
        return None
