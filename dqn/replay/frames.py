"""Where the ring keeps its frames: as they are, or each compressed alone. Both read alike."""

import math
from itertools import compress, pairwise
from typing import Any

import numpy as np
import torch
import zstandard
from torch import Tensor

from dqn.basics import Array, State
from dqn.envs.interface import EnvSpec
from dqn.errors import OutOfMemoryError
from dqn.runtime.device import CPU, allocate, send
from dqn.runtime.limits import spare_memory

SMALL_REPLAY_BYTES, SMALL_FRAME_BYTES = 200_000_000, 1024
"""Below either, compressing would save too little to pay for its time."""
USUAL_SHARE = 1 / 4
"""Of a picture's bytes, that it is expected to take. Atari games take less."""
BYTES_AROUND_FRAME = 80
"""At most: zstd's header, Python's and the allocator's."""
DICTIONARY_BYTES, SAMPLE_BYTES = 60_000, 2_000_000
PACKING = zstandard.ZstdCompressionParameters.from_level(
    3, source_size=84 * 84, dict_size=DICTIONARY_BYTES, min_match=7
)
"""A frame is read many times, and few long matches are the quickest to read."""
UNPACKED_AT_ONCE = 2_000_000
"""In bytes, so that they are still in cache when they are copied into their stacks."""
CHECK_EVERY_BYTES, RESERVE_BYTES = 50_000_000, 500_000_000
"""The reserve is for growth until the next check, and for saving the run."""


def are_packed(spec: EnvSpec, slots: int, device: torch.device) -> bool:
    is_large = slots * spec.frame_bytes >= SMALL_REPLAY_BYTES
    return device == CPU and spec.is_image and spec.frame_bytes >= SMALL_FRAME_BYTES and is_large


def bytes_for_frames(spec: EnvSpec, slots: int, device: torch.device) -> tuple[int, int]:
    """As expected, and at most."""
    if not are_packed(spec, slots, device):
        return slots * spec.frame_bytes, slots * spec.frame_bytes
    usual = math.ceil(USUAL_SHARE * spec.frame_bytes)
    return slots * (usual + BYTES_AROUND_FRAME), slots * (spec.frame_bytes + BYTES_AROUND_FRAME)


class RawFrames:
    def __init__(self, spec: EnvSpec, slots: int, device: torch.device) -> None:
        self._frames = allocate((slots, *spec.frame_shape), spec.frame_dtype, device)

    def write(self, first_slot: int, frames: Array) -> None:
        self._frames[first_slot : first_slot + len(frames)] = send(frames, self._frames.device)

    def read(self, slots: Array) -> Tensor:
        index = send(slots.flatten(), self._frames.device)
        return self._frames.index_select(0, index).view(slots.shape + self._frames.shape[1:])

    def saved(self, slots: Array) -> State:
        return {"frames": self.read(slots).cpu().numpy()}

    def require_room(self) -> None:
        """Their memory was counted in full before the run began."""


def learn_dictionary(samples: Array) -> bytes:
    """What frames like these have in common. It halves the room that they take."""
    spread = samples[:: math.ceil(len(samples) / max(SAMPLE_BYTES // samples[0].nbytes, 16))]
    # Fixing k and d skips a search for them, which takes seconds.
    pieces: list[Any] = [frame.tobytes() for frame in spread]
    return zstandard.train_dictionary(DICTIONARY_BYTES, pieces, k=1024, d=8, level=1).as_bytes()


class PackedFrames:
    """Under zstd. Several threads may call it at once."""

    def __init__(self, spec: EnvSpec, slots: int, dictionary: bytes) -> None:
        self._spec, self.dictionary = spec, dictionary
        self._dictionary = zstandard.ZstdCompressionDict(dictionary)
        self._dictionary.precompute_compress(compression_params=PACKING)
        self._packed, self._sizes = np.empty(slots, object), np.zeros(slots, np.int32)
        self._unchecked_bytes = 0

    def write(self, first_slot: int, frames: Array) -> None:
        if not len(frames):
            return
        packer = zstandard.ZstdCompressor(dict_data=self._dictionary, compression_params=PACKING)
        # The "multi" calls let go of the GIL once, where a loop would do so for every frame.
        rows = np.ascontiguousarray(frames, self._spec.frame_dtype).reshape(len(frames), -1)
        packed: Any = packer.multi_compress_to_buffer(list(rows))
        self._keep(first_slot + np.arange(len(frames)), [piece.tobytes() for piece in packed])

    def _keep(self, slots: Array, packed: list[bytes]) -> None:
        sizes = list(map(len, packed))
        self._unchecked_bytes += sum(sizes) - int(self._sizes[slots].sum())
        self._packed[slots], self._sizes[slots] = np.array(packed, object), sizes

    def saved(self, slots: Array) -> State:
        """As they are held, since packing a full replay again would slow a resume by seconds."""
        return {
            "dictionary": np.frombuffer(self.dictionary, np.uint8),
            "ends": self._sizes[slots].cumsum(),
            "packed": np.frombuffer(b"".join(self._packed[slots]), np.uint8),
        }

    def adopt(self, slots: Array, saved: State, wanted: Array) -> None:
        """Take the `wanted` ones of frames that were saved under the same dictionary."""
        packed, bounds = saved["packed"].tobytes(), [0, *saved["ends"].tolist()]
        self._keep(slots, [packed[start:end] for start, end in compress(pairwise(bounds), wanted)])

    def read(self, slots: Array) -> Tensor:
        spec, wanted = self._spec, slots.ravel()
        found = np.empty((len(wanted), spec.frame_bytes), np.uint8)
        unpacker = zstandard.ZstdDecompressor(self._dictionary)
        at_once = max(1, UNPACKED_AT_ONCE // spec.frame_bytes)
        for first in range(0, len(wanted), at_once):
            distinct, places = np.unique(wanted[first : first + at_once], return_inverse=True)
            frames = unpacker.multi_decompress_to_buffer(self._packed[distinct].tolist())
            rows, start = found[first:].reshape(-1).data, 0
            for place in places.tolist():
                rows[start : (start := start + spec.frame_bytes)] = frames[place]  # type: ignore[call-overload]
        return torch.from_numpy(
            found.view(spec.frame_dtype).reshape(slots.shape + spec.frame_shape)
        )

    def require_room(self) -> None:
        """How much memory compressed frames take is known only as they come."""
        if self._unchecked_bytes < CHECK_EVERY_BYTES:
            return
        self._unchecked_bytes = 0
        if spare_memory() < RESERVE_BYTES:
            held, count = int(self._sizes.sum()), int(np.count_nonzero(self._sizes))
            raise OutOfMemoryError(
                f"Memory is running out. The replay holds {count:,} frames in {held / 1e9:.1f} GB, "
                f"at {held / count / self._spec.frame_bytes:.0%} of their size, and has room for "
                f"{len(self._sizes):,}. The run is saved: continue it with more memory free, or "
                "start one with a lower agent.replay_capacity."
            )
