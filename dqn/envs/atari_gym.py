"""An Atari game under a protocol, as a Gymnasium environment: for wrappers, and a user's loop."""

from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from dqn.basics import FRAMES_PER_STEP, Array
from dqn.envs.interface import LOST_LIFE, Envs


class AtariGym(gymnasium.Env[Any, Any]):
    """It shows one grey frame a step, and pays the game's own points."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 60 // FRAMES_PER_STEP}  # noqa: RUF012

    def __init__(self, make: Callable[..., Envs], render_mode: str | None = None) -> None:
        self.render_mode = render_mode
        # The emulator shows either kind of picture, so a twin in colour plays along.
        self._games = [make(), *([make(colour=True)] if render_mode else [])]
        spec = self._games[0].spec
        self.observation_space = spaces.Box(0, 255, spec.frame_shape, np.uint8)
        self.action_space = spaces.Discrete(len(spec.action_names))
        self._next_game: list[Array] = []

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        super().reset(seed=seed)
        if seed is not None or not self._next_game:
            seeds = {0: int(self.np_random.integers(2**31)) if seed is None else seed % 2**31}
            self._next_game = [game.reset(seeds)[0] for game in self._games]
        self._frames, self._next_game = self._next_game, []
        return self._frames[0], {}

    def step(self, action: int) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        for game in self._games:
            game.send(np.array([action]))
        step, *_ = steps = [game.receive() for game in self._games]
        self._frames, self._next_game = [each.frames[0] for each in steps], []
        if step.ended[0]:  # the emulator has begun the next game already
            self._frames, self._next_game = [each.final_frames[0] for each in steps], self._frames
        info = {**step.infos[0], LOST_LIFE: bool(step.lost_life[0])}
        ends = bool(step.terminated[0]), bool(step.truncated[0])
        return self._frames[0], float(step.rewards[0]), *ends, info

    def render(self) -> Any:
        return self._frames[1] if self.render_mode else None
