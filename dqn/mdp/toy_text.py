"""Gymnasium's toy-text environments, read from their transition tables."""

import re
from collections.abc import Mapping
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


def gives_mask(name: str) -> bool:
    return _family(name) == "Taxi"


def full_id(name: str) -> str:
    """A family's name alone means its newest version."""
    import gymnasium

    family = _family(name)
    versions = [known for known in gymnasium.registry if _family(known) == family]
    if not versions or name not in (family, *versions):
        raise UserError(f"This Gymnasium has no {name}. Use {' or '.join(versions) or 'another'}.")
    return versions[-1] if name == family else name


def load_toy_text(name: str, arguments: Mapping[str, Any] = {}, masked: bool = False) -> MDP:
    """The environment's model. States and actions are named by Gymnasium's numbers.

    With `masked`, each state has only the actions that the environment's mask allows.
    """
    import gymnasium

    name = full_id(name)
    _refuse_what_no_table_holds(name, arguments)
    try:
        wrapped: Any = gymnasium.make(name, **arguments)
    except Exception as error:
        given = " ".join(f"env_args.{key}={value}" for key, value in arguments.items())
        raise UserError(f"{name} cannot be made with {given}: {error!r}") from None
    with wrapped:
        env = wrapped.unwrapped
        table = env.P
        if masked:
            table = {s: {a: table[s][a] for a in env.action_mask(s).nonzero()[0]} for s in table}
        mdp = from_table(table, env.initial_state_distrib, starts_anywhere=False)
        grid = None
        if arrows := FAMILIES[_family(name)]:
            rows, columns = env.desc.shape if hasattr(env, "desc") else env.shape
            grid = Grid(rows, columns, arrows)
    return replace(mdp, time_limit=wrapped.spec.max_episode_steps, grid=grid)


def _refuse_what_no_table_holds(name: str, arguments: Mapping[str, Any]) -> None:
    if arguments.get("fickle_passenger"):
        raise UserError(
            f"env_args.fickle_passenger is not in the transition table of {name}, so it cannot be "
            f"planned or learnt by table. To train a network on it, write env=gymnasium:{name}."
        )
    if arguments.get("map_name", "") is None and not arguments.get("desc"):
        raise UserError(
            "env_args.map_name=null draws another lake each time. Give one, as in "
            "env_args.desc=[SFF,FHF,FFG]."
        )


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
