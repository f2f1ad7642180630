"""Many Atari games, each on an emulator that can be stepped and replaced alone.

ALE's vector environment moves in lockstep: all its games wait while one is reseeded, and all replay
as many steps as the longest. These do neither, and give the same frames.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

import numpy as np

from dqn.basics import Array
from dqn.envs.interface import Envs, Step
from dqn.envs.waiting import Wait
from dqn.runtime.limits import usable_cores

MOST_IN_LOCKSTEP = 16
"""So few games resume soon enough in one vector environment, whose steps cost a little less."""

Seeded = Future[tuple[Envs, Array]]


class SeparateEnvs:
    def __init__(self, make_one: Callable[[], Envs], count: int, threads: int) -> None:
        self._idle = [make_one()]  # `reset` makes the others, where it can show progress
        self.spec, self.count = self._idle[0].spec, count
        self._make_one, self._threads = make_one, threads
        # Each emulator has its own thread, so only holding steps back keeps to fewer cores.
        self._at_once = threads if threads < usable_cores() else count
        self._seeders = ThreadPoolExecutor(threads, "seeder")
        self._playing: dict[int, Envs] = {}
        self._prepared: dict[int, Seeded] = {}
        self._frames = np.zeros((count, *self.spec.frame_shape), self.spec.frame_dtype)
        self._actions = np.zeros(count, np.int64)

    def prepare(self, seed: int) -> None:
        """Seed a spare emulator in the background, so that `reset` with this seed need not wait."""
        if self._threads > 1:
            self._prepared[seed] = self._begin_seeding(seed)

    def reset(self, seeds: dict[int, int]) -> Array:
        self._idle += [self._playing.pop(index) for index in seeds if index in self._playing]
        coming = [
            self._prepared.pop(seed) if seed in self._prepared else self._begin_seeding(seed)
            for seed in seeds.values()
        ]
        wait = Wait("Starting the games", len(seeds), "emulators")
        try:
            for index, seeded in zip(seeds, coming, strict=True):
                self._playing[index], self._frames[index] = seeded.result()
                wait.advance()
        finally:
            for seeded in coming:
                seeded.cancel()  # so that Ctrl-C need not wait for the rest
        return self._frames.copy()

    def send(self, actions: Array) -> None:
        self._actions = actions

    def receive(self) -> Step:
        steps = self._step(range(self.count), self._actions)
        fields: list[Any] = list(map(np.concatenate, zip(*steps, strict=True)))
        step = Step(*fields)
        self._frames[:] = step.frames
        return step

    def step_only(self, which: Sequence[int], actions: Array) -> Array:
        """Step some of the games while the others stand still, and return the frames of those."""
        frames = np.concatenate([step.frames for step in self._step(which, actions)])
        self._frames[which] = frames
        return frames

    def _step(self, which: Sequence[int], actions: Array) -> list[Step]:
        envs, steps = [self._playing[index] for index in which], []
        for sent, (env, action) in enumerate(zip(envs, actions[:, None], strict=True)):
            if sent >= self._at_once:
                steps.append(envs[sent - self._at_once].receive())
            env.send(action)
        return steps + [env.receive() for env in envs[len(steps) :]]

    def _begin_seeding(self, seed: int) -> Seeded:
        spare = self._idle.pop() if self._idle else None

        def seeded() -> tuple[Envs, Array]:
            env = spare or self._make_one()
            return env, env.reset({0: seed})[0]

        return self._seeders.submit(seeded)
