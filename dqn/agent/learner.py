"""One gradient update, written once for every recipe and every device.

`update` has fixed shapes, reads nothing back to the host, draws no random numbers and moves no
tensor's address. That is what lets CUDA record it as a graph.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dqn.agent.network import QNetwork
from dqn.agent.optimizers import Optimizer, Rule
from dqn.agent.targets import Target, pick
from dqn.replay.batches import Batch
from dqn.runtime.lanes import Lanes


class Learner:
    def __init__(
        self,
        online: QNetwork,
        frozen: QNetwork,
        target: Target,
        rule: Rule,
        max_gradient_norm: float | None = None,
        target_rate: float | None = None,
        lanes: Lanes = Lanes(),  # noqa: B008
        shards: int = 1,
    ) -> None:
        """`frozen` gives the labels; with no target network it is `online` itself."""
        self.online, self.frozen, self.target = online, frozen, target
        self._target_rate, self._lanes, self._shards = target_rate, lanes, shards
        self._parameters = [p for p in online.parameters() if p.requires_grad]
        self.optimizer = Optimizer(self._parameters, rule, max_gradient_norm, lanes, shards)
        self.loss_sum = self._parameters[0].new_zeros(())

    def update(self, rate: Tensor, *fields: Tensor) -> Tensor:
        """Learn from the batch made of `fields`. Returns the size of each example's error."""
        batch = Batch(*fields)
        differentiate = partial(self._differentiate, batch_size=len(batch.actions))
        shards = self._lanes.map(differentiate, batch.split(self._shards))
        losses, errors, gradients = zip(*shards, strict=True)
        self.optimizer.step(gradients, rate)
        self.online.track_norms()
        if self._target_rate is not None:
            self.frozen.move_towards(self.online, self._target_rate)
        self.loss_sum += sum(losses)
        return torch.cat(errors)

    def _differentiate(
        self, batch: Batch, batch_size: int
    ) -> tuple[Tensor, Tensor, Sequence[Tensor]]:
        own_noise, label_noise = batch.noise.tensor_split(2, dim=1)
        backup = self.target(
            batch,
            partial(self.online.predict, noise=label_noise),
            partial(self.frozen.predict, noise=label_noise),
        )
        outputs = pick(self.online(batch.observations, own_noise), batch.actions)
        losses, errors = self.online.head.loss(outputs, backup, own_noise)
        loss = losses.dot(batch.weights) / batch_size
        gradients = torch.autograd.grad(loss, self._parameters, materialize_grads=True)
        return loss.detach(), errors, gradients

    def draw_noise(self, rng: np.random.Generator | None) -> None:
        self.online.draw_noise(rng)
        self.frozen.draw_noise(rng)

    def refresh_frozen(self) -> None:
        self.frozen.copy_from(self.online)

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
