"""A finite MDP as a Gymnasium environment whose observation is the state's number."""

import random
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dqn.envs.interface import EnvSpec
from dqn.mdp.model import MDP
from dqn.mdp.simulator import Simulator


class FiniteEnv(gymnasium.Env[Any, Any]):
    def __init__(self, simulator: Simulator) -> None:
        self._simulator = simulator
        self.observation_space = spaces.Discrete(len(simulator.mdp.states))
        self.action_space = spaces.Discrete(len(simulator.mdp.actions))
        self._random = random.Random()
        self._state = self._steps = 0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        if seed is not None:
            self._random.seed(seed)
        self._state, self._steps = self._simulator.start(self._random.random()), 0
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        if not self._simulator.mdp.allowed[self._state, action]:
            # Only filler reaches here: resuming steps an environment before its own reset.
            return self._state, 0.0, False, True, {}
        draw = self._random.random()
        self._state, reward, terminated = self._simulator.step(self._state, action, draw)
        self._steps += 1
        return self._state, reward, terminated, self._steps >= self._simulator.time_limit, {}


def describe(mdp: MDP) -> EnvSpec:
    return EnvSpec(
        frame_shape=(),
        frame_dtype="int64",
        action_names=tuple(mdp.actions),
        # A terminal state's value is multiplied by zero, so it must be finite.
        allowed=mdp.allowed | mdp.terminal[:, None],
        live_states=np.flatnonzero(~mdp.terminal),
        reward_unit=float(np.abs(mdp.rewards[mdp.allowed]).max()) or 1.0,
    )
