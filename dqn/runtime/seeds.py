"""Random streams named by what they are for, so that no generator has state to save."""

import zlib

import numpy as np


def stream(seed: int, owner: str, *position: int) -> np.random.Generator:
    """The same arguments give the same numbers; any others give independent ones."""
    key = (zlib.crc32(owner.encode()), *position)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))


def derive_seed(seed: int, owner: str, *position: int) -> int:
    """A seed for a library's own generator. ALE takes none above 31 bits."""
    return int(stream(seed, owner, *position).integers(2**31))
