"""Random-shift augmentation (Kostrikov et al., 2020)."""

import math

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from dqn.runtime.device import send


def shift_randomly(
    stacks: Tensor, pixels: int, rng: np.random.Generator, picture: tuple[int, ...] = ()
) -> Tensor:
    """Move each stack as a whole by up to `pixels` each way, repeating its edges.

    A flat frame begins with a `picture` of this shape, and the rest of it stays.
    """
    if stacks.ndim == 3:
        pictures, rest = stacks.tensor_split([math.prod(picture)], dim=2)
        moved = shift_randomly(pictures.unflatten(2, picture), pixels, rng)
        return torch.cat([moved.flatten(2), rest], dim=2)
    height, width = stacks.shape[-2:]
    padded = F.pad(stacks.flatten(1, -3), (pixels,) * 4, mode="replicate").contiguous()
    down, across = rng.integers(2 * pixels + 1, size=(2, len(stacks)))
    example, plane, row, _ = padded.stride()
    corners = example * np.arange(len(stacks)) + row * down + across
    # With a window at every offset, one index picks each, and whole rows are copied at once.
    shape = (int(corners[-1]) + 1, padded.shape[1], height, width)
    windows = padded.as_strided(shape, (1, plane, row, 1))
    return windows.index_select(0, send(corners, stacks.device)).view(stacks.shape)
