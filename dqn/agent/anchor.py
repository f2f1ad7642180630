"""A loss that keeps each state's action gaps near those of the network that gave the labels."""

import torch
from torch import Tensor

from dqn.agent.loss import Forward
from dqn.replay.batches import Batch


class Anchor:
    """The variance over actions of the change in Q.

    So a state's level is free to move, and the loss vanishes at a fixed point.
    """

    def __init__(self, weight: float, slots: int, actions: int, device: torch.device) -> None:
        self._weight = weight
        self._old_values = torch.zeros(slots, actions, device=device)

    def remember(self, slots: Tensor, values: Tensor) -> None:
        self._old_values[slots] = values

    def __call__(self, batch: Batch, forward: Forward) -> Tensor:
        old = self._old_values[batch.slots]
        allowed = old.isfinite()
        shares = allowed / allowed.sum(1, keepdim=True)
        change = forward.outputs.squeeze(-1) - old.where(allowed, 0)
        gaps = change - (shares * change).sum(1, keepdim=True)
        return self._weight * (shares * gaps.square()).sum(1)
