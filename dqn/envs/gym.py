"""Gymnasium environments with discrete actions, stepped one after another."""

from collections.abc import Callable

import numpy as np

from dqn.basics import Array
from dqn.envs.checked import CheckedEnv, GymEnv
from dqn.envs.interface import LOST_LIFE, EnvSpec, Step


class GymEnvs:
    def __init__(self, name: str, make: Callable[[], GymEnv], count: int, spec: EnvSpec) -> None:
        self.spec, self.count = spec, count
        self._envs = [CheckedEnv(name, make(), spec) for _ in range(count)]
        self._frames = np.zeros((count, *spec.frame_shape), spec.frame_dtype)
        self._actions: list[int] = []

    def reset(self, seeds: dict[int, int]) -> Array:
        for index, seed in seeds.items():
            self._frames[index] = self._envs[index].reset(seed)
        return self._frames.copy()

    def send(self, actions: Array) -> None:
        self._actions = actions.tolist()

    def receive(self) -> Step:
        final_frames = np.zeros_like(self._frames)
        rewards, points = np.zeros((2, self.count))
        terminated, truncated, lost_life = np.zeros((3, self.count), bool)
        infos = []
        for i, (env, action) in enumerate(zip(self._envs, self._actions, strict=True)):
            frame, rewards[i], terminated[i], truncated[i] = env.step(action)
            points[i], lost_life[i] = env.points, env.info.get(LOST_LIFE, False)
            infos.append(env.info)
            if terminated[i] or truncated[i]:
                infos[i] = dict(env.info)  # which a reset may clear
                final_frames[i] = 0 if frame is None else frame
                frame = env.reset()
            self._frames[i] = frame
        frames = self._frames.copy()
        return Step(frames, rewards, terminated, truncated, lost_life, final_frames, infos, points)
