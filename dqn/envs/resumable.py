"""Environments that can be saved mid-game, though no emulator here can save itself.

Playing the same actions from a seeded reset is exact. So each environment is reseeded now and then,
at the end of a game, and its state is that seed and the actions since.
"""

import zlib
from array import array

import numpy as np

from dqn.basics import Array, State
from dqn.envs.atari import NO_SEED, AtariEnvs
from dqn.envs.interface import Envs, Step
from dqn.envs.separate import SeparateEnvs
from dqn.envs.waiting import Wait
from dqn.runtime.seeds import derive_seed

REPLAYING = "Replaying the games in play"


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
        if isinstance(self.envs, SeparateEnvs):
            self._prepare_next_seeds(self.envs)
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
        if isinstance(self.envs, SeparateEnvs):
            frames = self._reset(list(range(self.envs.count)))
            self._frames = _replay_separately(self.envs, frames, logs)
        else:
            self._frames = self._replay_in_lockstep(logs)
        return bool(zlib.crc32(self._frames.tobytes()) == state["checksum"])

    def _replay_in_lockstep(self, logs: list[Array]) -> Array:
        """Each environment is reset just in time for all to end together."""
        longest = max(map(len, logs))
        starts = np.array([longest - len(log) for log in logs])
        actions = np.stack([np.pad(log, (longest - len(log), 0)) for log in logs], axis=1)
        seeds = {i: self._seed_of(i, self._lifetimes[i]) for i in range(self.envs.count)}
        if isinstance(self.envs, AtariEnvs):  # what they play until then does not matter
            seeds |= dict.fromkeys(np.flatnonzero(starts).tolist(), NO_SEED)
        frames = self.envs.reset(seeds)
        wait = Wait(REPLAYING, actions.size, "steps")
        for row, chosen in enumerate(actions, start=1):
            self.envs.send(chosen)
            frames = self.envs.receive().frames
            if late := np.flatnonzero(starts == row).tolist():
                frames = self._reset(late)
            wait.advance(len(chosen))
        return frames

    def _prepare_next_seeds(self, envs: SeparateEnvs) -> None:
        """The environments take turns through the first half of a period, to spread the work."""
        for index, log in enumerate(self._actions):
            if len(log) == 1 + self._reseed_after_steps * index // (2 * envs.count):
                envs.prepare(self._seed_of(index, self._lifetimes[index] + 1))

    def _reset(self, which: list[int]) -> Array:
        return self.envs.reset({i: self._seed_of(i, self._lifetimes[i]) for i in which})

    def _seed_of(self, index: int, lifetime: int) -> int:
        return derive_seed(self._seed, "env", index, int(lifetime))


def _replay_separately(envs: SeparateEnvs, frames: Array, logs: list[Array]) -> Array:
    """Each environment plays its own actions and no more."""
    wait = Wait(REPLAYING, sum(map(len, logs)), "steps")
    for row in range(max(map(len, logs))):
        which = [index for index, log in enumerate(logs) if row < len(log)]
        frames[which] = envs.step_only(which, np.array([logs[index][row] for index in which]))
        wait.advance(len(which))
    return frames
