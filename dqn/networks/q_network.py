"""The Q-network: a torso, dense layers, and outputs for each action that a head can read."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from dqn.networks.gaps import Widening
from dqn.networks.heads import Head
from dqn.networks.layers import NoisyLinear, SpectralConv2d
from dqn.networks.mixed import Mixed


class Prediction(NamedTuple):
    values: Tensor
    """[B, actions]. An action that is not allowed has minus infinity."""
    atoms: Tensor
    """[B, actions, atoms]"""


class QNetwork(nn.Module):
    precision = torch.float32
    """Of the products in the torso and the hidden layers. Weights and outputs are float32."""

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
        output_gain: float = 1.0,
        allowed: Tensor | None = None,
        dense: Callable[[int, int], nn.Module],
        embedding: nn.Module | None = None,
        widening: Widening,
        reward_unit: float | None,
    ) -> None:
        """Outputs are in `reward_unit`. With None, that is set as it learns, and saved."""
        super().__init__()
        self.widening = widening
        self.reward_unit = nn.Buffer(torch.tensor(reward_unit or 1.0), persistent=not reward_unit)
        self.torso, self.head, self.dueling = torso, head, dueling
        self.embedding, self.actions, self.features = embedding, actions, features
        self.hidden = nn.Sequential()
        for units in hidden:
            self.hidden.append(dense(features, units))
            self.hidden.extend([nn.LayerNorm(units)] * norm)
            self.hidden.append(nn.ReLU(inplace=True))
            features = units
        self.output = dense(features, (actions + dueling) * head.width)
        for parameter in self.output.parameters(recurse=False):
            parameter.detach().mul_(output_gain)
        self.allowed: Tensor | None
        self.register_buffer("allowed", allowed, persistent=False)
        self._noisy = [layer for layer in self.modules() if isinstance(layer, NoisyLinear)]
        self._spectral = [layer for layer in self.modules() if isinstance(layer, SpectralConv2d)]

    def forward(self, observations: Tensor, noise: Tensor | None = None) -> Tensor:
        """Raw outputs, [B, actions, atoms]."""
        return self.after_torso(self.encode(observations), noise)

    def encode(self, observations: Tensor) -> Tensor:
        """The torso's features, [B, features]."""
        with self._in_precision(observations):
            features: Tensor = self.torso(observations)
        return features.float()

    def after_torso(self, features: Tensor, noise: Tensor | None = None) -> Tensor:
        outputs: Tensor = self.output(self._dense(features, noise))
        if self.embedding is None:
            outputs = outputs.unflatten(1, (-1, self.head.width))
        else:
            outputs = outputs.transpose(1, 2)
        if self.dueling:
            value, advantages = outputs[:, :1], outputs[:, 1:]
            return value + advantages - advantages.mean(1, keepdim=True)
        return outputs

    def last_hidden(self, observations: Tensor, noise: Tensor | None = None) -> Tensor:
        """[B, units]; with a quantile embedding, [B, quantiles, units]."""
        return self._dense(self.encode(observations), noise)

    def _dense(self, features: Tensor, noise: Tensor | None) -> Tensor:
        with self._in_precision(features):
            if self.embedding is not None:
                features = self.embedding(features.to(self.precision), noise)
            hidden: Tensor = self.hidden(features)
        return hidden.float()

    def _in_precision(self, like: Tensor) -> AbstractContextManager[object]:
        if self.precision == torch.float32:
            return nullcontext()
        # Its cache of rounded weights would go stale in a CUDA graph.
        return torch.autocast(like.device.type, self.precision, cache_enabled=False)

    @torch.no_grad()
    def predict(self, observations: Tensor, noise: Tensor | None = None) -> Prediction:
        return self.interpret(self(observations, noise), observations)

    def interpret(self, outputs: Tensor, observations: Tensor) -> Prediction:
        atoms = self.head.atoms(outputs)
        values = self.head.values(atoms)
        if self.allowed is not None:
            values = values.where(self.allowed[observations[:, -1]], -torch.inf)
        if isinstance(self.torso, Mixed):
            values = self.torso.masked(values, observations)
        return Prediction(values, atoms)

    def values(self, observations: Tensor) -> Tensor:
        """As they are learnt: in the reward unit, and with any widened gaps."""
        return self.predict(observations).values

    def q_values(self, observations: Tensor) -> Tensor:
        """The estimate of Q itself, in the environment's own rewards."""
        return self.widening.undo(self.values(observations)) * self.reward_unit

    def change_unit(self, unit: float, keep_values: bool) -> None:
        """Scaling the last layer keeps `q_values` as they were (van Hasselt et al., 2016)."""
        if keep_values and self.head.is_linear:
            for parameter in self.output.parameters():
                parameter.detach().mul_(self.reward_unit / unit)
        self.reward_unit.fill_(unit)

    def draw_noise(self, rng: np.random.Generator | None) -> None:
        """New noise for any noisy layers; None switches it off."""
        for layer in self._noisy:
            layer.draw_noise(rng)

    def track_norms(self) -> None:
        """To be called whenever the weights have changed."""
        for layer in self._spectral:
            layer.track_norm()

    @torch.no_grad()
    def copy_from(self, other: "QNetwork") -> None:
        """In place, so that whatever shares these tensors sees the new weights."""
        torch._foreach_copy_(self._tensors(), other._tensors())

    @torch.no_grad()
    def move_towards(self, other: "QNetwork", share: float) -> None:
        own, theirs = ([t for t in n._tensors() if t.is_floating_point()] for n in (self, other))
        torch._foreach_lerp_(own, theirs, share)

    def _tensors(self) -> list[Tensor]:
        return [getattr(layer, name) for layer, name in self._places]

    @cached_property
    def _places(self) -> list[tuple[nn.Module, str]]:
        """Of the state's tensors. Unlike the tensors, places stay right in a copy or a move."""
        paths = (key.rpartition(".") for key in self.state_dict())
        return [(self.get_submodule(layer), name) for layer, _, name in paths]
