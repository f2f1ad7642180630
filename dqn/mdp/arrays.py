"""Users' arrays, in the layouts that are common, as the model's rows of (state, action) pairs."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from dqn.errors import UserError

if TYPE_CHECKING:
    from dqn.mdp.model import Floats, Matrix

OUTCOME_FIELDS = ("state", "action", "successor", "probability", "reward")


def numbers(what: str, values: ArrayLike) -> Floats:
    try:
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError):
        raise UserError(f"{what} must be a rectangular array of numbers.") from None


def shaped(what: str, values: ArrayLike, *shapes: tuple[int, ...]) -> Floats:
    """`values` as floats, provided that they have one of the shapes."""
    array = numbers(what, values)
    if array.shape not in shapes:
        raise UserError(f"{what} has shape {array.shape}, not {' or '.join(map(str, shapes))}.")
    return array


def is_matrix_for_each_action(given: Any) -> bool:
    """Whether these are matrices as MDP toolboxes hold them.

    A list of dense ones does not count: with as many actions as states, it is also [S, A, S].
    """
    if isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 1:
        return any(sparse.issparse(part) or isinstance(part, np.ndarray) for part in given)
    return isinstance(given, list | tuple) and any(map(sparse.issparse, given))


def transition_rows(transitions: Any, by_action: bool) -> Matrix:
    """A copy as [S * A, S], with row s * A + a."""
    matrix = _pair_rows("transitions", transitions, by_action)
    if max(matrix.nnz, *matrix.shape) < 2**31:  # Narrow indices make every product faster.
        matrix.indices = matrix.indices.astype(np.int32, copy=False)
        matrix.indptr = matrix.indptr.astype(np.int32, copy=False)
    return matrix


def reward_rows(rewards: Any, n_states: int, n_actions: int, by_action: bool) -> Floats | Matrix:
    """Dense [S, A], or sparse [S * A, S] if they depend on the successor."""
    pairs = n_states, n_actions
    if getattr(rewards, "shape", None) == pairs and hasattr(rewards, "toarray"):
        rewards = rewards.toarray()
    if not sparse.issparse(rewards) and not is_matrix_for_each_action(rewards):
        cube = (n_actions, n_states, n_states) if by_action else (*pairs, n_states)
        # Outside the toolboxes' layout, a list as long as the actions may be meant for them.
        by_state = [(n_states,)] if by_action or n_states != n_actions else []
        rewards = shaped("rewards", rewards, pairs, cube, *by_state)
        if rewards.ndim < 3:
            return np.broadcast_to(rewards.reshape(n_states, -1), pairs)
    matrix = _pair_rows("rewards", rewards, by_action)
    if matrix.shape != (n_states * n_actions, n_states):
        raise UserError(
            f"rewards is for {matrix.shape[1]} states and {matrix.shape[0] // matrix.shape[1]} "
            f"actions, but transitions for {n_states} and {n_actions}."
        )
    return matrix


def outcome_table(outcomes: ArrayLike, n_states: int, n_actions: int) -> Floats:
    """Rows of `OUTCOME_FIELDS`, in which every state and action exists."""
    table, width = numbers("outcomes", outcomes), len(OUTCOME_FIELDS)
    if table.size % width or (table.ndim > 1 and table.shape[-1] != width):
        raise UserError(
            f"outcomes has shape {table.shape}. Each row must be ({', '.join(OUTCOME_FIELDS)})."
        )
    table = table.reshape(-1, width)
    for column, count in enumerate((n_states, n_actions, n_states)):
        given = table[:, column]
        if (unknown := ~((given >= 0) & (given < count) & (given == np.floor(given)))).any():
            row = int(unknown.argmax())
            raise UserError(
                f"Row {row} of the outcomes has {OUTCOME_FIELDS[column]} {given[row]:.15g}. "
                f"It must be a whole number from 0 to {count - 1}."
            )
    return table


def _pair_rows(what: str, given: Any, by_action: bool) -> Matrix:
    if is_matrix_for_each_action(given):
        given, by_action = _stacked(what, given), True
    elif not sparse.issparse(given):
        given = numbers(what, given)
    shape = given.shape
    if len(shape) == 3 and all(shape) and shape[1 if by_action else 0] == shape[2]:
        given = given.reshape(-1, shape[2])
    elif len(shape) != 2 or not all(shape) or shape[0] % shape[1]:
        raise UserError(f"{what} has shape {shape}, {_expected_layout(shape, by_action)}")
    matrix: Matrix = sparse.csr_array(given, dtype=np.float64, copy=True)
    if by_action:
        matrix = matrix[np.arange(matrix.shape[0]).reshape(-1, shape[-1]).T.ravel()]
    matrix.sum_duplicates()
    return matrix


def _stacked(what: str, given: Any) -> Any:
    parts: list[Any] = [part if sparse.issparse(part) else numbers(what, part) for part in given]
    square = (max(parts[0].shape, default=0),) * 2
    for action, part in enumerate(parts):
        if part.shape != square:
            raise UserError(
                f"{what}[{action}] has shape {part.shape}, not {square}. "
                "Give one matrix [states, states] for each action."
            )
    return sparse.vstack([sparse.csr_array(part) for part in parts], format="csr")


def _expected_layout(shape: tuple[int, ...], by_action: bool) -> str:
    if by_action:
        return (
            "not [actions, states, states] or, if sparse, [actions * states, states]. "
            "For [states, actions, states], leave out by_action."
        )
    return (
        "not [states, actions, states] or, if sparse, [states * actions, states]. "
        "For [actions, states, states], as in MDP toolboxes, add by_action=True."
    )
