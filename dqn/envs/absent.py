"""Stands in for the environment of a run that has only data. Its name says what it looks like."""

import re
from typing import Any, NoReturn

import gymnasium
import numpy as np
from gymnasium import spaces

from dqn.envs.interface import EnvSpec
from dqn.errors import UserError

_NAME = re.compile(r"data-([1-9]\d*(?:x[1-9]\d*)*)-(floats|bytes|states)-([1-9]\d*)-actions")


def is_absent(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def absent_name(shape: tuple[int, ...], kind: str, actions: int) -> str:
    """As in data-4-floats-2-actions, data-84x84-bytes-6-actions or data-16-states-4-actions."""
    return f"data-{'x'.join(map(str, shape))}-{kind}-{actions}-actions"


class AbsentEnv(gymnasium.Env[Any, Any]):
    """It can be reset, as an agent does when it begins, but not played."""

    def __init__(self, name: str, render_mode: str | None = None) -> None:
        [(sides, kind, actions)] = _NAME.findall(name)
        shape = tuple(map(int, sides.split("x")))
        self.action_space = spaces.Discrete(int(actions))
        self.states: EnvSpec | None = None
        """State numbers are kept as such: one-hot, they would take room for every state."""
        if kind == "states":
            self.observation_space = spaces.Discrete(shape[0])
            names, allowed = map(str, range(int(actions))), np.ones((shape[0], int(actions)), bool)
            self.states = EnvSpec((), "int64", tuple(names), allowed, np.arange(shape[0]))
        elif kind == "bytes":
            self.observation_space = spaces.Box(0, 255, shape, np.uint8)
        else:
            self.observation_space = spaces.Box(-np.inf, np.inf, shape)

    def reset(self, **_: Any) -> tuple[Any, dict[str, Any]]:
        return np.zeros(self.observation_space.shape or (), self.observation_space.dtype), {}

    def step(self, action: Any) -> NoReturn:
        self.render()

    def render(self) -> NoReturn:
        raise UserError(
            "This run learnt from data alone, so it has no environment to play in. Export it, "
            "call policy.act in a loop of your own, or train with env=... beside agent.offline."
        )
