"""What a network says about each action, and how that is compared with a label.

A head reads outputs of shape [B, actions, atoms]. A plain Q-value is the one-atom case.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import torch.nn.functional as F  # noqa: N812
from torch import Tensor

Loss = Callable[[Tensor, Tensor], Tensor]
"""From predictions and labels, both [B], to the loss of each example, [B]."""


class Backup(NamedTuple):
    """A label: `rewards + discounts * next_atoms`, as a number or as a distribution."""

    rewards: Tensor
    discounts: Tensor
    next_atoms: Tensor


class Head(Protocol):
    @property
    def width(self) -> int:
        """Units of the last layer for each action."""

    @property
    def is_linear(self) -> bool:
        """Whether scaling the outputs scales the values."""

    def atoms(self, outputs: Tensor) -> Tensor:
        """The outputs in a form that can be averaged over actions."""

    def values(self, atoms: Tensor) -> Tensor:
        """Expected returns: the last axis is gone."""

    def loss(self, outputs: Tensor, backup: Backup, noise: Tensor) -> tuple[Tensor, Tensor]:
        """From the outputs for the actions taken, [B, atoms]: each loss, and each error's size."""


class ScalarHead(NamedTuple):
    regression_loss: Loss
    width: int = 1
    is_linear: bool = True

    def atoms(self, outputs: Tensor) -> Tensor:
        return outputs

    def values(self, atoms: Tensor) -> Tensor:
        return atoms.squeeze(-1)

    def loss(self, outputs: Tensor, backup: Backup, noise: Tensor) -> tuple[Tensor, Tensor]:
        predictions = self.values(outputs)
        labels = backup.rewards.addcmul(backup.discounts, self.values(backup.next_atoms))
        return self.regression_loss(predictions, labels), (predictions.detach() - labels).abs()


def squared(predictions: Tensor, labels: Tensor) -> Tensor:
    return F.mse_loss(predictions, labels, reduction="none")


def huber(predictions: Tensor, labels: Tensor) -> Tensor:
    """Its gradient is the error clipped to [-1, 1], as in Mnih et al. (2015)."""
    return F.huber_loss(predictions, labels, reduction="none")
