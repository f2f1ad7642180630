"""Layers whose weights are worked out from their parameters.

Shards of a batch run the same layer at the same time, so a forward pass may not write to it.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from dqn.runtime.device import send


class NoisyLinear(nn.Linear):
    """Factorized Gaussian noise on the weights (Fortunato et al., 2018). It starts switched off."""

    def __init__(self, inputs: int, outputs: int, sigma: float) -> None:
        super().__init__(inputs, outputs)
        self.sigma = nn.Linear(inputs, outputs)
        for parameter in self.sigma.parameters():
            nn.init.constant_(parameter, sigma / math.sqrt(inputs))
        self.noise = nn.Buffer(torch.zeros(inputs + outputs), persistent=False)

    def forward(self, input: Tensor) -> Tensor:
        noise_in, noise_out = self.noise.split_with_sizes([self.in_features, self.out_features])
        scatter: Tensor = self.sigma(input * noise_in)
        return torch.addcmul(super().forward(input), scatter, noise_out)

    def draw_noise(self, rng: np.random.Generator | None) -> None:
        if rng is None:
            self.noise.zero_()
            return
        normal = rng.standard_normal(len(self.noise), np.float32)
        self.noise.copy_(send(np.copysign(np.sqrt(np.abs(normal)), normal), self.noise.device))


class SpectralConv2d(nn.Conv2d):
    """A 3x3 convolution divided by its largest singular value (Miyato et al., 2018)."""

    def __init__(self, channels: int) -> None:
        super().__init__(channels, channels, 3, padding=1)
        self.left = nn.Buffer(torch.randn(channels))
        self.right = nn.Buffer(torch.zeros(channels * 9))
        for _ in range(15):
            self.track_norm()

    def forward(self, input: Tensor) -> Tensor:
        norm: Tensor = self.left @ self.weight.flatten(1) @ self.right
        return F.conv2d(input, self.weight / norm, self.bias, padding=1)

    def track_norm(self) -> None:
        """One step of the power method."""
        matrix = self.weight.detach().flatten(1)
        self.right.copy_(F.normalize(self.left @ matrix, dim=0))
        self.left.copy_(F.normalize(matrix @ self.right, dim=0))
