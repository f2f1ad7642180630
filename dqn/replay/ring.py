"""A time-major ring that stores each frame once.

Step `i` is the one that environment `i % envs` took in row `i // envs`. These numbers never wrap,
so the steps that can be drawn are always one range. Only the frames live on the device: working
out which ones a batch needs is cheap arithmetic on the host.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dqn.basics import Array, State
from dqn.envs.interface import EnvSpec
from dqn.replay.frames import (
    PackedFrames,
    RawFrames,
    are_packed,
    bytes_for_frames,
    learn_dictionary,
)
from dqn.runtime.device import CPU, send

BYTES_BESIDE_FRAME = 10
PASS_BYTES = 2_000_000
"""Of observations in one forward pass: enough to be efficient, few enough to stay in cache."""

MayJoin = Callable[[Array], Array]
"""Whether each of these steps may join a sum of rewards that began before it."""


class Row(NamedTuple):
    """One step in every environment."""

    actions: Array
    rewards: Array
    stops: Array
    """Nothing after this step counts: the game is over, or a life was lost where that matters."""
    resets: Array
    """A new game follows. A reset that is no stop is a time limit."""
    frames: Array
    """What is seen next: after a reset, the new game's first frame."""
    final_frames: Array


class Returns(NamedTuple):
    """Up to n steps from each start, cut short by a stop, a reset or the newest row."""

    rewards: Array
    discounts: Array
    last_steps: Array


