"""The names of Atari games: their usual spellings, and the sets that papers use."""

import re
from typing import NamedTuple

from ale_py import roms

from dqn.errors import UserError

UNPLAYABLE = ("combat", "joust", "maze_craze", "warlords")
"""ALE lists these ROMs, but ends the process on loading them for one player."""

_BOX_TITLES = {"montezumasrevenge": "montezumarevenge", "upanddown": "upndown"}
_SPELLING = re.compile(
    r"(?:ale/)?(?P<game>.+?)(?:noframeskip|deterministic)?(?:-v(?P<version>[045]))?", re.IGNORECASE
)


class Game(NamedTuple):
    name: str
    rom: str
    sticky: bool | None
    """Whether the spelling itself promises sticky actions, as a Gymnasium suffix does."""


def playable_games() -> list[str]:
    return [_title(rom) for rom in roms.get_all_rom_ids() if rom not in UNPLAYABLE]


def find_game(spelling: str) -> Game | None:
    parts = _SPELLING.fullmatch(spelling.strip())
    if parts is None:
        return None
    letters = re.sub(r"[\W_]", "", parts["game"].lower())
    for rom in roms.get_all_rom_ids():
        if rom.replace("_", "") == _BOX_TITLES.get(letters, letters):
            if rom in UNPLAYABLE:
                raise UserError(f"env={spelling}: ALE cannot play this ROM with one player.")
            sticky = parts["version"] != "4" if parts["version"] else None
            return Game(_title(rom), rom, sticky)
    return None


def _title(rom: str) -> str:
    return rom.title().replace("_", "")
