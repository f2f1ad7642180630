"""What the window shows: the game, a bar for each action's Q, and the value over time."""

from typing import TYPE_CHECKING

import numpy as np
import pygame
from pygame import Rect, Surface

from dqn.analysis.live.controls import Controls
from dqn.basics import Array
from dqn.digits import side_by_side, significant

if TYPE_CHECKING:
    from dqn.analysis.live.game import LiveGame

SIZE = (1000, 690)
GAME, BARS, TRACE = Rect(16, 16, 480, 630), Rect(520, 112, 464, 306), Rect(580, 470, 404, 176)
PAPER, INK, FAINT = "#15171c", "#e8e8e8", "#8a909c"
BEST, OTHER, VIEWER, REWARD = "#4fa3f7", "#3b4252", "#f2a541", "#6cc27a"
MOST_BARS, TRACE_STEPS = 18, 300
NAME_WIDTH, NUMBER_WIDTH = 160, 80


class Picture:
    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._font, self._large_font = pygame.Font(None, 22), pygame.Font(None, 34)

    def draw(self, game: "LiveGame", controls: Controls, taken: int | None) -> None:
        self._surface.fill(PAPER)
        screen = pygame.surfarray.make_surface(game.screen.swapaxes(0, 1))
        place = screen.get_rect().fit(GAME)
        self._surface.blit(pygame.transform.scale(screen, place.size), place)
        self._headings(game, controls)
        self._bars(game.q, controls, taken if controls.by_viewer else None)
        self._trace(np.array(game.values[-TRACE_STEPS:]), game)

    def _headings(self, game: "LiveGame", controls: Controls) -> None:
        title = self._large_font.render(f"Score {significant(game.score)}", True, INK)
        self._surface.blit(title, (BARS.left, GAME.top))
        player = "You play" if controls.by_viewer else "The agent plays"
        state = f"{player}{', paused' * controls.paused}"
        self._write(state, VIEWER if controls.by_viewer else BEST, topright=(BARS.right, 22))
        about = f"Game {game.number}, step {len(game.rewards):,}."
        about += f" Trained for {game.policy.step:,} steps."
        self._write(about, FAINT, topleft=(BARS.left, 50))
        self._write("Q of each action", INK, bottomleft=(BARS.left, BARS.top - 8))
        keys = "arrows and space" if controls.has_joystick else "an action's digit"
        help_line = f"P pause     N step     Tab take the controls ({keys})     R restart"
        self._write(f"{help_line}     Esc quit", FAINT, bottomleft=(GAME.left, SIZE[1] - 14))

    def _bars(self, q: Array, controls: Controls, viewers: int | None) -> None:
        """Actions differ by little, so a bar's length runs from the worst Q to the best."""
        shown = np.sort(np.argsort(-q, kind="stable")[:MOST_BARS])
        shown = shown[np.isfinite(q[shown])]
        height = min(BARS.height // len(shown), 34)
        lengths = _scaled(q[shown], 4, BARS.width - NAME_WIDTH - NUMBER_WIDTH).tolist()
        numbers = side_by_side(*q[shown].tolist())
        for row, (action, length, number) in enumerate(zip(shown, lengths, numbers, strict=True)):
            bar = Rect(BARS.left + NAME_WIDTH, BARS.top + row * height, length, 0.8 * height)
            pygame.draw.rect(self._surface, BEST if q[action] == q.max() else OTHER, bar)
            name = controls.actions[action]
            if not controls.has_joystick and name != str(action):
                name = f"{action}: {name}"
            self._write(
                name, VIEWER if action == viewers else INK, midleft=(BARS.left, bar.centery)
            )
            self._write(number, INK, midright=(BARS.right, bar.centery))

    def _trace(self, values: Array, game: "LiveGame") -> None:
        heading = self._write("Value: the best Q", INK, bottomleft=(BARS.left, TRACE.top - 14))
        self._write("rewards", REWARD, topright=(BARS.right, heading.top))
        pygame.draw.rect(self._surface, OTHER, TRACE, width=1)
        across = TRACE.left + np.arange(len(values)) * TRACE.width / TRACE_STEPS
        rewards = game.rewards[len(game.values) - len(values) :]
        for x in across[np.flatnonzero(rewards)]:
            pygame.draw.line(self._surface, REWARD, (x, TRACE.bottom - 10), (x, TRACE.bottom), 2)
        if len(values) > 1:
            points = np.column_stack([across, _scaled(values, TRACE.bottom - 14, TRACE.top + 8)])
            pygame.draw.lines(self._surface, BEST, False, points.tolist(), 2)
        lowest, highest = side_by_side(float(values.min()), float(values.max()))
        self._write(highest, FAINT, midright=(TRACE.left - 6, TRACE.top + 8))
        self._write(lowest, FAINT, midright=(TRACE.left - 6, TRACE.bottom - 14))

    def _write(self, text: str, colour: str, **anchor: tuple[int, int]) -> Rect:
        image = self._font.render(text, True, colour)
        return self._surface.blit(image, image.get_rect(**anchor))


def _scaled(values: Array, start: float, end: float) -> Array:
    """The least goes to `start`, and the greatest to `end`."""
    return np.asarray(start + (end - start) * (values - values.min()) / (np.ptp(values) or 1))
