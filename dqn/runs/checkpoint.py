"""Checkpoints: incremental, compressed, checksummed and atomic, with no pickle.

    checkpoint/state-000007.zst        everything but the replay's frames; renamed into place last
    checkpoint/frames-4096-8192.zst    the frames of those steps; never changed once written

Each file is safetensors inside a zstd frame, whose checksum shows damage. The last two states are
kept, with the frames that either needs.
"""

import hashlib
import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Protocol

import numpy as np
import safetensors.numpy
import zstandard
from safetensors import SafetensorError

from dqn.basics import Array, State, flatten, nest
from dqn.code_identity import DIGEST_LETTERS
from dqn.errors import UserError
from dqn.runs.files import PARTIAL, sync_folder, write_atomically

SEGMENT_STEPS, SEGMENT_BYTES = 4096, 30_000_000
"""A segment holds no more than either."""
MOST_THREADS, COPIES_OF_A_SEGMENT = 4, 3
ATTEMPTS_ON_A_LIVE_RUN = 5
_STATE = r"state-\d{9}\.zst"
_OWN_FILE = rf"({_STATE}|frames-(0|[1-9]\d*)-[1-9]\d*\.zst)({re.escape(PARTIAL)})?"

log = logging.getLogger(__name__)


class FrameStore(Protocol):
    envs: int
    frame_bytes: int

    @property
    def frame_span(self) -> range: ...

    def saved_frames(self, steps: Array) -> State: ...

    def restore_frames(self, steps: Array, saved: State, wanted: Array) -> None: ...


class DamagedFileError(UserError):
    pass


def saving_bytes(frame_bytes: int, capacity: int, threads: int) -> int:
    """The most memory that the frames take on their way to or from the disk."""
    at_once = min(min(threads, MOST_THREADS) * _segment_steps(frame_bytes), capacity)
    return COPIES_OF_A_SEGMENT * at_once * frame_bytes


def digest_of(state: State) -> str:
    digest = hashlib.sha256()
    for name, value in sorted(flatten(state).items()):
        digest.update(name.encode() + np.asarray(value).tobytes())
    return digest.hexdigest()[:DIGEST_LETTERS]


def _segment_steps(frame_bytes: int) -> int:
    return max(1, min(SEGMENT_STEPS, SEGMENT_BYTES // frame_bytes))


class Checkpoints:
    def __init__(self, run: Path, frames: FrameStore | None, threads: int = 1) -> None:
        """With no `frames`, only the state is saved or loaded."""
        self._folder, self._frames = run / "checkpoint", frames
        self._threads = min(threads, MOST_THREADS)
        self._number = 0
        self._segments: list[range] = []

    @property
    def exist(self) -> bool:
        return bool(self._state_files())

    def save(self, state: State) -> None:
        self._folder.mkdir(exist_ok=True)
        segments = list(self._plan_segments())
        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(self._write_segment, set(segments) - set(self._segments)))
        sync_folder(self._folder)
        bounds = np.array([(s.start, s.stop) for s in segments], np.int64).reshape(-1, 2)
        first = self._frames.frame_span.start if self._frames else 0
        _write(self._state_file(self._number + 1), state | {"segments": bounds, "first": first})
        sync_folder(self._folder)

        keep = {self._state_file(self._number), self._state_file(self._number + 1)}
        keep |= {self._segment_file(segment) for segment in segments + self._segments}
        self._number, self._segments = self._number + 1, segments
        for path in set(self._files(_OWN_FILE)) - keep:
            path.unlink()

    def load(self) -> State:
        """The newest state that is whole. Its frames are put into the frame store."""
        faults: list[str] = []
        for path in reversed(self._state_files()):
            try:
                state = self._load(path)
            except DamagedFileError as fault:
                faults.append(str(fault))
                continue
            for fault_text in faults:
                log.warning("%s Using the checkpoint before it.", fault_text)
            return state
        reasons = " ".join(dict.fromkeys(faults)) or f"{self._folder} holds no checkpoint."
        raise UserError(f"This run cannot be continued. {reasons} Nothing has been changed.")

    def load_live(self) -> State:
        """`load`, from a run that may meanwhile save again and delete what is being read."""
        for _ in range(ATTEMPTS_ON_A_LIVE_RUN):
            for newest in self._state_files()[-1:]:
                with suppress(DamagedFileError):
                    return self._load(newest)
                if self._state_files()[-1:] == [newest]:
                    return self.load()
        return self.load()

    def _load(self, path: Path) -> State:
        state = _read(path)
        segments = [range(*bounds) for bounds in state["segments"].tolist()]

        def load_segment(segment: range) -> None:
            assert self._frames is not None
            steps, saved = self._in_play_order(segment), _read(self._segment_file(segment))
            # The ring may since have written over a segment's oldest steps.
            self._frames.restore_frames(steps, saved, wanted=steps >= state["first"])

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(load_segment, segments if self._frames else []))
        self._number, self._segments = int(path.stem.partition("-")[2]), segments
        return state

    def _plan_segments(self) -> Iterator[range]:
        """Segments end on a fixed grid, so only the newest, unfilled one is ever written twice."""
        if self._frames is None:
            return
        span, size = self._frames.frame_span, _segment_steps(self._frames.frame_bytes)
        written = {segment.stop: segment for segment in self._segments}
        start = span.start
        while start < span.stop:
            stop = min((start // size + 1) * size, span.stop)
            yield written.get(stop, range(start, stop))
            start = stop

    def _write_segment(self, segment: range) -> None:
        assert self._frames is not None
        _write(self._segment_file(segment), self._frames.saved_frames(self._in_play_order(segment)))

    def _in_play_order(self, segment: range) -> Array:
        """Each environment's frames one after another, which compresses far better."""
        assert self._frames is not None
        steps = np.arange(segment.start, segment.stop)
        return np.asarray(steps[np.argsort(steps % self._frames.envs, kind="stable")])

    def _state_files(self) -> list[Path]:
        return self._files(_STATE)

    def _files(self, pattern: str) -> list[Path]:
        """Whatever else lies in the folder is the user's."""
        named = (path for path in self._folder.glob("*") if re.fullmatch(pattern, path.name))
        return sorted(filter(Path.is_file, named))

    def _state_file(self, number: int) -> Path:
        return self._folder / f"state-{number:09}.zst"

    def _segment_file(self, segment: range) -> Path:
        return self._folder / f"frames-{segment.start}-{segment.stop}.zst"


def _write(path: Path, state: State) -> None:
    arrays = {key: np.asarray(value, order="C") for key, value in flatten(state).items()}
    compressor = zstandard.ZstdCompressor(level=1, write_checksum=True)
    write_atomically(path, compressor.compress(safetensors.numpy.save(arrays)))


def _read(path: Path) -> State:
    try:
        return nest(safetensors.numpy.load(zstandard.decompress(path.read_bytes())))
    except FileNotFoundError:
        raise DamagedFileError(f"{path} is missing.") from None
    except (zstandard.ZstdError, SafetensorError) as error:
        raise DamagedFileError(f"{path} is damaged ({error}).") from None
