"""What the viewer's keys mean."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import pygame

JOYSTICK = {
    pygame.K_UP: "UP",
    pygame.K_DOWN: "DOWN",
    pygame.K_LEFT: "LEFT",
    pygame.K_RIGHT: "RIGHT",
    pygame.K_SPACE: "FIRE",
}
"""An Atari action's name is made of these words."""


@dataclass
class Controls:
    actions: Sequence[str]
    paused: bool = False
    by_viewer: bool = False
    closed: bool = False
    wants_restart: bool = False
    steps_wanted: int = 0
    """While paused."""
    _held: set[int] = field(default_factory=set)
    _tapped: set[int] = field(default_factory=set)
    """Since the last step, so that a short press counts."""
    _digit: int = 0

    @property
    def has_joystick(self) -> bool:
        return "NOOP" in self.actions

    def hear(self, event: pygame.event.Event) -> None:
        if event.type == pygame.QUIT:
            self.closed = True
        elif event.type == pygame.KEYUP:
            self._held.discard(event.key)
        elif event.type == pygame.KEYDOWN:
            self._press(event.key)

    def _press(self, key: int) -> None:
        match key:
            case pygame.K_ESCAPE:
                self.closed = True
            case pygame.K_p:
                self.paused = not self.paused
            case pygame.K_n:
                self.paused, self.steps_wanted = True, self.steps_wanted + 1
            case pygame.K_r:
                self.wants_restart = True
            case pygame.K_TAB:
                self.by_viewer = not self.by_viewer
            case _ if key in JOYSTICK:
                self._held.add(key)
                self._tapped.add(key)
            case _ if 0 <= key - pygame.K_0 < min(len(self.actions), 10):
                self._digit = key - pygame.K_0

    def take_step(self) -> bool:
        if self.paused and not self.steps_wanted:
            return False
        self.steps_wanted = max(self.steps_wanted - 1, 0)
        return True

    def take_action(self) -> int:
        """The action that uses most of the pressed keys, and no other; or the last digit."""
        pressed, self._tapped = [JOYSTICK[key] for key in self._held | self._tapped], set()
        if not self.has_joystick:
            return self._digit

        def keys_used(name: str) -> int:
            words = [word for word in JOYSTICK.values() if word in name]
            return len(words) if set(words) <= set(pressed) else -1

        return self.actions.index(max(self.actions, key=keys_used))
