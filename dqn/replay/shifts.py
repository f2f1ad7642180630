"""Random-shift augmentation (Kostrikov et al., 2020)."""

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor

from dqn.runtime.device import send


def shift_randomly(stacks: Tensor, pixels: int, rng: np.random.Generator) -> Tensor:
    """Move each stack as a whole by up to `pixels` each way, repeating its edges."""
    height, width = stacks.shape[-2:]
    padded = F.pad(stacks.flatten(1, -3), (pixels,) * 4, mode="replicate")
    windows = padded.unfold(2, height, 1).unfold(3, width, 1)
    down, across = send(rng.integers(2 * pixels + 1, size=(2, len(stacks))), stacks.device)
    examples = torch.arange(len(stacks), device=stacks.device)
    return windows[examples, :, down, across].reshape(stacks.shape)
