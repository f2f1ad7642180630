"""`metrics.jsonl`: the record of a run. It is only added to, or cut back to a checkpoint."""

import json
import logging
import os
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from dqn.basics import State
from dqn.runs.files import write_atomically

BLOCK_BYTES = 1 << 20

log = logging.getLogger(__name__)


class LogFile:
    def __init__(self, path: Path, saved: State, step: int) -> None:
        """`saved` is from the checkpoint of `step`. Later lines go, to be logged again."""
        self._path = path
        self.gaps: list[list[int]] = np.reshape(saved.get("gaps", []), (-1, 2)).astype(int).tolist()
        """The spans of steps whose lines were lost."""
        self._size = self._count = self._checksum = 0
        path.touch()
        size = int(saved.get("lines", 0))
        self._measure(size)
        if self._size == size and self._checksum == saved.get("checksum", self._checksum):
            os.truncate(path, size)
        else:
            self._salvage(saved, step)
        self._last_step = int(saved.get("last_step", 0))
        self._file = path.open("ab")

    def write(self, lines: list[str], last_step: int) -> None:
        content = "".join(lines).encode()
        self._file.write(content)
        self._note(content)
        self._last_step = last_step

    def flush(self) -> None:
        self._file.flush()

    def entries(self) -> Iterator[dict[str, Any]]:
        return (json.loads(line) for _, line in whole_lines(self._path))

    def state(self) -> State:
        self._file.flush()
        os.fsync(self._file.fileno())
        return {
            "lines": self._size,
            "count": self._count,
            "checksum": self._checksum,
            "last_step": self._last_step,
            "gaps": np.array(self.gaps, np.int64),
        }

    def close(self) -> None:
        self._file.close()

    def _note(self, content: bytes) -> None:
        self._size += len(content)
        self._count += content.count(b"\n")
        self._checksum = zlib.crc32(content, self._checksum)

    def _measure(self, size: float) -> None:
        self._size = self._count = self._checksum = 0
        with self._path.open("rb") as file:
            while block := file.read(int(min(BLOCK_BYTES, size - self._size))):
                self._note(block)

    def _salvage(self, saved: State, step: int) -> None:
        """The file is not as it was left. Keep its whole lines, and name what is missing."""
        count = int(saved["count"]) if "count" in saved else None  # format version 1 has none
        kept = [(at, line) for at, line in whole_lines(self._path) if at <= step][:count]
        write_atomically(self._path, b"".join(line + b"\n" for _, line in kept))
        self._measure(np.inf)
        if len(kept) != count:
            end = kept[-1][0] if kept else 0
            # If the last line is there, the loss could be anywhere before it.
            self.gaps.append([end if end < saved.get("last_step", step) else 0, step])
            log.warning(
                "%s has lost lines from between steps %s and %s. Training goes on, and "
                "summary.json and reports show the gap.",
                self._path,
                *(f"{bound:,}" for bound in self.gaps[-1]),
            )


def whole_lines(path: Path) -> Iterator[tuple[int, bytes]]:
    """Each with its step."""
    for line in path.read_bytes().splitlines() if path.exists() else ():
        with suppress(ValueError, TypeError, KeyError):
            yield int(json.loads(line)["step"]), line
