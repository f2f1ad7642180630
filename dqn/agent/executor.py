"""What the algorithm asks of whatever carries out its work, and the plainest way to do it.

The executors in dqn/execution/ give the same results sooner, and are tested against this one.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from dqn.agent.loss import TDLoss
from dqn.agent.optimizers import Optimizer
from dqn.basics import Array
from dqn.networks.q_network import QNetwork
from dqn.replay.batches import Batch


class Gradients(NamedTuple):
    loss: Tensor
    errors: Tensor
    """The size of each example's TD error, [B]."""
    of_parameters: Sequence[Tensor]


class Executor:
    def differentiate(self, loss: TDLoss, batch: Batch, parameters: Sequence[Tensor]) -> Gradients:
        return self._differentiate(loss, batch, parameters, len(batch.actions))

    def _differentiate(
        self, loss: TDLoss, batch: Batch, parameters: Sequence[Tensor], divisor: int
    ) -> Gradients:
        total, errors = loss(batch, self.runner(loss.online), self.runner(loss.target).predict)
        mean = total / divisor
        found = torch.autograd.grad(mean, parameters, materialize_grads=True)
        return Gradients(mean.detach(), errors, found)

    def step(self, optimizer: Optimizer, gradients: Sequence[Tensor], rate: Tensor) -> None:
        optimizer.step(gradients, rate)

    def runner(self, network: QNetwork) -> QNetwork:
        """What to call for that network's forward passes."""
        return network

    def in_parts[Result](self, work: Callable[[Array], Result], steps: Array) -> list[Result]:
        """`work` on consecutive parts of `steps`, as many as suit this executor."""
        return [work(steps)]

    def start[Result](self, play: Callable[[], Result], may_overlap: bool) -> Callable[[], Result]:
        """Begin to play, and return the function that gives the result."""
        result = play()
        return lambda: result
