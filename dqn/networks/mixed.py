"""The torso for frames of several parts: a picture, a vector, and flags for forbidden actions."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from dqn.envs.layout import Layout


class Parts(NamedTuple):
    """Of a batch of stacks. A part that the frames lack is None."""

    main: Tensor
    """The picture if there is one, or else the vector."""
    beside: Tensor | None = None
    allowed: Tensor | None = None
    """[B, actions]. Only an exported model's parts have it; frames hold flags of their own."""


def take_apart(layout: Layout | None, stacks: Tensor | Parts) -> Parts:
    """An exported model gets its parts apart, and those pass through."""
    if isinstance(stacks, Parts):
        return stacks
    if layout is None or not layout.is_mixed:
        return Parts(stacks)
    picture, vector, _ = stacks.split_with_sizes(layout.sizes, dim=2)
    if not layout.picture:
        return Parts(vector.unflatten(2, layout.vector))
    # The copy also aligns the bytes of each float.
    beside = vector.clone(memory_format=torch.contiguous_format)
    main = picture.unflatten(2, layout.picture).contiguous()
    return Parts(main, beside.view(torch.float32) if layout.vector else None)


class Mixed(nn.Module):
    """Each part has its own torso, and their features are joined."""

    def __init__(self, layout: Layout, main: nn.Module, beside: nn.Module | None) -> None:
        super().__init__()
        self.layout, self.main, self.beside = layout, main, beside

    def forward(self, stacks: Tensor | Parts) -> Tensor:
        parts = take_apart(self.layout, stacks)
        features: Tensor = self.main(parts.main)
        if self.beside is None:
            return features
        return torch.cat([features, self.beside(parts.beside)], dim=1)

    def masked(self, values: Tensor, stacks: Tensor | Parts) -> Tensor:
        if not self.layout.mask:
            return values
        if isinstance(stacks, Parts):
            assert stacks.allowed is not None
            return values.where(stacks.allowed, -torch.inf)
        return values.where(stacks[:, -1, -self.layout.mask :] == 0, -torch.inf)
