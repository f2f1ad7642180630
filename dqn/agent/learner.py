"""Gradient descent on the TD loss, from the replay. Both methods learn through this.

`update` has fixed shapes, reads nothing back to the host and moves no tensor. That is what lets
an executor record it as a CUDA graph.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor, nn

from dqn.agent.executor import Executor
from dqn.agent.loss import TDLoss
from dqn.agent.optimizers import Optimizer
from dqn.basics import State
from dqn.errors import UserError
from dqn.networks.q_network import QNetwork
from dqn.replay.batches import Batch, BatchReader
from dqn.replay.ring import MayJoin
from dqn.replay.samplers import Sampler
from dqn.runtime.device import send
from dqn.runtime.seeds import stream

DRAWN_AT_ONCE = 1024
"""Batches are drawn and sent to the device up to this many examples at a time."""


@dataclass
class Learner:
    loss: TDLoss
    optimizer: Optimizer
    executor: Executor
    sampler: Sampler
    reader: BatchReader
    batch_size: int
    learning_rate_at: Callable[[int], float]
    """By update."""
    averaging: float | None = None
    """The share of the way by which the target network follows the online one at each update."""
    parts: nn.ModuleList = field(default_factory=nn.ModuleList)
    """The user's target rule and terms, where they have tensors of their own."""
    updates: int = 0

    def __post_init__(self) -> None:
        self.online, self.target = self.loss.online, self.loss.target
        self.run_update: Callable[..., Tensor] = self.update
        """Or a recording of it."""
        self._gradients: Sequence[Tensor] = []
        self._restored = 0, 0.0
        """The count of updates, and the last one's gradient norm, when the run was last saved."""
        self.loss_sum = self.optimizer.parameters[0].new_zeros(())

    def update(self, learning_rate: Tensor, *fields: Tensor) -> Tensor:
        """One step on the batch made of `fields`. Returns the size of each TD error, [B]."""
        batch, parameters = Batch(*fields), self.optimizer.parameters
        loss, errors, self._gradients = self.executor.differentiate(self.loss, batch, parameters)
        self.executor.step(self.optimizer, self._gradients, learning_rate)
        self.online.track_norms()
        if self.averaging is not None:
            self.target.move_towards(self.online, self.averaging)
        self.loss_sum += loss
        return errors

    def descend(self, at_most: int, may_join: MayJoin | None = None) -> int:
        """Draw some batches, update on each, and say how many that was."""
        count = min(at_most, max(1, DRAWN_AT_ONCE // self.batch_size))
        drawn_before = self.updates * self.batch_size
        steps, weights = self.sampler.draw(drawn_before, count * self.batch_size)
        batches = self.reader.read(steps, weights, drawn_before, may_join).split(count)
        rates = np.array([self.learning_rate_at(self.updates + i) for i in range(count)], "f4")
        rng, errors = stream(self.reader.seed, "layers", self.updates), []
        for learning_rate, batch in zip(send(rates, self.reader.device), batches, strict=True):
            self._draw_noise(rng)
            errors.append(self.run_update(learning_rate, *batch).clone())
        self._draw_noise(None)  # evaluation and stored labels use the mean network
        self.sampler.feedback(steps, lambda: torch.cat(errors).cpu().numpy())
        self.updates += count
        return count

    @property
    def gradient_norm(self) -> float:
        """Of the last update, before any clipping."""
        if self.updates == self._restored[0]:
            return self._restored[1]
        return torch.nn.utils.get_total_norm(self._gradients).item()

    def reinitialize(self, fresh: QNetwork, fresh_parts: nn.Module, keep_torso: float) -> None:
        """Take fresh weights, but for a share of the torso's, and clear the optimizer."""
        for own, new in ((self.online, fresh), (self.parts, fresh_parts)):
            for name, parameter in own.named_parameters():
                if own is self.online or parameter.requires_grad:
                    keep = keep_torso if name.startswith("torso.") else 0.0
                    parameter.detach().lerp_(
                        new.get_parameter(name).detach().to(parameter), 1 - keep
                    )
        self.online.track_norms()
        torch._foreach_zero_(self.optimizer.state)

    def change_unit(self, unit: float, keep_values: bool) -> None:
        for network in {self.online, self.target}:
            network.change_unit(unit, keep_values)

    def _draw_noise(self, rng: np.random.Generator | None) -> None:
        self.online.draw_noise(rng)
        self.target.draw_noise(rng)

    def tensors(self) -> dict[str, Tensor]:
        """What an update changes beside `parts`, by its name in a checkpoint."""
        named = self.online.state_dict(prefix="online.") | self.target.state_dict(prefix="frozen.")
        named |= {f"optimizer.{i}": tensor for i, tensor in enumerate(self.optimizer.state)}
        return {name.replace(".", "/"): t for name, t in named.items()} | {"loss": self.loss_sum}

    def state(self) -> State:
        return {
            "updates": self.updates,
            "learner": {name: t.cpu().numpy() for name, t in self.tensors().items()},
            "sampler": self.sampler.state(),
            "gradient_norm": self.gradient_norm,
        }

    def restore(self, state: State) -> None:
        tensors, saved = self.tensors(), state["learner"]
        if {k: t.shape for k, t in tensors.items()} != {k: a.shape for k, a in saved.items()}:
            raise UserError("The network's code no longer fits the weights that this run saved.")
        for name, tensor in tensors.items():
            tensor.copy_(torch.as_tensor(saved[name]))
        self.updates = int(state["updates"])
        self.sampler.restore(state.get("sampler", {}))
        self._restored = self.updates, float(state.get("gradient_norm", 0))
