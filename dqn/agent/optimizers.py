"""An optimizer whose state stays at fixed addresses, and is all zeros when new.

So a step can be captured in a CUDA graph, and a reset or a restore is a plain copy.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

ADAM_BETA1, ADAM_BETA2 = 0.9, 0.999
RMSPROP_DECAY = 0.95
MUON_MOMENTUM, MUON_WEIGHT_DECAY = 0.95, 0.1


class Weights(NamedTuple):
    """Parameters, or slices of them, with what is kept about each. All are laid out alike."""

    values: list[Tensor]
    gradients: list[Tensor]
    means: list[Tensor]
    squares: list[Tensor]


Rule = Callable[[Weights, Tensor, Tensor], None]
"""Moves the weights, given the rate and the count of updates."""


def adam(
    weights: Weights, rate: Tensor, count: Tensor, *, eps: float, beta2: float = ADAM_BETA2
) -> None:
    torch._fused_adam_(
        *weights,
        [],
        [count] * len(weights.values),
        lr=rate,
        beta1=ADAM_BETA1,
        beta2=beta2,
        eps=eps,
        weight_decay=0.0,
        amsgrad=False,
        maximize=False,
    )


def rectification(update: int, beta: float = ADAM_BETA2) -> float:
    """The factor on Adam's rate that makes it RAdam (Liu et al., 2020), for updates from 1.

    It is 0 for the first five, in which RAdam proper takes tiny steps of plain momentum.
    """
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


def muon(
    weights: Weights, rate: Tensor, count: Tensor, *, eps: float, beta2: float = ADAM_BETA2
) -> None:
    """Muon (Jordan et al., 2024) for the filters of convolutions, and Adam for the rest.

    Its steps are scaled to the size of Adam's (Liu et al., 2025), so that one rate serves both.
    """
    others = []
    for value, gradient, mean, square in zip(*weights, strict=True):
        if value.ndim != 4:
            others.append((value, gradient, mean, square))
            continue
        mean.lerp_(gradient, 1 - MUON_MOMENTUM)
        direction = orthogonalized(gradient.lerp(mean, MUON_MOMENTUM).flatten(1))
        step = direction.view(value.shape).mul_(0.2 * math.sqrt(max(direction.shape)))
        value.addcmul_(step.add_(value, alpha=MUON_WEIGHT_DECAY), rate, value=-1)
    adam(Weights(*map(list, zip(*others, strict=True))), rate, count, eps=eps, beta2=beta2)


def orthogonalized(matrix: Tensor) -> Tensor:
    """With its singular values brought near to 1, by five Newton-Schulz steps, X <- p(X X') X.

    The steps are taken on X X', which is far smaller than X, and applied to X at the end.
    """
    matrix = matrix / matrix.norm().clamp(min=1e-12)
    gram = matrix @ matrix.T
    constant = 3.4445 * torch.eye(len(gram), device=gram.device)
    total = polynomial = constant
    for step in range(5):
        gram = polynomial @ gram @ polynomial if step else gram
        polynomial = constant.add(gram, alpha=-4.775).addmm_(gram, gram, alpha=2.0315)
        total = polynomial @ total if step else polynomial
    return total @ matrix


@dataclass
class Optimizer:
    parameters: Sequence[Tensor]
    rule: Rule
    max_norm: float | None = None
    elementwise: bool = True
    """Whether the rule may be applied to slices of the parameters."""

    def __post_init__(self) -> None:
        self.values = [parameter.detach() for parameter in self.parameters]
        self.means, self.squares = ([torch.zeros_like(v) for v in self.values] for _ in range(2))
        self._count = self.values[0].new_zeros(())
        self.state = [*self.means, *self.squares, self._count]

    def step(self, gradients: Sequence[Tensor], rate: Tensor, rule: Rule | None = None) -> None:
        """An executor may give a `rule` that does the same as this one's."""
        gradients = list(map(_laid_out_like, gradients, self.values))
        if self.max_norm is not None:
            norm = torch.stack(torch._foreach_norm(gradients)).norm()
            if not (norm.is_cpu and norm <= self.max_norm):  # a GPU would have to be waited for
                gradients = torch._foreach_mul(gradients, (self.max_norm / norm).clamp(max=1))
        self._count += 1
        weights = Weights(self.values, list(gradients), self.means, self.squares)
        (rule or self.rule)(weights, rate, self._count)
        torch.autograd.graph.increment_version(self.values)  # which fused kernels forget to do


def _laid_out_like(gradient: Tensor, value: Tensor) -> Tensor:
    """Fused kernels walk through memory, and trust that all their tensors share one layout."""
    if gradient.stride() == value.stride():
        return gradient
    return torch.empty_like(value).copy_(gradient)
