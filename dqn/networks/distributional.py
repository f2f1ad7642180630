"""Heads that learn the distribution of the return, not only its mean."""

from typing import NamedTuple

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from dqn.networks.heads import Backup


class CategoricalHead(NamedTuple):
    """C51 (Bellemare et al., 2017): chances of `width` returns, spread evenly over +-`limit`."""

    width: int
    limit: float
    is_linear: bool = False

    def atoms(self, outputs: Tensor) -> Tensor:
        return outputs.softmax(-1)

    def values(self, atoms: Tensor) -> Tensor:
        return atoms @ self._support(atoms)

    def loss(self, outputs: Tensor, backup: Backup, noise: Tensor) -> tuple[Tensor, Tensor]:
        losses = -(self.project(backup) * outputs.log_softmax(-1)).sum(-1)
        return losses, losses.detach()

    def project(self, backup: Backup) -> Tensor:
        """Share each shifted atom between its two neighbours. A scatter would not be repeatable."""
        support = self._support(backup.rewards)
        shifted = backup.rewards[:, None] + backup.discounts[:, None] * support
        distances = (shifted.clamp(-self.limit, self.limit)[..., None] - support).abs_()
        shares = distances.mul_((1 - self.width) / (2 * self.limit)).add_(1).clamp_(min=0)
        return torch.bmm(backup.next_atoms[:, None], shares).squeeze(1)

    def _support(self, like: Tensor) -> Tensor:
        return torch.linspace(-self.limit, self.limit, self.width, device=like.device)


class QuantileHead(NamedTuple):
    """Quantile regression (Dabney et al., 2018), at fixed fractions or at those in `noise`."""

    width: int
    kappa: float
    is_linear: bool = True

    def atoms(self, outputs: Tensor) -> Tensor:
        return outputs

    def values(self, atoms: Tensor) -> Tensor:
        return atoms.mean(-1)

    def loss(self, outputs: Tensor, backup: Backup, noise: Tensor) -> tuple[Tensor, Tensor]:
        labels = backup.rewards[:, None] + backup.discounts[:, None] * backup.next_atoms
        own, labels = torch.broadcast_tensors(outputs[:, :, None], labels[:, None, :])
        errors = labels - own.detach()
        below = fractions(noise if noise.numel() else torch.full_like(outputs, 0.5))[..., None]
        pull = torch.where(errors < 0, 1 - below, below)
        losses = pull * F.smooth_l1_loss(own, labels, reduction="none", beta=self.kappa)
        return losses.mean(2).sum(1), errors.abs().mean((1, 2))


class QuantileEmbedding(nn.Module):
    """Makes a network implicit (IQN): one copy of the features for each fraction asked about."""

    COSINES = 64
    ACTING_QUANTILES = 32

    def __init__(self, features: int, quantiles: int) -> None:
        super().__init__()
        self.linear = nn.Linear(self.COSINES, features)
        self._acting_quantiles = min(quantiles, self.ACTING_QUANTILES)

    def forward(self, features: Tensor, noise: Tensor | None) -> Tensor:
        """[B, features] to [B, quantiles, features]. With no noise, at evenly spaced fractions."""
        if noise is None:
            noise = features.new_full((1, self._acting_quantiles), 0.5)
        frequencies = torch.pi * torch.arange(1, self.COSINES + 1, device=features.device)
        waves = torch.cos(fractions(noise)[..., None] * frequencies)
        return features[:, None] * torch.relu_(self.linear(waves))


def fractions(noise: Tensor) -> Tensor:
    """One fraction from each of N equal parts of [0, 1], given uniform noise [B, N]."""
    count = noise.shape[1]
    return (torch.arange(count, device=noise.device) + noise) / count
