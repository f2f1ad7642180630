"""The lectures' four MDPs, and random ones of any size."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from dqn.mdp.model import MDP, Grid

MOVES = {"up": (-1, 0), "down": (1, 0), "left": (0, -1), "right": (0, 1)}


def farm() -> MDP:
    """Planting pays more on rich soil, and exhausts it. Lying fallow restores it."""
    soil_after = [[0.1, 0.9], [0.9, 0.1]]
    return MDP.from_arrays(
        [soil_after, soil_after],
        [[100, 0], [10, 0]],
        gamma=0.9,
        states=["rich", "poor"],
        actions=["plant", "fallow"],
    )


def grid4x4() -> MDP:
    """Two opposite corners end the episode. A move costs 1, and one into a wall stays put."""
    outcomes = [
        (cell, move, cell if target is None else target, 1, -1)
        for cell, move, target in _moves(4, 4)
    ]
    return _grid_world(4, 4, outcomes, gamma=1, terminal=[0, 15])


def grid2x3() -> MDP:
    """The top right cell pays 100 on entry. Only moves inside the grid are allowed."""
    goal = 2
    outcomes = [
        (cell, move, target, 1, 100 if target == goal else 0)
        for cell, move, target in _moves(2, 3)
        if target is not None
    ]
    return _grid_world(2, 3, outcomes, gamma=0.9, terminal=[goal])


def riverswim(length: int = 6, gamma: float = 0.95) -> MDP:
    """Strehl and Littman (2008): a small reward downstream, and a large one against the current."""
    left, right, last = 0, 1, length - 1
    outcomes: list[tuple[int, int, int, float, float]] = [
        (0, left, 0, 1, 5),
        (0, right, 0, 0.7, 0),
        (0, right, 1, 0.3, 0),
        (last, left, last - 1, 1, 0),
        (last, right, last, 0.3, 10_000),
        (last, right, last - 1, 0.7, 0),
    ]
    for state in range(1, last):
        outcomes += [
            (state, left, state - 1, 1, 0),
            (state, right, state + 1, 0.3, 0),
            (state, right, state, 0.6, 0),
            (state, right, state - 1, 0.1, 0),
        ]
    start = np.zeros(length)
    start[[1, 2]] = 0.5
    return MDP.from_outcomes(
        outcomes, gamma, states=numbered(length), actions=["left", "right"], start=start
    )


def random_mdp(states: int, actions: int, successors: int, gamma: float, seed: int) -> MDP:
    """An endless MDP with rewards uniform in [0, 1) and a uniform start.

    Each pair draws `successors` states with replacement, and a uniformly random distribution.
    """
    rng = np.random.default_rng(seed)
    pairs = states * actions
    transitions = sparse.csr_array(
        (
            rng.dirichlet(np.ones(successors), pairs).ravel(),
            rng.integers(states, size=pairs * successors),
            np.arange(pairs + 1) * successors,
        ),
        shape=(pairs, states),
    )
    rewards = rng.random((states, actions))
    return MDP.from_arrays(transitions, rewards, gamma, start=np.full(states, 1 / states))


def random_maze(
    states: int, slip: float, open_share: float, gamma: float = 0.999, seed: int = 0
) -> MDP:
    """A square maze with its exit in a corner. A step costs 1, and may slip in any direction.

    The passages are a random spanning tree, plus `open_share` of all other walls.
    """
    rng = np.random.default_rng(seed)
    side = round(states**0.5)
    cells = np.arange(side * side).reshape(side, side)
    first = np.append(cells[:, :-1], cells[:-1])
    second = np.append(cells[:, 1:], cells[1:])
    walls = sparse.csr_array((1 + rng.random(len(first)), (first, second)), (cells.size,) * 2)
    passages = csgraph.minimum_spanning_tree(walls) + (walls > 2 - open_share).multiply(walls)
    passages = sparse.csr_array(passages + passages.T)
    here = cells.ravel()
    outcomes = []
    for direction, (down, right) in enumerate(MOVES.values()):
        beyond = (here + down * side + right) % cells.size
        target = np.where(passages[here, beyond] > 0, beyond, here)
        for action in range(len(MOVES)):
            chance = slip / len(MOVES) + (1 - slip) * (action == direction)
            outcomes.append(np.column_stack(np.broadcast_arrays(here, action, target, chance, -1)))
    return MDP.from_outcomes(
        np.concatenate(outcomes),
        gamma,
        states=numbered(cells.size),
        actions=list(MOVES),
        terminal=[cells.size - 1],
    )


def random_chain(states: int, gamma: float = 0.999, seed: int = 0) -> MDP:
    """An endless line with random rewards, on which a step goes the wrong way one time in five."""
    here = np.arange(states)
    rewards = np.random.default_rng(seed).random(states)
    outcomes = [
        np.column_stack(np.broadcast_arrays(here, action, target, chance, rewards))
        for action, step in enumerate((-1, 1))
        for target, chance in ((here + step, 0.8), (here - step, 0.2))
    ]
    table = np.concatenate(outcomes)
    table[:, 2] = table[:, 2].clip(0, states - 1)
    return MDP.from_outcomes(table, gamma, states=numbered(states), actions=["left", "right"])


def numbered(count: int) -> list[str]:
    return [str(number) for number in range(count)]


def _moves(rows: int, columns: int) -> Iterator[tuple[int, int, int | None]]:
    """Each cell and move, with the cell that it leads to, or None for a wall."""
    for cell in range(rows * columns):
        for move, (down, right) in enumerate(MOVES.values()):
            row, column = cell // columns + down, cell % columns + right
            inside = 0 <= row < rows and 0 <= column < columns
            yield cell, move, row * columns + column if inside else None


def _grid_world(
    rows: int,
    columns: int,
    outcomes: list[tuple[int, int, int, int, int]],
    gamma: float,
    terminal: list[int],
) -> MDP:
    """A grid on which an episode starts in any cell that is not terminal."""
    live = ~np.isin(np.arange(rows * columns), terminal)
    mdp = MDP.from_outcomes(
        outcomes,
        gamma,
        states=numbered(rows * columns),
        actions=list(MOVES),
        terminal=terminal,
        start=live / live.sum(),
    )
    return replace(mdp, grid=Grid(rows, columns, "↑↓←→"))
