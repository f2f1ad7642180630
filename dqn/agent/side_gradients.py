"""Linear and convolutional layers that can share their backward pass between two CPU cores.

Only the gradient of a layer's input holds up the layer before it. So the gradient of its weights,
which is half of the work, can be computed in another lane while backpropagation goes on.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dqn.runtime.lanes import Lanes


class SideGradients:
    """Hands out gradient tensors at once, and fills them in other lanes."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self._pending: list[Callable[[], None]] = []

    def attach(self, network: nn.Module) -> None:
        for layer in network.modules():
            if isinstance(layer, Linear | Conv2d):
                layer.side = self

    def start(self, fill: Callable[[], None]) -> None:
        self._pending.append(self._lanes.start(lambda _: fill(), None))

    def wait(self) -> None:
        """No gradient may be read before this."""
        while self._pending:
            self._pending.pop()()

    def __deepcopy__(self, memo: Any) -> None:
        return None  # a copy of a network only predicts


class Linear(nn.Linear):
    side: SideGradients | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _forward(self, super().forward, input)

    def input_gradient(self, input: Tensor, gradient: Tensor) -> Tensor:
        return gradient @ self.weight

    def fill_gradients(self, input: Tensor, gradient: Tensor, weight: Tensor, bias: Tensor) -> None:
        gradient = gradient.flatten(0, -2)
        torch.mm(gradient.T, input.flatten(0, -2), out=weight)
        torch.sum(gradient, 0, out=bias)


class Conv2d(nn.Conv2d):
    side: SideGradients | None = None

    def forward(self, input: Tensor) -> Tensor:
        return _forward(self, super().forward, input)

    def input_gradient(self, input: Tensor, gradient: Tensor) -> Tensor:
        return self._backward(input, gradient, [True, False, False])[0]

    def fill_gradients(self, input: Tensor, gradient: Tensor, weight: Tensor, bias: Tensor) -> None:
        _, *found = self._backward(input, gradient, [False, True, True])
        torch._foreach_copy_([weight, bias], found)

    def _backward(self, input: Tensor, gradient: Tensor, wanted: list[bool]) -> list[Tensor]:
        geometry = (self.stride, self.padding, self.dilation, False, (0, 0), self.groups)
        backward = torch.ops.aten.convolution_backward
        return list(backward(gradient, input, self.weight, [self.out_channels], *geometry, wanted))


def _forward(layer: Linear | Conv2d, plain: Callable[[Tensor], Tensor], input: Tensor) -> Tensor:
    # A first layer has no input gradient, and so nothing to do beside its weights'.
    if layer.side is None or not input.requires_grad:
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
        weight, bias = torch.empty_like(layer.weight), torch.empty_like(layer.bias)
        layer.side.start(
            torch.no_grad()(lambda: layer.fill_gradients(input, gradient, weight, bias))
        )
        return layer.input_gradient(input, gradient), weight, bias, None, None
