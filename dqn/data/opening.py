"""From what follows `agent.offline=` to a data set, and to a stand-in for its environment."""

import numpy as np
from gymnasium import spaces

from dqn.basics import Array
from dqn.data.minari_set import MinariSource, find_minari
from dqn.data.npz import NpzSource
from dqn.data.source import Source
from dqn.envs.absent import absent_name
from dqn.errors import UserError, user_path
from dqn.pretrained import is_shipped, run_path
from dqn.runs.folder import RunFolder

MOST_ACTIONS, MOST_STATES = 1024, 100_000
"""That are read off the data. A larger action is refused, and a larger state is just a number."""


def open_source(name: str) -> Source | None:
    """None for a run, whose replay is read as it is."""
    if is_shipped(run_path(name)):
        raise UserError(f"agent.offline={name} has no replay. For its weights, use start_from.")
    if RunFolder(user_path(name)).is_run:
        return None
    if name.lower().endswith(".npz"):
        source: Source = NpzSource(name)
    elif folder := find_minari(name):
        source = MinariSource(name, folder)
    else:
        raise UserError(
            f"agent.offline={name} is no run folder, no .npz file and no Minari data set on this "
            "machine. Check the path, or for an id see: minari list local"
        )
    source.require_memory()
    return source


def absent_env(source: Source) -> str:
    """The name of an environment that fits the data. Its faults are left for the checks."""
    if isinstance(source, MinariSource):
        return _from_spaces(source)
    actions = source.read("actions")
    count = int(actions[(actions >= 0) & (actions < MOST_ACTIONS)].max(initial=0)) + 1
    seen = source.read("observations")
    if seen[0].size == 1:
        both = np.append(seen, source.read("next_observations"))
        if _are_whole(both, MOST_STATES):
            return absent_name((int(both.max()) + 1,), "states", count)
    shape = seen.shape[1:] if seen.ndim > 3 else seen[0].squeeze().shape or (1,)
    return absent_name(shape, "bytes" if shape[1:] and _are_whole(seen, 256) else "floats", count)


def _are_whole(numbers: Array, end: int) -> bool:
    in_range = numbers.min() >= 0 and numbers.max() <= end - 1
    return bool(in_range and (numbers.dtype.kind != "f" or (numbers.round() == numbers).all()))


def _from_spaces(source: MinariSource) -> str:
    seen, actions = source.observation_space, source.action_space
    if not isinstance(actions, spaces.Discrete) or not seen.is_np_flattenable:
        raise source.refusal(
            f"without env, Q-learning needs Discrete actions and observations of a fixed size, "
            f"not {actions} and {seen}. Add env=... if its actions are discrete."
        )
    if isinstance(seen, spaces.Discrete):
        return absent_name((int(seen.start + seen.n),), "states", int(actions.n))
    shape = (spaces.flatdim(seen),) if seen.shape is None else seen.shape or (1,)
    kind = "bytes" if seen.dtype == np.uint8 and shape[1:] else "floats"
    return absent_name(shape, kind, int(actions.n))
