"""One gradient update, written once for every recipe and every device.

`update` has fixed shapes, reads nothing back to the host, draws no random numbers and moves no
tensor's address. That is what lets CUDA record it as a graph.
"""

from collections.abc import Callable
from functools import partial, reduce

import numpy as np
import torch
from torch import Tensor

from dqn.agent.heads import Backup
from dqn.agent.network import Prediction, QNetwork
from dqn.agent.optimizers import Optimizer
from dqn.agent.side_gradients import SideGradients
from dqn.agent.targets import Target, pick
from dqn.replay.batches import Batch
from dqn.runtime.lanes import Lanes, Spread

Penalty = Callable[[Batch, Tensor], Tensor]
"""From a batch and the outputs for all actions, what is added to each example's loss."""


class Learner:
    def __init__(
        self,
        online: QNetwork,
        frozen: QNetwork,
        target: Target,
        optimizer: Optimizer,
        target_rate: float | None,
        spread: Spread,
        penalty: Penalty | None = None,
    ) -> None:
        """`frozen` gives the labels; with no target network it is `online` itself."""
        self.online, self.frozen, self.target, self.optimizer = online, frozen, target, optimizer
        self.loss_sum = optimizer.parameters[0].new_zeros(())
        self._target_rate, self._penalty, self._lanes = target_rate, penalty, spread.lanes
        self._shards = spread.width if spread.by_example else 1
        self._side_lanes = spread.lanes if self._shards < spread.width else Lanes()
        self._side_gradients = SideGradients(self._side_lanes)
        if self._shards < spread.width:
            self._side_gradients.attach(online)

    def update(self, rate: Tensor, *fields: Tensor) -> Tensor:
        """Learn from the batch made of `fields`. Returns the size of each example's error."""
        batch = Batch(*fields)
        differentiate = partial(self._differentiate, batch_size=len(batch.actions))
        shards = self._lanes.map(differentiate, batch.split(self._shards))
        losses, errors, gradients = zip(*shards, strict=True)
        self.optimizer.step(reduce(lambda a, b: torch._foreach_add(a, b), gradients), rate)
        self.online.track_norms()
        if self._target_rate is not None:
            self.frozen.move_towards(self.online, self._target_rate)
        self.loss_sum += reduce(torch.add, losses)
        return torch.cat(errors)

    def _differentiate(self, batch: Batch, batch_size: int) -> tuple[Tensor, Tensor, list[Tensor]]:
        noise, label_noise = batch.noise.tensor_split(2, dim=1)
        outputs = self._side_lanes.start(partial(self.online, noise=noise), batch.observations)
        backup = self._label(batch, label_noise, outputs)
        losses, errors = self.online.head.loss(pick(outputs(), batch.actions), backup, noise)
        if self._penalty:
            losses = losses + self._penalty(batch, outputs())
        loss = losses.dot(batch.weights) / batch_size
        gradients = self._side_gradients.differentiate(loss, self.optimizer.parameters)
        return loss.detach(), errors, gradients

    def _label(self, batch: Batch, noise: Tensor, outputs: Callable[[], Tensor]) -> Backup:
        def online(observations: Tensor) -> Prediction:
            if observations is batch.observations:  # that pass is being made anyway
                return self.online.interpret(outputs().detach(), observations)
            return self.online.predict(observations, noise)

        return self.target(batch, online, partial(self.frozen.predict, noise=noise))

    def draw_noise(self, rng: np.random.Generator | None) -> None:
        self.online.draw_noise(rng)
        self.frozen.draw_noise(rng)

    def refresh_frozen(self) -> None:
        self.frozen.copy_from(self.online)

    def change_unit(self, unit: float, keep_values: bool) -> None:
        for network in {self.online, self.frozen}:
            network.change_unit(unit, keep_values)

    def reset(self, fresh: QNetwork, keep_torso: float) -> None:
        """Start again from `fresh` with a new optimizer, keeping a share of the torso's weights."""
        for name, parameter in self.online.named_parameters():
            keep = keep_torso if name.startswith("torso.") else 0.0
            parameter.detach().lerp_(fresh.get_parameter(name).detach().to(parameter), 1 - keep)
        self.online.track_norms()
        torch._foreach_zero_(self.optimizer.state)

    def tensors(self) -> dict[str, Tensor]:
        """Everything that learning changes, by name."""
        named = self.online.state_dict(prefix="online.") | self.frozen.state_dict(prefix="frozen.")
        named |= {f"optimizer.{i}": tensor for i, tensor in enumerate(self.optimizer.state)}
        return {name.replace(".", "/"): t for name, t in named.items()} | {"loss": self.loss_sum}
