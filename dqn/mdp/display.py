"""A solution as text for people: a table, and for grid worlds a map."""

import math
import unicodedata
from collections.abc import Sequence
from itertools import compress

import numpy as np

from dqn.mdp.model import Grid
from dqn.mdp.solution import Solution

MAX_ROWS = 1000
# With more actions than this, a state's Q-values are listed by name, and not in columns.
MAX_COLUMNS = 8


def report(solution: Solution) -> str:
    """The table, the map if there is one, and the verdict."""
    grid = solution.mdp.grid
    parts = [table(solution), *([grid_map(solution, grid)] if grid else []), verdict(solution)]
    return "\n\n".join(parts)


def snapshot(solution: Solution) -> str:
    """The map if there is one, and else the table."""
    return grid_map(solution, solution.mdp.grid) if solution.mdp.grid else table(solution)


def table(solution: Solution) -> str:
    """A line for each state: V, the Q of each allowed action, and all the best actions."""
    mdp, best, decimals = solution.mdp, solution.best_actions, decimals_for(solution)
    in_columns = len(mdp.actions) <= MAX_COLUMNS
    headings = [f"Q({action})" for action in mdp.actions] if in_columns else ["Q"]
    rows = [["state", "V", *headings, "best"]]
    for state, name in enumerate(mdp.states[:MAX_ROWS]):
        q = {
            mdp.actions[action]: f"{solution.q[state, action]:z.{decimals}f}"
            for action in np.flatnonzero(mdp.allowed[state]).tolist()
        }
        if in_columns:
            cells = [q.get(action, "-") for action in mdp.actions]
        else:
            cells = [", ".join(f"{action}: {value}" for action, value in q.items())]
        choice = ", ".join(compress(mdp.actions, best[state]))
        rows.append([name, f"{solution.v[state]:z.{decimals}f}", *cells, choice or "(terminal)"])
    text = _aligned(rows, left=(0, len(rows[0]) - 1))
    if len(mdp.states) > MAX_ROWS:
        text += f"\n... and {len(mdp.states) - MAX_ROWS:,} more states. format=json prints all."
    return text


def grid_map(solution: Solution, grid: Grid) -> str:
    """Each cell's value, above the arrows of all its best actions."""
    decimals, best = decimals_for(solution), solution.best_actions
    rows = []
    for cells in np.arange(grid.rows * grid.columns).reshape(grid.rows, grid.columns):
        rows.append([f"{value:z.{decimals}f}" for value in solution.v[cells]])
        rows.append(["".join(compress(grid.arrows, best[cell])) or "end" for cell in cells])
    return _aligned(rows)


def verdict(solution: Solution) -> str:
    iterations = f"{solution.iterations:,} iteration{'s' * (solution.iterations != 1)}"
    outcome = "Converged in" if solution.converged else "Did not converge in"
    bounded = math.isfinite(solution.error_bound)
    error = f"The error is at most {solution.error_bound:.2g}" if bounded else "No bound on error"
    start = f"{solution.start_value:z.{decimals_for(solution)}f}"
    return f"Start value {start}. {outcome} {iterations}. {error}."


def decimals_for(solution: Solution) -> int:
    """Four, or more if the values are too small to show in four."""
    largest = float(np.abs(solution.v).max())
    return min(max(4, 3 - math.floor(math.log10(largest))), 15) if largest else 4


def printable(name: str) -> str:
    """A name with its control characters spelt out, so that they cannot act on a terminal."""
    return "".join(
        repr(letter)[1:-1] if unicodedata.category(letter) in ("Cc", "Cs") else letter
        for letter in name
    )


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