class Ring:
    def __init__(
        self,
        spec: EnvSpec,
        envs: int,
        capacity: int,
        stack: int,
        device: torch.device = CPU,
        samples: Array | None = None,
    ) -> None:
        """With `samples` of typical frames, those that are compressed take less room."""
        self._spec, self.envs, self.stack = spec, envs, stack
        self.capacity = math.ceil(capacity / envs) * envs
        self.slots = self._slots_for(envs, capacity, stack)
        self.steps = 0
        self.largest_reward = 0.0
        """The largest size of any that was ever stored."""
        self.reward_unit = 1.0
        """Of `returns`."""
        # One more slot holds the blank that pads a stack before the start of its game.
        self.frames: RawFrames | PackedFrames = (
            PackedFrames(
                spec, self.slots + 1, b"" if samples is None else learn_dictionary(samples)
            )
            if are_packed(spec, self.slots, device)
            else RawFrames(spec, self.slots + 1, device)
        )
        self.frames.write(self.slots, np.zeros((1, *spec.frame_shape), spec.frame_dtype))
        self.frame_bytes = spec.frame_bytes
        self.steps_per_pass = min(max(1, PASS_BYTES // (stack * self.frame_bytes)), 4096)
        self._actions = np.zeros(self.slots, np.int32)
        self._rewards = np.zeros(self.slots, np.float32)
        self._stops = np.zeros(self.slots, bool)
        self._game_starts = np.ones(self.slots, bool)
        self._final_frames: dict[int, Array] = {}  # of steps that met a time limit, oldest first

    @classmethod
    def bytes_needed(
        cls, spec: EnvSpec, envs: int, capacity: int, stack: int, device: torch.device = CPU
    ) -> tuple[int, int]:
        """As expected, and at most: they differ where frames are compressed."""
        slots = cls._slots_for(envs, capacity, stack)
        usual, most = bytes_for_frames(spec, slots, device)
        return usual + slots * BYTES_BESIDE_FRAME, most + slots * BYTES_BESIDE_FRAME

    @staticmethod
    def _slots_for(envs: int, capacity: int, stack: int) -> int:
        """Beyond the capacity: the oldest step's earlier frames, and the newest one's next."""
        return (math.ceil(capacity / envs) + stack) * envs

    @property
    def stored(self) -> range:
        return range(max(0, self.steps - self.capacity), self.steps)

    def begin_games(self, frames: Array) -> None:
        """Set the next step's frames. Any game in play ends, as if at a time limit."""
        if self.steps:
            here = np.arange(self.steps, self.steps + self.envs)
            in_play = ~self._game_starts[here % self.slots]
            self._keep_final_frames(self.steps - self.envs, in_play, self.read_frames(here))
        self._write_next_frames(frames, True)

    def append(self, row: Row) -> None:
        slots = self._row_slots()
        self._actions[slots] = row.actions
        self._rewards[slots] = row.rewards
        self._note_rewards(self._rewards[slots])
        self._stops[slots] = row.stops
        self._keep_final_frames(self.steps, row.resets & ~row.stops, row.final_frames)
        self.steps += self.envs
        self._write_next_frames(row.frames, row.resets)
        while (oldest := next(iter(self._final_frames), self.steps)) < self.stored.start:
            del self._final_frames[oldest]

    def add_rewards(self, steps: Array, more: Array) -> None:
        self._rewards[steps % self.slots] += more
        self._note_rewards(self._rewards[steps % self.slots])

    def _note_rewards(self, rewards: Array) -> None:
        self.largest_reward = max(self.largest_reward, float(np.abs(rewards).max()))

    def actions(self, steps: Array) -> Array:
        return np.asarray(self._actions[steps % self.slots], np.int64)

    def returns(
        self, steps: Array, n: int, gamma: float, may_join: MayJoin | None = None
    ) -> Returns:
        window = steps[:, None] + self.envs * np.arange(n)
        counted = np.ones(window.shape, bool)
        counted[:, 1:] = np.logical_and.accumulate(self.leads_on(window[:, :-1]), axis=1)
        if may_join and (later := counted & (np.arange(n) > 0)).any():
            counted[later] = may_join(window[later])
            counted = np.logical_and.accumulate(counted, axis=1)
        rewards = np.where(counted, self._rewards[window % self.slots], 0)
        rewards = rewards * (gamma ** np.arange(n) / self.reward_unit)
        length = counted.sum(axis=1)
        last_steps = steps + self.envs * (length - 1)
        discounts = np.where(self._stops[last_steps % self.slots], 0, gamma**length)
        return Returns(rewards.sum(axis=1).astype("f4"), discounts.astype("f4"), last_steps)

    def following(self, steps: Array, count: int) -> tuple[Tensor, Array, Array]:
        """What the next `count` actions led to, those actions, and which are within the game."""
        window = steps[:, None] + self.envs * np.arange(count)
        valid = np.logical_and.accumulate(self.leads_on(window), axis=1)
        window = np.where(valid, window, steps[:, None])
        stacks = self.observations((window + self.envs * valid).ravel())
        return stacks.unflatten(0, window.shape), self.actions(window), valid

    def leads_on(self, steps: Array) -> Array:
        """Whether each step's return goes on into a stored step."""
        following = steps + self.envs
        broken = self._stops[steps % self.slots] | self._game_starts[following % self.slots]
        return np.asarray(~broken & (following < self.steps))

    def observations(self, steps: Array) -> Tensor:
        """The stacks from which these steps were taken."""
        return self.frames.read(self._stack_slots(steps))

    def next_observations(self, steps: Array) -> Tensor:
        """The stacks that these steps led to, within their own game."""
        following = (steps + self.envs) % self.slots
        resets = self._game_starts[following]
        newest = np.where(resets, self.slots, following)
        stacks = self.frames.read(np.column_stack([self._stack_slots(steps)[:, 1:], newest]))
        if cut := [i for i in np.flatnonzero(resets).tolist() if steps[i] in self._final_frames]:
            final_frames = np.stack([self._final_frames[steps[i]] for i in cut])
            stacks[send(np.array(cut), stacks.device), -1] = send(final_frames, stacks.device)
        return stacks

    def state(self) -> State:
        """Everything but `frame_span`, which is saved in pieces."""
        here = np.arange(self.steps, self.steps + self.envs)
        return {
            "steps": self.steps,
            "actions": self._actions,
            "rewards": self._rewards,
            "largest_reward": self.largest_reward,
            "stops": self._stops,
            "game_starts": self._game_starts,
            "next_frames": self.read_frames(here),
            "final_steps": np.array(list(self._final_frames), np.int64),
            "final_frames": np.array(list(self._final_frames.values())),
        }

    def restore(self, state: State) -> None:
        self.steps = int(state["steps"])
        self._actions[:], self._rewards[:] = state["actions"], state["rewards"]
        self.largest_reward = float(state.get("largest_reward", np.abs(self._rewards).max()))
        self._stops[:], self._game_starts[:] = state["stops"], state["game_starts"]
        self.write_frames(np.arange(self.steps, self.steps + self.envs), state["next_frames"])
        steps = state["final_steps"].tolist()
        self._final_frames = dict(zip(steps, state["final_frames"], strict=True))

    @property
    def frame_span(self) -> range:
        """The steps whose frames are held, and will not change."""
        return range(max(0, self.steps + self.envs - self.slots), self.steps)

    def read_frames(self, steps: Array) -> Array:
        return self.frames.read(steps % self.slots).cpu().numpy()

    def write_frames(self, steps: Array, frames: Array) -> None:
        """`steps` are consecutive, in any order. Copying whole slices is ten times quicker."""
        ordered, first = frames[steps.argsort()], int(steps.min()) % self.slots
        self.frames.require_room()
        self.frames.write(first, ordered[: self.slots - first])
        self.frames.write(0, ordered[self.slots - first :])

    def saved_frames(self, steps: Array) -> State:
        return self.frames.saved(steps % self.slots)

    def restore_frames(self, steps: Array, saved: State, wanted: Array) -> None:
        """Some of `saved_frames`, perhaps of a ring that held its frames in another way."""
        steps = steps[wanted]
        if "frames" in saved:
            self.write_frames(steps, saved["frames"][wanted])
            return
        dictionary = saved["dictionary"].tobytes()
        if isinstance(self.frames, PackedFrames) and self.frames.dictionary == dictionary:
            self.frames.require_room()
            self.frames.adopt(steps % self.slots, saved, wanted)
            return
        theirs, slots = PackedFrames(self._spec, len(steps), dictionary), np.arange(len(steps))
        theirs.adopt(slots, saved, wanted)
        self.write_frames(steps, theirs.read(slots).numpy())

    def _row_slots(self) -> slice:
        first = self.steps % self.slots
        return slice(first, first + self.envs)

    def _write_next_frames(self, frames: Array, game_starts: Array | bool) -> None:
        self.frames.write(self._row_slots().start, frames)
        self._game_starts[self._row_slots()] = game_starts

    def _keep_final_frames(self, first_step: int, cut: Array, frames: Array) -> None:
        for env in np.flatnonzero(cut).tolist():
            self._final_frames[first_step + env] = frames[env].copy()

    def _stack_slots(self, steps: Array) -> Array:
        newest_first = (steps[:, None] - self.envs * np.arange(self.stack)) % self.slots
        before_game = np.logical_or.accumulate(self._game_starts[newest_first[:, :-1]], axis=1)
        newest_first[:, 1:][before_game] = self.slots
        return np.asarray(newest_first[:, ::-1])
