"""Writing a file so that a reader finds the old one or the new one, whole, whatever happens."""

import os
import time
from contextlib import suppress
from pathlib import Path

PARTIAL = ".partial"
WAITS_FOR_A_READER = (0.01, 0.1, 0.5, 2.0)
"""In seconds. Windows replaces no file while another program has it open."""


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(path.name + PARTIAL)
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        _replace(partial, path)
    except OSError as error:
        partial.unlink(missing_ok=True)
        raise OSError(error.errno, error.strerror, str(path)) from None


def _replace(new: Path, old: Path) -> Path:
    for seconds in WAITS_FOR_A_READER:
        with suppress(PermissionError):
            return new.replace(old)
        time.sleep(seconds)
    return new.replace(old)


def sync_folder(folder: Path) -> None:
    """Make the renames in a folder outlast a power cut. Windows cannot open a folder for that."""
    if not hasattr(os, "O_DIRECTORY"):
        return
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
