"""A twin of a network, with the same tensors and quicker layers: oneDNN, and a split backward pass.

Only the gradient of a layer's input holds up the layer before it. So the gradient of its weights,
which is half of the work, can be computed in another lane while backpropagation goes on. The
first layer has nothing else to compute, so there each lane takes half of the batch.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from dqn.networks.layers import NoisyLinear
from dqn.networks.q_network import QNetwork
from dqn.networks.torsos import Picture
from dqn.runtime.lanes import Lanes
from dqn.runtime.products import suits_onednn, times_transposed


def twin_of(network: QNetwork, side: "SideGradients | None" = None) -> QNetwork:
    """With `side`, the twin's layers hand it the gradients of their weights."""
    shared = {id(tensor): tensor for tensor in (*network.parameters(), *network.buffers())}
    twin = copy.deepcopy(network, shared)
    quicker = {nn.Linear: Linear, NoisyLinear: _NoisyLinear}
    layers = [*twin.hidden.modules(), *twin.output.modules()]
    if side:
        layers += filter(_is_plain_convolution, twin.torso.modules())
    for layer in layers:
        if kind := (quicker | {nn.Conv2d: Conv2d}).get(type(layer)):
            layer.__class__ = kind
            vars(layer)["side"] = side
    for layer in twin.torso.children():
        if isinstance(layer, Picture):
            layer.in_place = True
    return twin


def _is_plain_convolution(layer: nn.Module) -> bool:
    if type(layer) is not nn.Conv2d or isinstance(layer.padding, str):
        return False
    return layer.bias is not None and layer.padding_mode == "zeros" and layer.weight.requires_grad


class SideGradients:
    """Collects the gradients that layers compute in other lanes, and keep from autograd."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self.collecting = False
        """Only in `differentiate`. Any other backward pass gets all its gradients."""
        self._pending: list[tuple[nn.Module, Callable[[], Sequence[Tensor]]]] = []

    def start(self, layer: "Linear | Conv2d", input: Tensor, gradient: Tensor) -> None:
        work = torch.no_grad()(lambda _: layer.own_gradients(input, gradient))
        self._pending.append((layer, self._lanes.start(work, None)))

    def differentiate(self, loss: Tensor, parameters: Sequence[Tensor]) -> list[Tensor]:
        self.collecting = True
        try:
            found = torch.autograd.grad(loss, parameters, allow_unused=True)
        finally:
            self.collecting = False
        gradients: dict[Any, Tensor | None] = dict(zip(parameters, found, strict=True))
        while self._pending:
            layer, result = self._pending.pop()
            for parameter, part in zip((layer.weight, layer.bias), result(), strict=True):
                rest = gradients[parameter]
                gradients[parameter] = part if rest is None else part + rest
        return [torch.zeros_like(p) if g is None else g for p, g in gradients.items()]


class Linear(nn.Linear):
    side: SideGradients | None = None

    def forward(self, input: Tensor) -> Tensor:
        if not suits_onednn(self.weight):
            return super().forward(input)
        rows = _split_backward(self, self._product, input.flatten(0, -2))
        return rows if input.ndim == 2 else rows.view(*input.shape[:-1], -1)

    def _product(self, input: Tensor) -> Tensor:
        # oneDNN repacks its right-hand matrix, so the smaller one goes there.
        if len(input) < self.out_features:
            return times_transposed(self.weight, input).T.contiguous().add_(self.bias)
        return times_transposed(input, self.weight).add_(self.bias)

    def input_gradient(self, input: Tensor, gradient: Tensor) -> Tensor:
        return times_transposed(gradient, self.weight.T)

    def own_gradients(self, input: Tensor, gradient: Tensor) -> Sequence[Tensor]:
        return times_transposed(gradient.T, input.T), gradient.sum(0)


class _NoisyLinear(NoisyLinear, Linear):
    pass


class Conv2d(nn.Conv2d):
    side: SideGradients | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _split_backward(self, super().forward, input)

    def input_gradient(self, input: Tensor, gradient: Tensor) -> Tensor:
        return self._backward(input, gradient, [True, False, False])[0]

    def own_gradients(self, input: Tensor, gradient: Tensor) -> Sequence[Tensor]:
        return self._backward(input, gradient, [False, True, True])[1:]

    def _backward(self, input: Tensor, gradient: Tensor, wanted: list[bool]) -> list[Tensor]:
        geometry = (self.stride, self.padding, self.dilation, False, (0, 0), self.groups)
        backward = torch.ops.aten.convolution_backward
        return list(backward(gradient, input, self.weight, [self.out_channels], *geometry, wanted))


def _split_backward(
    layer: Linear | Conv2d, plain: Callable[[Tensor], Tensor], input: Tensor
) -> Tensor:
    if not torch.is_grad_enabled():
        return plain(input)
    return _SplitBackward.apply(input, layer.weight, layer.bias, layer, plain)  # type: ignore[no-any-return, no-untyped-call]


class _SplitBackward(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, input: Tensor, weight: Tensor, bias: Tensor, layer: Any, plain: Any
    ) -> Any:
        ctx.layer = layer
        ctx.save_for_backward(input)
        return plain(input).detach()  # not a view, so that a ReLU may overwrite it

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        layer, (input,), (gradient,) = ctx.layer, ctx.saved_tensors, gradients
        is_first, half = not ctx.needs_input_grad[0], len(input) // 2
        if not (layer.side and layer.side.collecting):
            own = layer.own_gradients(input, gradient)
        elif is_first:
            layer.side.start(layer, input[half:], gradient[half:])
            own = layer.own_gradients(input[:half], gradient[:half])
        else:
            layer.side.start(layer, input, gradient)
            own = (None, None)
        backwards = None if is_first else layer.input_gradient(input, gradient)
        return backwards, *own, None, None
