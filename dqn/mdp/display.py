"""A solution as text for people: a table, and for grid worlds a map."""

import math
import unicodedata
from collections.abc import Callable, Sequence
from itertools import compress

import numpy as np

from dqn.digits import PLAIN_POWERS, decimals_for, significant
from dqn.mdp.bellman import rounding_of
from dqn.mdp.model import MDP, Floats, Grid
from dqn.mdp.solution import Solution

MAX_ROWS = 1000
LEARNED_ROWS = 100
# With more actions than this, a state's Q-values are listed by name, and not in columns.
MAX_COLUMNS = 8
DECIMALS = 4
FEWEST_DIGITS = 3


def report(solution: Solution) -> str:
    """The table, the map if there is one, and the verdict."""
    grid = solution.mdp.grid
    parts = [table(solution), *([grid_map(solution, grid)] if grid else []), verdict(solution)]
    return "\n\n".join(parts)


def snapshot(solution: Solution) -> str:
    """The map if there is one, and else the table."""
    return grid_map(solution, solution.mdp.grid) if solution.mdp.grid else table(solution)


def learned(mdp: MDP, q: Floats, distance: float | None) -> str:
    """A learner's Q, and its largest distance from Q* if that is known."""
    v = np.where(mdp.terminal, 0, q.max(axis=1))
    text = table(Solution(mdp, v, q, False, math.inf, 0), LEARNED_ROWS, "The run's weights hold")
    if distance is None:
        return text
    return f"{text}\n\nLargest distance from Q*: {significant(distance)}"


def table(solution: Solution, most: int = MAX_ROWS, elsewhere: str = "format=json prints") -> str:
    """A line for each state: V, the Q of each allowed action, and all the best actions."""
    mdp, best, written = solution.mdp, solution.best_actions, _writer(solution)
    in_columns = len(mdp.actions) <= MAX_COLUMNS
    headings = [f"Q({action})" for action in mdp.actions] if in_columns else ["Q"]
    rows = [["state", "V", *headings, "best"]]
    for state, name in enumerate(mdp.states[:most]):
        q = {
            mdp.actions[action]: written(solution.q[state, action])
            for action in np.flatnonzero(mdp.allowed[state]).tolist()
        }
        if in_columns:
            cells = [q.get(action, "-") for action in mdp.actions]
        else:
            cells = [", ".join(f"{action}: {value}" for action, value in q.items())]
        choice = ", ".join(compress(mdp.actions, best[state]))
        rows.append([name, written(solution.v[state]), *cells, choice or "(terminal)"])
    text = _aligned(rows, left=(0, len(rows[0]) - 1))
    if len(mdp.states) > most:
        text += f"\n... and {len(mdp.states) - most:,} more states. {elsewhere} all."
    return text


def grid_map(solution: Solution, grid: Grid) -> str:
    """Each cell's value, above the arrows of all its best actions."""
    written, best = _writer(solution), solution.best_actions
    rows = []
    for cells in np.arange(grid.rows * grid.columns).reshape(grid.rows, grid.columns):
        rows.append([written(value) for value in solution.v[cells]])
        rows.append(["".join(compress(grid.arrows, best[cell])) or "end" for cell in cells])
    return _aligned(rows)


def verdict(solution: Solution) -> str:
    iterations = f"{solution.iterations:,} iteration{'s' * (solution.iterations != 1)}"
    outcome = "Converged in" if solution.converged else "Did not converge in"
    bounded = math.isfinite(solution.error_bound)
    error = f"The error is at most {solution.error_bound:.2g}" if bounded else "No bound on error"
    start = _writer(solution)(solution.start_value)
    return f"Start value {start}. {outcome} {iterations}. {error}."


def printable(name: str) -> str:
    """A name with its control characters spelt out, so that they cannot act on a terminal."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in name
    )


def _writer(solution: Solution) -> Callable[[float], str]:
    """Values share their decimals, so that they line up, but for those that would lose by it."""
    largest = float(np.abs(solution.v).max())
    decimals = max(DECIMALS, decimals_for(largest))
    is_plain = 10.0**PLAIN_POWERS.start <= largest < 10.0**PLAIN_POWERS.stop or not largest
    noise = 64 * rounding_of(solution.v)

    def written(value: float) -> str:
        is_lost = abs(value) > noise and decimals_for(value, FEWEST_DIGITS) > decimals
        if is_lost or not is_plain:
            return significant(value).replace(",", "")
        return f"{value:z.{decimals}f}"

    return written


def _aligned(rows: Sequence[Sequence[str]], left: Sequence[int] = ()) -> str:
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(widths[column]) if column in left else cell.rjust(widths[column])
            for column, cell in enumerate(row)
        ).rstrip()
        for row in rows
    )
