"""A twin of a network, with the same tensors and quicker layers.

The twin's dense layers go through oneDNN, its convolutions are handed over in the shapes that
oneDNN does best, and weights are rounded to bfloat16 only when they have changed.
"""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dqn.execution import convolutions
from dqn.execution.side_gradients import SideGradients
from dqn.networks.layers import NoisyLinear
from dqn.networks.q_network import QNetwork
from dqn.networks.torsos import Picture
from dqn.runtime.products import suits_onednn, times_transposed


def twin_of(network: QNetwork, side: SideGradients | None = None) -> QNetwork:
    """With `side`, the twin's layers hand it the gradients of their weights."""
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared)
    quicker = {nn.Linear: Linear, NoisyLinear: _NoisyLinear, nn.Conv2d: Conv2d}
    for layer in twin.modules():
        if type(layer) in quicker and _is_plain(layer):
            layer.__class__ = quicker[type(layer)]
            vars(layer)["side"] = side
    for layer in twin.torso.children():
        if isinstance(layer, Picture):
            layer.in_place = True
    return twin


def _is_plain(layer: Any) -> bool:
    if layer.bias is None or not layer.weight.requires_grad or layer._forward_pre_hooks:
        return False
    if isinstance(layer, nn.Linear):
        return suits_onednn(layer.weight)
    is_dense = layer.groups == 1 and layer.dilation == (1, 1)
    return is_dense and layer.padding_mode == "zeros" and not isinstance(layer.padding, str)


class _Layer(nn.Module):
    """One whose two gradients, of its input and of its weights, can be computed apart."""

    weight: Tensor
    bias: Any
    side: SideGradients | None = None
    _rounded: tuple[object, Tensor, Tensor] | None = None

    def product(self, input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        raise NotImplementedError

    def input_gradient(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
        raise NotImplementedError

    def own_gradients(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Sequence[Tensor]:
        raise NotImplementedError

    def run(self, input: Tensor) -> Tensor:
        weight, bias = self.weight, self.bias
        if torch.is_autocast_enabled("cpu"):
            input, (weight, bias) = input.bfloat16(), self._in_bfloat16()
        if not torch.is_grad_enabled():
            return self.product(input, weight, bias)
        return _SplitBackward.apply(input, self.weight, self.bias, self, (weight, bias))  # type: ignore[no-any-return]

    def _in_bfloat16(self) -> tuple[Tensor, Tensor]:
        versions, kept = (self.weight._version, self.bias._version), self._rounded
        if not kept or kept[0] != versions:
            kept = versions, self.weight.detach().bfloat16(), self.bias.detach().bfloat16()
            vars(self)["_rounded"] = kept
        return kept[1:]


class Linear(nn.Linear, _Layer):
    def forward(self, input: Tensor) -> Tensor:
        return self.run(input)

    def product(self, input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        # oneDNN repacks its right-hand matrix, so a small batch goes there.
        if input.ndim == 2 and len(input) < min(weight.shape):
            return times_transposed(weight, input).T.contiguous().add_(bias)
        return times_transposed(input, weight, bias)

    def input_gradient(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
        return times_transposed(gradient, weight.T)

    def own_gradients(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Sequence[Tensor]:
        input, gradient = input.reshape(-1, weight.shape[1]), gradient.reshape(-1, len(weight))
        # The left-hand matrix is copied, so the narrower one goes there.
        if self.out_features <= self.in_features:
            of_weight = times_transposed(gradient.T, input.T)
        else:
            of_weight = times_transposed(input.T, gradient.T).T
        return of_weight.float(), gradient.sum(0).float()


class _NoisyLinear(NoisyLinear, Linear):
    pass


class Conv2d(nn.Conv2d, _Layer):
    padding: Any

    def forward(self, input: Tensor) -> Tensor:
        return self.run(input) if input.ndim == 4 else super().forward(input)

    def product(self, input: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return torch.conv2d(input, weight, bias, self.stride, self.padding)

    def input_gradient(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Tensor:
        return convolutions.input_gradient(input, weight, gradient, self.stride, self.padding)

    def own_gradients(self, input: Tensor, weight: Tensor, gradient: Tensor) -> Sequence[Tensor]:
        return convolutions.own_gradients(input, weight, gradient, self.stride, self.padding)


class _SplitBackward(torch.autograd.Function):
    """`weight` and `bias` get the gradients; `rounded` are the same, as they are multiplied."""

    @staticmethod
    def forward(
        ctx: Any, input: Tensor, weight: Tensor, bias: Tensor, layer: _Layer, rounded: Any
    ) -> Tensor:
        ctx.layer, ctx.weight = layer, rounded[0].detach()
        ctx.save_for_backward(input)
        return layer.product(input, *rounded).detach()  # not a view, so a ReLU may overwrite it

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        layer, weight, (input,), (gradient,) = ctx.layer, ctx.weight, ctx.saved_tensors, gradients
        is_first, half = not ctx.needs_input_grad[0], len(input) // 2
        if not (layer.side and layer.side.collecting):
            own = layer.own_gradients(input, weight, gradient)
        elif is_first:
            layer.side.start(layer, input[half:], weight, gradient[half:])
            own = layer.own_gradients(input[:half], weight, gradient[:half])
        else:
            layer.side.start(layer, input, weight, gradient)
            own = (None, None)
        backwards = None if is_first else layer.input_gradient(input, weight, gradient)
        return backwards, *own, None, None
