"""Checkpoints: incremental, compressed, checksummed and atomic, with no pickle.

    checkpoint/state-000007.zst        everything but the replay's frames; renamed into place last
    checkpoint/frames-4096-8192.zst    the frames of those steps; never changed once written

Each file is safetensors inside a zstd frame, whose checksum shows damage. The last two states are
kept, with the frames that either needs.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Protocol

import numpy as np
import safetensors.numpy
import zstandard
from safetensors import SafetensorError

from dqn.basics import Array, State, flatten, nest
from dqn.errors import UserError
from dqn.runs.files import sync_folder, write_atomically

SEGMENT_STEPS = 4096

log = logging.getLogger(__name__)


class FrameStore(Protocol):
    envs: int

    @property
    def frame_span(self) -> range: ...

    def read_frames(self, steps: Array) -> Array: ...

    def write_frames(self, steps: Array, frames: Array) -> None: ...


class DamagedFileError(UserError):
    pass


class Checkpoints:
    def __init__(self, run: Path, frames: FrameStore | None, threads: int = 1) -> None:
        self._folder, self._frames, self._threads = run / "checkpoint", frames, threads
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
        for path in set(self._folder.iterdir()) - keep:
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

    def _load(self, path: Path) -> State:
        state = _read(path)
        segments = [range(*bounds) for bounds in state["segments"].tolist()]

        def load_segment(segment: range) -> None:
            assert self._frames is not None
            steps, frames = (
                self._in_play_order(segment),
                _read(self._segment_file(segment))["frames"],
            )
            if segment.start < state["first"]:  # the ring has since written over its oldest steps
                steps, frames = steps[steps >= state["first"]], frames[steps >= state["first"]]
            self._frames.write_frames(steps, frames)

        with ThreadPoolExecutor(self._threads) as pool:
            list(pool.map(load_segment, segments))
        self._number, self._segments = int(path.stem.partition("-")[2]), segments
        return state

    def _plan_segments(self) -> Iterator[range]:
        """Segments end on a fixed grid, so only the newest, unfilled one is ever written twice."""
        span = self._frames.frame_span if self._frames else range(0)
        written = {segment.stop: segment for segment in self._segments}
        start = span.start
        while start < span.stop:
            stop = min((start // SEGMENT_STEPS + 1) * SEGMENT_STEPS, span.stop)
            yield written.get(stop, range(start, stop))
            start = stop

    def _write_segment(self, segment: range) -> None:
        assert self._frames is not None
        frames = self._frames.read_frames(self._in_play_order(segment))
        _write(self._segment_file(segment), {"frames": frames})

    def _in_play_order(self, segment: range) -> Array:
        """Each environment's frames one after another, which compresses far better."""
        assert self._frames is not None
        steps = np.arange(segment.start, segment.stop)
        return np.asarray(steps[np.argsort(steps % self._frames.envs, kind="stable")])

    def _state_files(self) -> list[Path]:
        return sorted(self._folder.glob("state-*.zst"))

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
