"""An Atari game in another mode or difficulty, which ALE's vector environment cannot set.

So this drives one bare emulator, and does what that environment does to its frames.
"""

from typing import Any

import ale_py
import numpy as np
from scipy import sparse

from dqn.basics import FRAMES_PER_STEP, Array
from dqn.envs.atari import SCREEN_SIDE
from dqn.envs.interface import EnvSpec, Step
from dqn.errors import UserError


class AtariMode:
    count = 1

    def __init__(
        self,
        rom: str,
        *,
        sticky: float,
        noop_starts: int,
        limit_frames: int,
        full_picture: bool = False,
        full_action_space: bool = False,
        mode: int | None = None,
        difficulty: int | None = None,
    ) -> None:
        self._ale, self._rom = ale_py.ALEInterface(), rom
        self._ale.setFloat("repeat_action_probability", sticky)
        self._noop_starts, self._limit_frames = noop_starts, limit_frames
        self._mode, self._difficulty = mode, difficulty
        self._load(0)
        ale = self._ale
        self._action_set = (
            ale.getLegalActionSet() if full_action_space else ale.getMinimalActionSet()
        )
        self._screen: Any = ale.getScreenRGB if full_picture else ale.getScreenGrayscale
        self._shrinkers = [] if full_picture else list(map(_area_weights, ale.getScreenDims()))
        shape = self._frame([self._screen()]).shape
        self.spec = EnvSpec(shape, "uint8", tuple(action.name for action in self._action_set))

    def reset(self, seeds: dict[int, int]) -> Array:
        self._load(seeds[0])
        return self._new_game()[None]

    def send(self, actions: Array) -> None:
        self._action = self._action_set[actions.item()]

    def receive(self) -> Step:
        ale, reward, screens, lives = self._ale, 0, [], self._ale.lives()
        for left in reversed(range(FRAMES_PER_STEP)):
            reward += ale.act(self._action)
            self._frames_played += 1
            over, cut = ale.game_over(), self._frames_played >= self._limit_frames
            if left < 2 or over or cut:
                screens.append(self._screen())
            if over or cut:
                break
        final, lives_left = self._frame(screens), 0 if over else ale.lives()
        frame = self._new_game() if over or cut else final
        return Step(
            frames=frame[None],
            rewards=np.array([reward]),
            terminated=np.array([over]),
            truncated=np.array([cut and not over]),
            lost_life=np.array([lives_left < lives and not (over or cut)]),
            final_frames=final[None],
            infos=[{"lives": lives_left}],
        )

    def _load(self, seed: int) -> None:
        """Only loading the game makes a seed count."""
        ale, self._rng = self._ale, np.random.default_rng(seed)
        ale.setInt("random_seed", seed)
        ale.loadROM(str(ale_py.roms.get_rom_path(self._rom)))
        for key, value, known, choose in (
            ("mode", self._mode, ale.getAvailableModes(), ale.setMode),
            ("difficulty", self._difficulty, ale.getAvailableDifficulties(), ale.setDifficulty),
        ):
            if value is not None:
                if value not in known:
                    raise UserError(f"env_args.{key}={value}: this game has only {known}.")
                choose(value)

    def _new_game(self) -> Array:
        self._ale.reset_game()
        self._frames_played = 0
        for _ in range(self._rng.integers(self._noop_starts + 1)):
            self._ale.act(ale_py.Action.NOOP)
            if self._ale.game_over():
                self._ale.reset_game()
        return self._frame([self._screen()])

    def _frame(self, screens: list[Array]) -> Array:
        frame: Array = np.maximum(screens[0], screens[-1])
        if not self._shrinkers:
            return frame
        down, across = self._shrinkers
        return np.asarray(np.rint((across @ (down @ frame).T).T), np.uint8, order="C")


def _area_weights(size: int) -> Any:
    """The share of each pixel of a row or column in each of SCREEN_SIDE wider ones."""
    edges = np.linspace(0, size, SCREEN_SIDE + 1)
    covered = (edges[:, None] - np.arange(size)).clip(0, 1)
    return sparse.csr_array(np.diff(covered, axis=0) * SCREEN_SIDE / size, dtype=np.float32)
