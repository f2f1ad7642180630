"""Random-shift augmentation (Kostrikov et al., 2020)."""

import numpy as np
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from dqn.runtime.device import send


def shift_randomly(stacks: Tensor, pixels: int, rng: np.random.Generator) -> Tensor:
    """Move each stack as a whole by up to `pixels` each way, repeating its edges."""
    height, width = stacks.shape[-2:]
    padded = F.pad(stacks.flatten(1, -3), (pixels,) * 4, mode="replicate").contiguous()
    down, across = rng.integers(2 * pixels + 1, size=(2, len(stacks)))
    example, plane, row, _ = padded.stride()
    corners = example * np.arange(len(stacks)) + row * down + across
    # With a window at every offset, one index picks each, and whole rows are copied at once.
    shape = (int(corners[-1]) + 1, padded.shape[1], height, width)
    windows = padded.as_strided(shape, (1, plane, row, 1))
    return windows.index_select(0, send(corners, stacks.device)).view(stacks.shape)
