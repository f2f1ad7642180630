"""Two ways to divide an update between two CPU cores.

How it is divided decides its rounding. So that follows from the settings and never from the
machine: with one core, the same pieces run one after another.
"""

import math
from collections.abc import Callable, Sequence
from functools import cache, partial, reduce

import numpy as np
import torch
from torch import Tensor

from dqn.agent.executor import Gradients
from dqn.agent.loss import TDLoss
from dqn.agent.optimizers import Optimizer, Weights
from dqn.basics import Array
from dqn.execution.layers import twin_of
from dqn.execution.side_gradients import SideGradients
from dqn.execution.threaded import Threaded
from dqn.networks.q_network import Prediction
from dqn.replay.batches import Batch
from dqn.runtime.device import CPU
from dqn.runtime.lanes import Lanes


class _TwoCores(Threaded):
    def __init__(self, actor_lanes: Lanes, lanes: Lanes) -> None:
        super().__init__(CPU, actor_lanes)
        self._lanes = lanes
        self._kept_halves: dict[int, list[list[list[Tensor]]]] = {}

    def step(self, optimizer: Optimizer, gradients: Sequence[Tensor], rate: Tensor) -> None:
        def on_halves(weights: Weights, rate: Tensor, count: Tensor) -> None:
            if id(optimizer) not in self._kept_halves:
                kept = (weights.values, weights.means, weights.squares)
                self._kept_halves[id(optimizer)] = list(map(_halves, kept))
            values, means, squares = self._kept_halves[id(optimizer)]
            halves = list(map(Weights, values, _halves(weights.gradients), means, squares))
            self._lanes.map(lambda half: optimizer.rule(half, rate, count), halves)

        optimizer.step(gradients, rate, on_halves if optimizer.elementwise else None)

    def in_parts[Result](self, work: Callable[[Array], Result], steps: Array) -> list[Result]:
        return self._lanes.map(work, np.array_split(steps, 2))


class ByPass(_TwoCores):
    """The target pass beside the online one, and weight gradients beside backpropagation."""

    def __init__(self, actor_lanes: Lanes, lanes: Lanes) -> None:
        super().__init__(actor_lanes, lanes)
        self._side = SideGradients(lanes)
        self._learning_twin = cache(partial(twin_of, side=self._side))

    def differentiate(self, loss: TDLoss, batch: Batch, parameters: Sequence[Tensor]) -> Gradients:
        target = partial(self.runner(loss.target).predict, noise=batch.noise.tensor_split(2, 1)[1])
        has_next = batch.next_observations.numel()
        ahead = self._lanes.start(target, batch.next_observations) if has_next else None

        def target_ahead(observations: Tensor, noise: Tensor) -> Prediction:
            is_ahead = observations is batch.next_observations
            return ahead() if ahead and is_ahead else target(observations)

        total, errors = loss(batch, self._learning_twin(loss.online), target_ahead)
        if ahead:
            ahead()  # even if no rule asked for it, it must end before any weight moves
        mean = total / len(batch.actions)
        return Gradients(mean.detach(), errors, self._side.differentiate(mean, parameters))


class ByExample(_TwoCores):
    """Half of the batch each. It suits any network, and costs about an eighth more in all."""

    def __init__(self, actor_lanes: Lanes, lanes: Lanes, most_at_once: int) -> None:
        """A half goes through the network in pieces of up to `most_at_once` examples."""
        super().__init__(actor_lanes, lanes)
        self._most_at_once = most_at_once

    def differentiate(self, loss: TDLoss, batch: Batch, parameters: Sequence[Tensor]) -> Gradients:
        for network in (loss.online, loss.target):
            self.runner(network)  # made here, so that the lanes do not race to

        def of_half(half: Batch) -> Gradients:
            pieces = half.split(math.ceil(len(half.actions) / self._most_at_once))
            size = len(batch.actions)
            return reduce(_sum, (self._differentiate(loss, p, parameters, size) for p in pieces))

        return _sum(*self._lanes.map(of_half, batch.split(2)))


def _sum(first: Gradients, second: Gradients) -> Gradients:
    return Gradients(
        first.loss + second.loss,
        torch.cat([first.errors, second.errors]),
        torch._foreach_add(list(first.of_parameters), list(second.of_parameters)),
    )


def _halves(tensors: Sequence[Tensor]) -> list[list[Tensor]]:
    pairs = [torch.atleast_1d(tensor).tensor_split(2) for tensor in tensors]
    return [list(half) for half in zip(*pairs, strict=True)]
