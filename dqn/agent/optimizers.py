"""An optimizer whose state stays at fixed addresses, and is all zeros when new.

So a step can be captured in a CUDA graph, and a reset or a restore is a plain copy.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dqn.runtime.lanes import Lanes

ADAM_BETAS = 0.9, 0.999
RMSPROP_DECAY = 0.95


class Weights(NamedTuple):
    """Parameters, or slices of them, with what is kept about each. All are laid out alike."""

    values: list[Tensor]
    gradients: list[Tensor]
    means: list[Tensor]
    squares: list[Tensor]


Rule = Callable[[Weights, Tensor, Tensor], None]
"""Moves the weights, given the rate and the count of updates. It may overwrite the gradients."""


def adam(weights: Weights, rate: Tensor, count: Tensor, *, eps: float) -> None:
    torch._fused_adam_(
        *weights,
        [],
        [count] * len(weights.values),
        lr=rate,
        beta1=ADAM_BETAS[0],
        beta2=ADAM_BETAS[1],
        eps=eps,
        weight_decay=0.0,
        amsgrad=False,
        maximize=False,
    )


def rectification(update: int) -> float:
    """The factor on Adam's rate that makes it RAdam (Liu et al., 2020), for updates from 1.

    It is 0 for the first five, in which RAdam proper takes tiny steps of plain momentum.
    """
    beta = ADAM_BETAS[1]
    limit = 2 / (1 - beta) - 1
    length = limit - 2 * update * beta**update / (1 - beta**update)
    if length <= 5:
        return 0.0
    return math.sqrt((length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length))


def centred_rmsprop(weights: Weights, rate: Tensor, count: Tensor, *, eps: float) -> None:
    """As in Mnih et al. (2015), with `eps` inside the root. PyTorch's own adds it outside."""
    values, gradients, means, variances = weights
    # The running variance equals the paper's mean square less the squared mean, but rounding
    # cannot take it below zero.
    surprises = torch._foreach_sub(gradients, means)
    torch._foreach_add_(means, surprises, alpha=1 - RMSPROP_DECAY)
    torch._foreach_addcmul_(variances, surprises, surprises, value=1 - RMSPROP_DECAY)
    torch._foreach_mul_(variances, RMSPROP_DECAY)
    del surprises  # so that the next line reuses memory that is still in cache
    scales = torch._foreach_add(variances, eps)
    torch._foreach_rsqrt_(scales)
    torch._foreach_mul_(scales, rate)
    torch._foreach_addcmul_(values, gradients, scales, value=-1)


class Optimizer:
    def __init__(
        self,
        parameters: Sequence[Tensor],
        rule: Rule,
        max_gradient_norm: float | None,
        lanes: Lanes,
        parts: int,
    ) -> None:
        """Each parameter is cut into `parts` slices, which `lanes` update side by side."""
        self.rule, self._max_gradient_norm = rule, max_gradient_norm
        self._lanes, self._parts = lanes, range(parts)
        values = [parameter.detach() for parameter in parameters]
        self._whole = Weights(values, *([torch.zeros_like(v) for v in values] for _ in range(3)))
        self._slices = [
            Weights(*(self._cut(tensors, part) for tensors in self._whole)) for part in self._parts
        ]
        self._count = values[0].new_zeros(())
        self.state = [*self._whole.means, *self._whole.squares, self._count]

    def step(self, shards: Sequence[Sequence[Tensor]], rate: Tensor) -> None:
        """`shards` are the gradients from one whole batch, or from its two halves."""

        def add_up(part: int) -> None:
            totals, terms = self._slices[part].gradients, [self._cut(s, part) for s in shards]
            if len(terms) == 1:
                torch._foreach_copy_(totals, terms[0])
                return
            for total, first, second in zip(totals, *terms, strict=True):
                torch.add(first, second, out=total)

        self._lanes.map(add_up, self._parts)
        if self._max_gradient_norm is not None:
            gradients = self._whole.gradients
            norm = torch.stack(torch._foreach_norm(gradients)).norm()
            torch._foreach_mul_(gradients, (self._max_gradient_norm / norm).clamp(max=1))
        self._count += 1
        self._lanes.map(lambda weights: self.rule(weights, rate, self._count), self._slices)

    def _cut(self, tensors: Sequence[Tensor], part: int) -> list[Tensor]:
        if len(self._parts) == 1:
            return list(tensors)
        return [torch.atleast_1d(t).tensor_split(len(self._parts))[part] for t in tensors]
