"""Atari games on ALE's native vector environment."""

import ale_py
import numpy as np

from dqn.basics import FRAMES_PER_STEP, Array
from dqn.envs.interface import EnvSpec, Step

SCREEN_SIDE = 84
NO_SEED = -1
"""Saves the 0.1 s for which a seeded reset loads the game again."""

ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)


class AtariEnvs:
    def __init__(
        self,
        rom: str,
        count: int,
        *,
        sticky: float,
        noop_starts: int,
        limit_frames: int,
        threads: int = 1,
        full_picture: bool = False,
        full_action_space: bool = False,
    ) -> None:
        """`full_picture` gives the colour screen in place of the grey square; play is the same."""
        height, width = _screen_size(rom) if full_picture else (SCREEN_SIDE, SCREEN_SIDE)
        # ALE's defaults are no published protocol, so every argument is set.
        self._ale = ale_py.AtariVectorEnv(
            rom,
            num_envs=count,
            num_threads=min(threads, count),
            autoreset_mode="SameStep",
            repeat_action_probability=sticky,
            noop_max=noop_starts,
            max_num_frames_per_episode=limit_frames,
            frameskip=FRAMES_PER_STEP,
            maxpool=True,
            stack_num=1,
            img_height=height,
            img_width=width,
            grayscale=not full_picture,
            full_action_space=full_action_space,
            use_fire_reset=False,
            reward_clipping=False,
            episodic_life=False,  # it would restart the whole game at each lost life
            life_loss_info=False,  # it would hide real resets
        )
        self.count = count
        self.spec = EnvSpec(
            frame_shape=(height, width, 3) if full_picture else (height, width),
            frame_dtype="uint8",
            action_names=tuple(action.name for action in self._ale.ale.get_action_set()),
        )
        self._lives = np.zeros(count, np.int32)
        self.emulated_frames = np.zeros(count, np.int32)
        """The emulator's own count for each game in play."""

    def reset(self, seeds: dict[int, int]) -> Array:
        chosen = np.isin(np.arange(self.count), list(seeds))
        stacks, info = self._ale.reset(
            seed=np.array([seeds[index] for index in sorted(seeds)]),
            options=None if chosen.all() else {"reset_mask": chosen},
        )
        self._lives = info["lives"]
        return np.asarray(stacks)[:, 0]

    def send(self, actions: Array) -> None:
        # ALE hangs, deaf to Ctrl-C, on an action that is out of range.
        if actions.min() < 0 or actions.max() >= len(self.spec.action_names):
            raise ValueError(f"Actions {actions} are not all among {self.spec.action_names}.")
        self._ale.send(actions.astype(np.int64))

    def receive(self) -> Step:
        stacks, rewards, terminated, truncated, info = self._ale.recv()
        lost_life = ~(terminated | truncated) & (info["lives"] < self._lives)
        # After a game's end, ALE's count is that of the next game.
        lives = np.where(terminated | truncated, self._lives * ~terminated, info["lives"])
        infos = [{"lives": count} for count in lives.tolist()]
        self._lives, self.emulated_frames = info["lives"], info["episode_frame_number"]
        final_frames = info.get("final_obs", stacks)[:, 0]
        return Step(stacks[:, 0], rewards, terminated, truncated, lost_life, final_frames, infos)


def _screen_size(rom: str) -> tuple[int, int]:
    emulator = ale_py.ALEInterface()
    emulator.loadROM(str(ale_py.roms.get_rom_path(rom)))
    height, width = emulator.getScreenDims()
    return height, width
