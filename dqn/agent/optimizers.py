"""Optimizers whose state stays at fixed addresses, and is all zeros when new.

So a step can be captured in a CUDA graph, and a reset or a restore is a plain copy.
"""

from typing import Protocol

import torch
from torch import Tensor
from torch.optim.adam import adam


class Optimizer(Protocol):
    state: list[Tensor]

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        """Move the parameters. `gradients` are laid out as they are, and may be overwritten."""


class Adam:
    def __init__(self, parameters: list[Tensor], eps: float) -> None:
        self._parameters, self._eps = parameters, eps
        self._means = [torch.zeros_like(p) for p in parameters]
        self._squares = [torch.zeros_like(p) for p in parameters]
        self._counts = [p.new_zeros(()) for p in parameters]
        self.state = self._means + self._squares + self._counts

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        adam(
            self._parameters,
            gradients,
            self._means,
            self._squares,
            [],
            self._counts,
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=rate,
            weight_decay=0.0,
            eps=self._eps,
            maximize=False,
        )


class CentredRMSprop:
    """As in Mnih et al. (2015), with `eps` inside the root. PyTorch's own adds it outside."""

    DECAY = 0.95

    def __init__(self, parameters: list[Tensor], eps: float) -> None:
        self._parameters, self._eps = parameters, eps
        self._means = [torch.zeros_like(p) for p in parameters]
        self._variances = [torch.zeros_like(p) for p in parameters]
        self.state = self._means + self._variances

    def step(self, gradients: list[Tensor], rate: Tensor) -> None:
        # The running variance equals the paper's mean square less the squared mean, but rounding
        # cannot take it below zero.
        new = 1 - self.DECAY
        surprises = torch._foreach_sub(gradients, self._means)
        torch._foreach_add_(self._means, surprises, alpha=new)
        torch._foreach_addcmul_(self._variances, surprises, surprises, value=new)
        torch._foreach_mul_(self._variances, self.DECAY)
        spreads = torch._foreach_add(self._variances, self._eps)
        torch._foreach_sqrt_(spreads)
        torch._foreach_mul_(gradients, rate)
        torch._foreach_addcdiv_(self._parameters, gradients, spreads, value=-1)
