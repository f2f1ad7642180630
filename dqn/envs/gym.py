"""Gymnasium environments with discrete actions, stepped one after another."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dqn.basics import Array
from dqn.envs.interface import SMALLEST_IMAGE, EnvSpec, Step
from dqn.errors import UserError

GymEnv = gymnasium.Env[Any, Any]


class GymEnvs:
    def __init__(self, make: Callable[[], GymEnv], count: int, spec: EnvSpec) -> None:
        self.spec, self.count = spec, count
        self._envs = [make() for _ in range(count)]
        self._first_action = int(getattr(self._envs[0].action_space, "start", 0))
        self._frames = np.zeros((count, *spec.frame_shape), spec.frame_dtype)
        self._actions: list[int] = []

    def reset(self, seeds: dict[int, int]) -> Array:
        for index, seed in seeds.items():
            self._frames[index] = self._frame(self._envs[index].reset(seed=seed)[0])
        return self._frames.copy()

    def send(self, actions: Array) -> None:
        self._actions = (actions + self._first_action).tolist()

    def receive(self) -> Step:
        final_frames = np.zeros_like(self._frames)
        rewards = np.zeros(self.count)
        terminated, truncated, lost_life = np.zeros((3, self.count), bool)
        for i, (env, action) in enumerate(zip(self._envs, self._actions, strict=True)):
            observation, rewards[i], terminated[i], truncated[i], _ = env.step(action)
            if terminated[i] or truncated[i]:
                final_frames[i] = self._frame(observation)
                observation, _ = env.reset()
            self._frames[i] = self._frame(observation)
        if not np.isfinite(rewards).all():
            raise UserError(f"The environment gave a reward that is not finite: {rewards}.")
        return Step(self._frames.copy(), rewards, terminated, truncated, lost_life, final_frames)

    def _frame(self, observation: Any) -> Any:
        if self.spec.is_image:
            return np.moveaxis(observation, -1, 0) if observation.ndim == 3 else observation
        if self.spec.allowed is not None:
            return observation
        return spaces.flatten(self._envs[0].observation_space, observation)


def describe(name: str, env: GymEnv) -> EnvSpec:
    """Pictures stay bytes, with their channels first. Anything else becomes a flat vector."""
    actions, seen = env.action_space, env.observation_space
    if not isinstance(actions, spaces.Discrete):
        kind = "continuous" if isinstance(actions, spaces.Box) else "composite"
        raise UserError(
            f"env={name} has {kind} actions, {actions}; Q-learning needs Discrete ones."
        )
    names = tuple(str(actions.start + offset) for offset in range(actions.n))
    shape = seen.shape or ()
    if seen.dtype == np.uint8 and len(shape) in (2, 3) and min(shape[:2]) >= SMALLEST_IMAGE:
        return EnvSpec((*shape[2:], *shape[:2]), "uint8", names)
    if not seen.is_np_flattenable:
        raise UserError(f"env={name} has observations of no fixed size: {seen}.")
    return EnvSpec((spaces.flatdim(seen),), "float32", names)
