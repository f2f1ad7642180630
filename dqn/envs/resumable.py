"""Environments that can be saved mid-game, though no emulator here can save itself.

Playing the same actions from a seeded reset is exact. So each environment is reseeded now and then,
at the end of a game, and its state is that seed and the actions since.
"""

import zlib
from array import array

import numpy as np

from dqn.basics import Array, State
from dqn.envs.interface import Envs, Step
from dqn.runtime.seeds import derive_seed


class ResumableEnvs:
    def __init__(self, envs: Envs, seed: int, reseed_after_steps: int) -> None:
        self.envs = envs
        self._seed = seed
        self._reseed_after_steps = reseed_after_steps
        self._lifetimes = np.zeros(envs.count, np.int64)
        self._actions = [array("i") for _ in range(envs.count)]

    def restart(self, which: list[int] | None = None) -> Array:
        """Begin new games from new seeds, by default in all environments."""
        which = list(range(self.envs.count)) if which is None else which
        for index in which:
            self._lifetimes[index] += 1
            del self._actions[index][:]
        self._frames = self._reset(which)
        return self._frames

    def step(self, actions: Array) -> Step:
        self.envs.send(actions)
        for log, action in zip(self._actions, actions.tolist(), strict=True):
            log.append(action)
        step = self.envs.receive()
        self._frames = step.frames
        ended = np.flatnonzero(step.ended).tolist()
        if due := [i for i in ended if len(self._actions[i]) >= self._reseed_after_steps]:
            return step._replace(frames=self.restart(due))
        return step

    def state(self) -> State:
        return {
            "lifetimes": self._lifetimes,
            "lengths": np.array([len(log) for log in self._actions]),
            "actions": np.concatenate(self._actions),
            "checksum": zlib.crc32(self._frames.tobytes()),
        }

    def restore(self, state: State) -> bool:
        """Play back to where `state` was saved, and say whether the frames came out the same."""
        self._lifetimes = state["lifetimes"].copy()
        logs = np.split(state["actions"], np.cumsum(state["lengths"])[:-1])
        self._actions = [array("i", log.tolist()) for log in logs]
        # All environments step together, so each is reset just in time for all to end together.
        longest = state["lengths"].max()
        starts = longest - state["lengths"]
        actions = np.stack([np.pad(log, (longest - len(log), 0)) for log in logs], axis=1)
        self._frames = self._reset(list(range(self.envs.count)))
        for row, chosen in enumerate(actions, start=1):
            self.envs.send(chosen)
            self._frames = self.envs.receive().frames
            if late := np.flatnonzero(starts == row).tolist():
                self._frames = self._reset(late)
        return bool(zlib.crc32(self._frames.tobytes()) == state["checksum"])

    def _reset(self, which: list[int]) -> Array:
        return self.envs.reset(
            {i: derive_seed(self._seed, "env", i, int(self._lifetimes[i])) for i in which}
        )
