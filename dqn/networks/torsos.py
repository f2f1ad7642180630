"""From a stack of raw frames, [B, stack, *frame], to flat features, [B, features]."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from dqn.networks.layers import SpectralConv2d


class Picture(nn.Module):
    """Bytes to floats, with the frames as channels, laid out channels-last."""

    in_place = False
    """Quicker, but `torch.vmap` cannot follow it."""

    def __init__(self, centre: Tensor | None) -> None:
        """With typical observations as `centre`, their mean picture is taken away."""
        super().__init__()
        self.scale = 1 / 255 if centre is None else 1 / 64
        self.offset: Tensor | None
        mean = None if centre is None else self._interleave(centre).float().mean(0)
        self.register_buffer("offset", None if mean is None else -self.scale * mean)

    def forward(self, stacks: Tensor) -> Tensor:
        if not stacks.is_cpu:
            pixels = self._interleave(stacks).float()
        elif torch.is_autocast_enabled("cpu"):  # bfloat16 holds every byte exactly
            pixels = self._interleave(stacks).bfloat16()
        else:  # without AVX-512, floats are interleaved far sooner than bytes
            pixels = self._interleave(stacks.to(torch.float32, copy=True))
        if self.offset is None:
            return pixels.mul_(self.scale).permute(0, 3, 1, 2)
        out = pixels if self.in_place else None
        offset = self.offset.to(pixels.dtype)
        return torch.add(offset, pixels, alpha=self.scale, out=out).permute(0, 3, 1, 2)

    @staticmethod
    def _interleave(stacks: Tensor) -> Tensor:
        planes = stacks.flatten(1, -3)
        if not planes.is_cpu or torch.compiler.is_exporting():
            return planes.permute(0, 2, 3, 1).contiguous()
        # The same, ten times quicker: only the channel shuffle has a vectorized transpose.
        _, depth, height, width = planes.shape
        as_channels = planes.reshape(-1, 1, 1, depth * height * width).permute(0, 3, 1, 2)
        return torch.channel_shuffle(as_channels, depth).view(-1, height, width, depth)


class Planes(nn.Module):
    """Like `Picture`, for values of any range: each plane is scaled by its largest typical one."""

    def __init__(self, typical: Tensor, centre: bool) -> None:
        super().__init__()
        planes = typical.flatten(1, -3).float()
        largest = planes.abs().amax((0, 2, 3))[:, None, None]
        self.scale = nn.Buffer(1 / largest.where(largest > 1e-6, largest.max().clamp(min=1)))
        self.mean = nn.Buffer(planes.mean(0) * centre)

    def forward(self, stacks: Tensor) -> Tensor:
        planes = (stacks.flatten(1, -3).float() - self.mean) * self.scale
        return planes.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)


class Vector(nn.Module):
    def __init__(self, centre: Tensor | None) -> None:
        """With typical observations as `centre`, inputs are standardized to them."""
        super().__init__()
        typical = torch.zeros(1, 1) if centre is None else centre.flatten(1).float()
        spread = typical.std(0, correction=0)
        self.mean = nn.Buffer(typical.mean(0))
        self.spread = nn.Buffer(spread.where(spread > 1e-6, 1.0))

    def forward(self, stacks: Tensor) -> Tensor:
        return (stacks.flatten(1) - self.mean) / self.spread


class StateNumber(nn.Embedding):
    """A linear layer on the one-hot state of a finite MDP, done as a lookup."""

    def forward(self, stacks: Tensor) -> Tensor:
        return super().forward(stacks[:, -1])


class FlattenChannelsLast(nn.Module):
    """Flattens in memory order, which needs no copy."""

    def forward(self, maps: Tensor) -> Tensor:
        return maps.permute(0, 2, 3, 1).flatten(1)


def _activation(channels: int, norm: bool) -> list[nn.Module]:
    """A group norm with one group is a layer norm over the whole map."""
    return [*[nn.GroupNorm(1, channels)] * norm, nn.ReLU(inplace=True)]


def nature_convolutions(inputs: int, channels: Sequence[int], norm: bool) -> list[nn.Module]:
    """The three convolutions of Mnih et al. (2015)."""
    first, middle, last = channels
    return [
        *(nn.Conv2d(inputs, first, 8, 4), *_activation(first, norm)),
        *(nn.Conv2d(first, middle, 4, 2), *_activation(middle, norm)),
        *(nn.Conv2d(middle, last, 3), *_activation(last, norm)),
    ]


def pooled_convolutions(inputs: int, channels: Sequence[int], norm: bool) -> list[nn.Module]:
    """Five small convolutions, and of each last map only its largest value.

    No dense layer sees positions, so what is learnt in one place holds in all. That learns more
    from each step than the 2015 network's shape, for the same arithmetic.
    """
    first, middle, last = channels
    return [
        *(nn.Conv2d(inputs, first, 8, 4), *_activation(first, norm)),
        *(nn.Conv2d(first, middle, 4, 2, padding=1), *_activation(middle, norm)),
        *(nn.Conv2d(middle, middle, 3, padding=1), nn.MaxPool2d(2), *_activation(middle, norm)),
        *(nn.Conv2d(middle, last, 3, padding=1), *_activation(last, norm)),
        *(nn.Conv2d(last, last, 3, padding=1), *_activation(last, norm)),
        LargestOfEachMap(),
    ]


def grid_convolutions(inputs: int, channels: Sequence[int], norm: bool) -> list[nn.Module]:
    """For a board of any size. The first keeps every cell, and each later one halves the sides."""
    layers: list[nn.Module] = []
    for width in channels:
        layers += [nn.Conv2d(inputs, width, 3, 2 if layers else 1, 1), *_activation(width, norm)]
        inputs = width
    return layers


class LargestOfEachMap(nn.Module):
    def forward(self, maps: Tensor) -> Tensor:
        return F.max_pool2d(maps, maps.shape[2:])


class Residual(nn.Sequential):
    def forward(self, input: Tensor) -> Tensor:
        return input.add(super().forward(input))  # type: ignore[no-untyped-call]


def impala_convolutions(
    inputs: int, channels: Sequence[int], norm: bool, spectral: bool
) -> list[nn.Module]:
    """Three pooled, residual stages (Espeholt et al., 2018), then a pool from 11x11 to 6x6."""

    def inner(width: int) -> nn.Module:
        return SpectralConv2d(width) if spectral else nn.Conv2d(width, width, 3, padding=1)

    layers: list[nn.Module] = []
    for width in channels:
        layers += [nn.Conv2d(inputs, width, 3, padding=1), nn.MaxPool2d(3, 2, padding=1)]
        layers += [nn.GroupNorm(1, width)] * norm
        layers += [Residual(nn.ReLU(), inner(width), nn.ReLU(), inner(width)) for _ in range(2)]
        inputs = width
    # At 11x11 these are the windows of an adaptive pool, whose gradient CUDA does not repeat.
    return [*layers, nn.ReLU(), nn.MaxPool2d(3, 2, padding=1)]
