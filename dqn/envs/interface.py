"""What every kind of environment looks like to an agent."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np

from dqn.basics import Array
from dqn.envs.layout import Layout

LOST_LIFE = "dqn.lost_life"
"""In the `info` of an Atari game, so that it passes through wrappers."""


@dataclass(frozen=True)
class EnvSpec:
    frame_shape: tuple[int, ...]
    frame_dtype: str
    action_names: tuple[str, ...]
    allowed: Array | None = None
    """On a finite MDP, whose frames are state numbers: the actions open in each state, [S, A]."""
    live_states: Array | None = None
    """On a finite MDP: the numbers of the states that are not terminal."""
    reward_unit: float = 1.0
    """The learner sees rewards in this unit, so that one learning rate suits every finite MDP."""
    time_limit: int = 0
    """In steps, if a Gymnasium environment states one."""
    layout: Layout | None = None
    """Of a Gymnasium environment's frames. Without one, bytes are a screen."""

    @property
    def frame_bytes(self) -> int:
        return math.prod(self.frame_shape) * np.dtype(self.frame_dtype).itemsize

    @property
    def parts(self) -> Layout:
        if self.layout:
            return self.layout
        if self.frame_dtype == "uint8":
            return Layout(picture=self.frame_shape, dtype="uint8", is_screen=True)
        return Layout(vector=self.frame_shape)

    @property
    def is_image(self) -> bool:
        return bool(self.parts.picture)


class Step(NamedTuple):
    """One step of every environment. A game that ends is reset in the same step."""

    frames: Array
    """Where a game ended, the first frame of the next one."""
    rewards: Array
    terminated: Array
    truncated: Array
    lost_life: Array
    final_frames: Array
    """Where a game ended, its last frame. Other rows mean nothing."""
    infos: Sequence[Mapping[str, Any]] = ()
    raw_rewards: Array = np.zeros(0)
    """Only under wrappers, which may change `rewards`."""

    @property
    def points(self) -> Array:
        """What the step adds to each score."""
        return self.raw_rewards if len(self.raw_rewards) else self.rewards

    @property
    def ended(self) -> Array:
        return self.terminated | self.truncated


class Envs(Protocol):
    spec: EnvSpec
    count: int

    def reset(self, seeds: dict[int, int]) -> Array:
        """Restart the environments that `seeds` names, and return the frames of all."""

    def send(self, actions: Array) -> None:
        """Begin a step."""

    def receive(self) -> Step:
        """Wait for the step that was begun."""


class FrameStack:
    """The last few frames of each environment, oldest first, with zeros before a game's start."""

    def __init__(self, frames: Array, depth: int) -> None:
        self.observations = np.zeros((len(frames), depth, *frames.shape[1:]), frames.dtype)
        self.observations[:, -1] = frames

    def push(self, frames: Array, new_game: Array) -> None:
        self.observations[:, :-1] = self.observations[:, 1:]
        self.observations[new_game] = 0
        self.observations[:, -1] = frames
