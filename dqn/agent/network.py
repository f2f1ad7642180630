"""The Q-network: a torso, dense layers, and outputs for each action that a head can read."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor, nn

from dqn.agent.heads import Head


class Prediction(NamedTuple):
    values: Tensor
    """[B, actions]. An action that is not allowed has minus infinity."""
    atoms: Tensor
    """[B, actions, atoms]"""


class QNetwork(nn.Module):
    def __init__(
        self,
        torso: nn.Module,
        features: int,
        hidden: Sequence[int],
        actions: int,
        head: Head,
        *,
        norm: bool = False,
        dueling: bool = False,
        allowed: Tensor | None = None,
    ) -> None:
        super().__init__()
        self.torso, self.head, self.dueling = torso, head, dueling
        self.hidden = nn.Sequential()
        for units in hidden:
            self.hidden.append(nn.Linear(features, units))
            self.hidden.extend([nn.LayerNorm(units)] * norm)
            self.hidden.append(nn.ReLU(inplace=True))
            features = units
        self.output = nn.Linear(features, (actions + dueling) * head.width)
        self.allowed: Tensor | None
        self.register_buffer("allowed", allowed, persistent=False)

    def forward(self, observations: Tensor, noise: Tensor | None = None) -> Tensor:
        """Raw outputs, [B, actions, atoms]."""
        outputs: Tensor = self.output(self.hidden(self.torso(observations)))
        outputs = outputs.unflatten(-1, (-1, self.head.width))
        if self.dueling:
            value, advantages = outputs[:, :1], outputs[:, 1:]
            return value + advantages - advantages.mean(1, keepdim=True)
        return outputs

    @torch.no_grad()
    def predict(self, observations: Tensor, noise: Tensor | None = None) -> Prediction:
        atoms = self.head.atoms(self(observations, noise))
        values = self.head.values(atoms)
        if self.allowed is not None:
            values = values.where(self.allowed[observations[:, -1]], -torch.inf)
        return Prediction(values, atoms)

    def values(self, observations: Tensor) -> Tensor:
        return self.predict(observations).values

    def copy_from(self, other: "QNetwork") -> None:
        """In place, so that a CUDA graph of this network sees the new weights."""
        with torch.no_grad():
            torch._foreach_copy_(self._tensors, other._tensors)

    @cached_property
    def _tensors(self) -> list[Tensor]:
        return list(self.state_dict().values())
