"""Other libraries' agents, each in its own library's usual way, at the settings of our recipes."""

from collections.abc import Callable
from typing import NamedTuple

WARMUP_STEPS, ROUND_STEPS = 512, 32
BATCH, STEPS_PER_UPDATE, CAPACITY = 32, 4, 50_000
EMULATOR = {"frameskip": 1, "repeat_action_probability": 0.25}
"""The libraries' wrappers skip 4 frames themselves, so the emulator must skip none."""


class Peer(NamedTuple):
    """Its replay holds the warm-up already."""

    advance: Callable[[], tuple[int, int]]
    """Play and learn for a round, and say how many steps and updates that was."""
    frames: Callable[[], int]
    """The emulators' own count."""
