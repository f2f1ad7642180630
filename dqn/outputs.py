"""Figures, videos and exports are signed, so that one replaces only an earlier one."""

from pathlib import Path
from typing import TYPE_CHECKING

from dqn.errors import UserError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SIGNATURE = "Written by dqn"


def require_free(*paths: Path, signature: str = SIGNATURE) -> None:
    """To be called before the work that fills these files."""
    for path in paths:
        if path.exists() and path.stat().st_size and signature.encode() not in path.read_bytes():
            raise UserError(
                f"{path} is not marked as dqn's own, and would be overwritten. "
                "Move it, or write to another place."
            )


def save_signed(figure: "Figure", path: Path) -> None:
    field = "Software" if path.suffix.lower() == ".png" else "Creator"
    figure.savefig(path, metadata={field: SIGNATURE})
