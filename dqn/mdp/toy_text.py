"""Gymnasium's toy-text environments, read from their transition tables."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from dqn.errors import UserError
from dqn.mdp.arrays import outcome_table, shaped
from dqn.mdp.examples import numbered
from dqn.mdp.model import MDP, Grid

DEFAULT_GAMMA = 0.99

# The families that have a table, with the arrows of those that are grids.
FAMILIES = {
    "FrozenLake": "←↓→↑",
    "FrozenLake8x8": "←↓→↑",
    "CliffWalking": "↑→↓←",
    "CliffWalkingSlippery": "↑→↓←",
    "Taxi": None,
}


def is_toy_text(name: str) -> bool:
    return _family(name) in FAMILIES


def load_toy_text(name: str) -> MDP:
    """The environment's model. States and actions are named by Gymnasium's numbers."""
    import gymnasium

    family = _family(name)
    versions = [known for known in gymnasium.registry if _family(known) == family]
    if not versions or name not in (family, *versions):
        raise UserError(f"This Gymnasium has no {name}. Use {' or '.join(versions) or 'another'}.")
    spec = gymnasium.spec(versions[-1] if name == family else name)
    with gymnasium.make(spec) as wrapped:
        env: Any = wrapped.unwrapped
        mdp = from_table(env.P, env.initial_state_distrib, starts_anywhere=False)
        grid = None
        if arrows := FAMILIES[family]:
            rows, columns = env.desc.shape if hasattr(env, "desc") else env.shape
            grid = Grid(rows, columns, arrows)
    return replace(mdp, time_limit=spec.max_episode_steps, grid=grid)


def from_table(
    table: Any, start: Any, gamma: float = DEFAULT_GAMMA, *, starts_anywhere: bool = True
) -> MDP:
    """Convert `table[state][action] = [(probability, successor, reward, done), ...]`.

    A state that is entered only with `done` is terminal, unless play can begin there. Where play
    can go on in such a state, as in Taxi, `done` leads to one added terminal state, named done.

    starts_anywhere: play can begin in any state whose own outcomes pay or go on, and not only
        where `start` says. Without it, the moves that CliffWalking lists for its goal are ignored.
    """
    rows = np.array(
        [
            (state, action, successor, probability, reward, done)
            for state, effects in table.items()
            for action, outcomes in effects.items()
            for probability, successor, reward, done in outcomes
            if probability
        ],
        dtype=float,
    )
    states, actions = numbered(len(table)), numbered(int(rows[:, 1].max()) + 1)
    outcome_table(rows[:, :5], len(states), len(actions))
    state, successor = rows[:, [0, 2]].T.astype(int)
    reward, done = rows[:, 4], rows[:, 5].astype(bool)
    live = shaped("start", start, (len(states),)) > 0
    live[successor[~done]] = True
    if starts_anywhere:
        live[state[(reward != 0) | ~done]] = True
    if (ends_in_live_state := done & live[successor]).any():
        successor[ends_in_live_state] = len(states)
        states.append("done")
        start = np.append(start, 0)
    rows[:, 2] = successor
    return MDP.from_outcomes(
        rows[:, :5],
        gamma,
        states=states,
        actions=actions,
        terminal=np.unique(successor[done]),
        start=start,
    )


def _family(name: str) -> str:
    return re.sub(r"-v\d+$", "", name)
