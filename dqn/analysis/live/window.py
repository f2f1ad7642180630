"""The window's loop: hear the keys, step the game in real time, and show it."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

import pygame

from dqn.analysis.live.controls import Controls
from dqn.analysis.live.picture import SIZE, Picture
from dqn.errors import UserError, as_command

if TYPE_CHECKING:
    from dqn.analysis.live.game import LiveGame

UNSEEN_DRIVERS = ("offscreen", "dummy", "evdev")
"""SDL falls back on these without a word."""


def require_display(run: str) -> None:
    with suppress(pygame.error):
        pygame.display.init()
        if pygame.display.get_driver() not in UNSEEN_DRIVERS or os.environ.get("SDL_VIDEODRIVER"):
            return
    record = as_command("python", "-m", "dqn.evaluate", f"run={run}", "episodes=1", "video=true")
    raise UserError(f"There is no display for a window. To record a game, run: {record}")


def watch(game: "LiveGame", speed: float, max_steps: int | None) -> Iterator[float]:
    """Until the window is closed. Yields the score of each game that is played to its end."""
    pygame.display.init()
    pygame.font.init()
    pygame.display.set_caption(f"dqn: {game.name}")
    picture = Picture(pygame.display.set_mode(SIZE))
    controls, clock = Controls(game.policy.action_names), pygame.time.Clock()
    steps, taken = 0, None
    try:
        while not controls.closed and steps < (max_steps or math.inf):
            for event in pygame.event.get():
                controls.hear(event)
            if controls.wants_restart or game.is_over:
                game.restart()
                controls.wants_restart = False
            elif controls.take_step():
                wish = controls.take_action()
                taken = wish if controls.by_viewer and game.q[wish] > -math.inf else game.choice
                game.step(taken)
                steps += 1
                if game.is_over:
                    yield game.score
            picture.draw(game, controls, taken)
            pygame.display.flip()
            clock.tick(game.steps_per_second * (1 if controls.paused else speed))
    finally:
        pygame.quit()
