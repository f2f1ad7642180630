"""An environment's actions as the numbers 0, 1, ..., and its masks as flags for those."""

import math
from collections.abc import Mapping
from contextlib import suppress
from functools import reduce
from typing import Any

import numpy as np
from gymnasium import spaces

from dqn.basics import Array
from dqn.envs.layout import Space
from dqn.envs.observations import MisfitError, sketch
from dqn.errors import UserError

MOST_COMBINATIONS = 1024
"""Of MultiDiscrete actions. Each is an output of the network, which is learnt only when taken."""
MASK = "action_mask"


class Actions:
    """MultiDiscrete ones are counted through with the last axis changing fastest."""

    def __init__(self, name: str, space: Space) -> None:
        if not isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
            kind = "continuous" if isinstance(space, spaces.Box) else "composite"
            raise UserError(
                f"env={name} has {kind} actions, {space}; Q-learning needs Discrete or "
                "MultiDiscrete ones. An ActionWrapper in wrappers=[file.py:Name] can give it those."
            )
        self._space, self._start = space, np.asarray(space.start).tolist()
        is_single = isinstance(space, spaces.Discrete)
        self._counts = np.ravel(space.n if isinstance(space, spaces.Discrete) else space.nvec)
        self.count = math.prod(self._counts.tolist())
        if not is_single and self.count > MOST_COMBINATIONS:
            raise UserError(
                f"env={name} has {space}, which is {self.count:,} combinations; the limit is "
                f"{MOST_COMBINATIONS:,}. Offer fewer, with an ActionWrapper in "
                "wrappers=[file.py:Name]."
            )

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(",".join(map(str, np.ravel(self[number]))) for number in range(self.count))

    def __getitem__(self, number: int) -> Any:
        """As the environment's `step` takes it."""
        if isinstance(self._start, int):
            return self._start + number
        choices = np.reshape(np.unravel_index(number, self._counts), np.shape(self._start))
        return (choices + self._start).astype(self._space.dtype)

    def allowed(self, mask: Any) -> Array:
        """From flags for each axis, apart or end to end, or for each combination."""
        flags = np.zeros(0)
        with suppress(TypeError, ValueError):
            is_apart = isinstance(mask, tuple | list) and all(np.ndim(part) for part in mask)
            flags = np.asarray(np.concatenate(mask) if is_apart else mask, float)
        if ((flags == 0) | (flags == 1)).all():
            if flags.shape == (self._counts.sum(),):
                axes = np.split(flags == 1, self._counts.cumsum()[:-1])
                return np.ravel(reduce(np.logical_and.outer, axes))
            if flags.size == self.count:
                return np.ravel(flags == 1)
        raise MisfitError(
            f"action mask is {sketch(mask)}, not a 1 (allowed) or a 0 for each choice of "
            f'{self._space}. Give one at every reset and step, in info["{MASK}"] or by '
            "action_masks(), or train with action_mask=false."
        )


def find_mask(env: Any, observation: Any, info: Any) -> Any:
    """Wherever it is given, or None."""
    for holder in (info, observation):
        if isinstance(holder, Mapping) and MASK in holder:
            return holder[MASK]
    method = getattr(env, "action_masks", None)
    if method is None and hasattr(env, "has_wrapper_attr") and env.has_wrapper_attr("action_masks"):
        method = env.get_wrapper_attr("action_masks")
    return method() if callable(method) else None
