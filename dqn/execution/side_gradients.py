"""The gradients of weights, computed beside backpropagation.

Only the gradient of a layer's input holds up the layer before it. So the gradient of its weights,
which is half of the work, can be computed in another lane while backpropagation goes on. The
first layer has nothing else to compute, so there each lane takes half of the batch.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from dqn.runtime.lanes import Lanes


class SideGradients:
    """Collects the gradients that layers compute in other lanes, and keep from autograd."""

    def __init__(self, lanes: Lanes) -> None:
        self._lanes = lanes
        self.collecting = False
        """Only in `differentiate`. Any other backward pass gets all its gradients."""
        self._pending: list[tuple[Any, Callable[[], Sequence[Tensor]]]] = []

    def start(self, layer: Any, input: Tensor, weight: Tensor, gradient: Tensor) -> None:
        arguments = input.detach(), weight, gradient
        result = self._lanes.start(lambda _: layer.own_gradients(*arguments), None)
        self._pending.append((layer, result))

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
