"""A finite MDP, held sparsely, and the checks that every source of one goes through."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from dqn.errors import UserError
from dqn.mdp import arrays
from dqn.mdp.arrays import numbers, shaped

type Floats = NDArray[np.float64]
type Ints = NDArray[np.integer[Any]]
type Mask = NDArray[np.bool_]
type Matrix = sparse.csr_array[np.float64, tuple[int, int]]

# Wide enough for float32 input. What passes is rescaled to sum to 1.
SUM_TOLERANCE = 1e-6
# Far enough below the largest float that no sum of rewards overflows.
MAX_REWARD = 1e100


@dataclass(frozen=True)
class Grid:
    """How to draw an MDP whose states are the cells of a grid, numbered by rows."""

    rows: int
    columns: int
    arrows: str  # one for each action


@dataclass(frozen=True, eq=False, repr=False)
class MDP:
    """S states and A actions. An episode ends only by entering a terminal state.

    Build one with `from_arrays` or `from_outcomes`, which check their input.
    """

    states: Sequence[str]
    actions: Sequence[str]
    gamma: float
    start: Floats
    """[S], a distribution."""
    terminal: Mask
    """[S]"""
    allowed: Mask
    """[S, A], all False in terminal states."""
    transitions: Matrix
    """[S * A, S]. Row s * A + a is empty unless a is allowed in s."""
    rewards: Floats
    """[S, A], expected."""
    outcome_rewards: Floats | None = None
    """Aligned with `transitions.data`, when a reward depends on the successor."""
    time_limit: int | None = None
    """In steps, for learners only: planning ignores it."""
    grid: Grid | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.gamma <= 1:
            raise UserError(f"gamma is {self.gamma:g}; it must be from 0 to 1.")

    def __repr__(self) -> str:
        return f"MDP({len(self.states)} states, {len(self.actions)} actions, gamma={self.gamma})"

    def with_gamma(self, gamma: float) -> Self:
        return replace(self, gamma=float(gamma))

    @classmethod
    def from_arrays(
        cls,
        transitions: Any,
        rewards: Any,
        gamma: float,
        *,
        by_action: bool = False,
        allowed: ArrayLike | None = None,
        terminal: ArrayLike | None = None,
        start: ArrayLike | None = None,
        states: Sequence[str] | None = None,
        actions: Sequence[str] | None = None,
    ) -> Self:
        """Check and copy a model.

        transitions: dense [S, A, S], SciPy-sparse [S * A, S], or a sparse [S, S] for each action.
        rewards: [S, A], [S], or shaped like the transitions to depend on the successor.
            -inf marks an action that is not allowed.
        by_action: the action comes first, as in MDP toolboxes: [A, S, S], or sparse [A * S, S].
        allowed: a mask [S, A]. What other pairs hold is ignored.
        terminal: a mask [S] of bools, or a list of state numbers.
        start: a distribution [S], or a state number. Default: state 0.
        """
        by_action = by_action or arrays.is_matrix_for_each_action(transitions)
        matrix = arrays.transition_rows(transitions, by_action)
        n_states, n_actions = shape = matrix.shape[1], matrix.shape[0] // matrix.shape[1]
        states = _names("states", states, n_states)
        actions = _names("actions", actions, n_actions)
        terminal = _terminal_mask(terminal, n_states)
        allowed = np.ones(shape) if allowed is None else shaped("allowed", allowed, shape)
        rewards = arrays.reward_rows(rewards, n_states, n_actions, by_action)
        allowed = (allowed != 0) & ~terminal[:, None] & ~_ruled_out(rewards, matrix).reshape(shape)
        _keep_rows(matrix, allowed.ravel())

        outcome_rewards = None
        if not isinstance(rewards, np.ndarray):
            outcome_rewards, rewards = _at_entries(rewards, matrix), np.zeros(shape)
        mdp = cls(
            states=states,
            actions=actions,
            gamma=float(gamma),
            start=_start_distribution(start, n_states),
            terminal=terminal,
            allowed=allowed,
            transitions=matrix,
            rewards=np.where(allowed, rewards, 0.0),
        )
        mdp._check_and_rescale_rows()
        mdp._check_rewards()
        return mdp if outcome_rewards is None else mdp._paying(outcome_rewards)

    @classmethod
    def from_outcomes(
        cls,
        outcomes: ArrayLike,
        gamma: float,
        *,
        states: Sequence[str],
        actions: Sequence[str],
        terminal: ArrayLike | None = None,
        start: ArrayLike | None = None,
    ) -> Self:
        """Build a model from rows of (state, action, successor, probability, reward).

        An action is allowed where it has a row. Rows that share a successor are added up.
        """
        n_states, n_actions = len(states), len(actions)
        table = arrays.outcome_table(outcomes, n_states, n_actions)
        state, action, successor = table[:, :3].T.astype(np.int64)
        probability, reward = table[:, 3:].T
        pair = state * n_actions + action
        allowed = np.zeros((n_states, n_actions), dtype=bool)
        allowed[state, action] = True
        mdp = cls.from_arrays(
            sparse.coo_array((probability, (pair, successor)), shape=(allowed.size, n_states)),
            np.zeros(allowed.shape),
            gamma,
            allowed=allowed,
            terminal=terminal,
            start=start,
            states=states,
            actions=actions,
        )
        # Adding up the rows of one successor may have hidden a negative one.
        if (negative := (probability < 0) & mdp.allowed[state, action]).any():
            name = mdp._pair_name(int(pair[negative][0]))
            raise UserError(f"{name}: {_fault_of(probability[negative][:1])}")
        # Sorted by pair and then by successor, the possible outcomes are the matrix's entries.
        possible = (probability != 0) & mdp.allowed[state, action]
        probability, reward = probability[possible], reward[possible]
        entry = np.unique((pair * n_states + successor)[possible], return_inverse=True)[1]
        share = probability / np.bincount(entry, probability)[entry]
        return mdp._paying(np.bincount(entry, share * reward).astype(float))

    def _paying(self, outcome_rewards: Floats) -> Self:
        """The same dynamics, with a reward for each entry of `transitions`."""
        rows = entry_rows(self.transitions)
        any_outcome = np.zeros(self.allowed.size)
        any_outcome[rows] = outcome_rewards
        varies = np.bincount(rows, any_outcome[rows] != outcome_rewards, self.allowed.size) > 0
        with np.errstate(invalid="ignore", over="ignore"):
            means = np.bincount(rows, self.transitions.data * outcome_rewards, self.allowed.size)
        expected = np.where(varies, means, any_outcome)  # What does not vary stays as given.
        mdp = replace(
            self,
            rewards=expected.reshape(self.allowed.shape),
            outcome_rewards=outcome_rewards if varies.any() else None,
        )
        mdp._check_rewards()
        return mdp

    def _check_and_rescale_rows(self) -> None:
        if (idle := ~self.terminal & ~self.allowed.any(axis=1)).any():
            raise UserError(
                f"State {self.states[int(idle.argmax())]} has no action. "
                "Give it one, or list it as terminal."
            )
        matrix = self.transitions
        totals = expectation(matrix, np.ones(len(self.states)))
        faulty = self.allowed.ravel() & ~(np.abs(totals - 1) <= SUM_TOLERANCE)
        rows = entry_rows(matrix)
        faulty[rows[matrix.data < 0]] = True
        if faulty.any():
            row = int(faulty.argmax())
            raise UserError(f"{self._pair_name(row)}: {_fault_of(matrix.data[rows == row])}")
        matrix.data /= totals[rows]

    def _check_rewards(self) -> None:
        if (faulty := ~(np.abs(self.rewards) <= MAX_REWARD)).any():
            raise UserError(
                f"{self._pair_name(int(faulty.argmax()))}: "
                f"a reward must be a finite number, of size at most {MAX_REWARD:g}."
            )

    def _pair_name(self, row: int) -> str:
        state, action = divmod(row, len(self.actions))
        return f"State {self.states[state]}, action {self.actions[action]}"


def named_q(mdp: MDP, q: NDArray[np.floating[Any]]) -> dict[str, dict[str, float]]:
    """State name to action name to value, for allowed actions. A terminal state has none."""
    named: dict[str, dict[str, float]] = {state: {} for state in mdp.states}
    pairs = np.argwhere(mdp.allowed).tolist()
    for (state, action), value in zip(pairs, q[mdp.allowed].tolist(), strict=True):
        named[mdp.states[state]][mdp.actions[action]] = value
    return named


def expectation(transitions: Matrix, values: Floats) -> Floats:
    """Each row's mean of its successors' values."""
    return cast(Floats, transitions @ values)


def entry_rows(matrix: Matrix) -> Ints:
    """The row of each stored entry."""
    return np.repeat(np.arange(matrix.shape[0], dtype=matrix.indptr.dtype), np.diff(matrix.indptr))


def distribution(what: str, probabilities: Floats) -> Floats:
    """The probabilities, checked and rescaled to sum to 1."""
    total = float(probabilities.sum())
    if not abs(total - 1) <= SUM_TOLERANCE or (probabilities < 0).any():
        raise UserError(f"{what}: {_fault_of(probabilities)}")
    return probabilities / total


def _fault_of(probabilities: Floats) -> str:
    """Why these are not a distribution."""
    if (outside := ~((probabilities >= 0) & (probabilities <= 1))).any():
        return f"a probability must be from 0 to 1, not {probabilities[outside][-1]:g}."
    fault = f"the probabilities sum to {probabilities.sum():.9g}, not 1."
    for value in probabilities[:20].tolist():
        meant = Fraction(value).limit_denominator(12)
        if meant.denominator > 1 and 1e-12 < abs(meant - value) < 0.005:
            return f"{fault} If {value:g} stands for a fraction, write {meant}."
    return fault


def _at_entries(rewards: Matrix, transitions: Matrix) -> Floats:
    """The reward of each entry of `transitions`."""
    if not transitions.nnz:
        return np.zeros(0)
    return np.asarray(rewards[entry_rows(transitions), transitions.indices], dtype=float)


def _ruled_out(rewards: "Floats | Matrix", transitions: Matrix) -> Mask:
    """[S * A]: the pairs that pay -inf. Beside possible outcomes, impossible ones do not count."""
    if isinstance(rewards, np.ndarray):
        return np.isneginf(rewards).ravel()
    ruled_out = np.zeros(rewards.shape[0], dtype=bool)
    ruled_out[entry_rows(rewards)[np.isneginf(rewards.data)]] = True
    rows, possible = entry_rows(transitions), transitions.data != 0
    ruled_out[rows[possible]] = False
    ruled_out[rows[possible & np.isneginf(_at_entries(rewards, transitions))]] = True
    return ruled_out


def _keep_rows(matrix: Matrix, kept: Mask) -> None:
    matrix.data[np.repeat(~kept, np.diff(matrix.indptr))] = 0
    matrix.eliminate_zeros()


def _names(what: str, given: Sequence[str] | None, count: int) -> tuple[str, ...]:
    names = tuple(map(str, range(count) if given is None else given))
    if len(names) != count:
        raise UserError(f"There are {count} {what}, but {len(names)} names for them.")
    if given is not None and len(set(names)) < count:
        raise UserError(f"Two {what} are named {Counter(names).most_common(1)[0][0]}.")
    return names


def _terminal_mask(terminal: ArrayLike | None, n_states: int) -> Mask:
    given = np.asarray([] if terminal is None else terminal)
    if given.dtype == bool:
        return shaped("terminal", given, (n_states,)).astype(bool)
    mask = np.isin(np.arange(n_states), numbers("terminal", given))
    # Counting also catches a mask of 0s and 1s, which repeats its "state numbers".
    if mask.sum() != given.size:
        raise UserError(
            f"terminal must be a mask of bools, or distinct state numbers below {n_states}."
        )
    return mask


def _start_distribution(start: ArrayLike | None, n_states: int) -> Floats:
    given = shaped("start", 0 if start is None else start, (n_states,), ())
    if given.ndim == 0 and not (given := (np.arange(n_states) == given).astype(float)).any():
        raise UserError(f"start={start!r} is not a state number below {n_states}.")
    return distribution("start", given)
