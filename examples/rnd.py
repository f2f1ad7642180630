"""A reward bonus of your own: random network distillation (Burda et al., 2019).

One network learns to imitate another, whose weights are random and fixed. It errs most on what it
has seldom seen, and that error is the bonus. One object is both the loss term and the bonus.

python -m dqn.train env=MontezumaRevenge agent=examples/rnd.yaml
"""

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from dqn.api import Batch, Forward, Setup


class RND(nn.Module):
    def __init__(self, scale: float = 0.05, units: int = 128) -> None:
        """`scale` is the bonus of a step whose error is the mean of all so far."""
        super().__init__()
        self.scale, self.units = scale, units
        self.error_sum, self.steps = 0.0, 0

    def setup(self, setup: Setup) -> None:
        typical = newest_frame(setup.observations)
        self.mean = nn.Buffer(typical.mean(0))
        self.spread = nn.Buffer(typical.std(0).mean().clamp(min=1e-6))
        self.fixed = self.network(typical.shape[1]).requires_grad_(False)
        self.imitator = self.network(typical.shape[1])

    def network(self, inputs: int) -> nn.Module:
        return nn.Sequential(nn.Linear(inputs, self.units), nn.ReLU(), nn.Linear(self.units, 32))

    def errors(self, observations: Tensor) -> Tensor:
        inputs = ((newest_frame(observations) - self.mean) / self.spread).clamp(-5, 5)
        return F.mse_loss(self.imitator(inputs), self.fixed(inputs), reduction="none").mean(1)

    def loss(self, batch: Batch, forward: Forward) -> Tensor:
        return self.errors(batch.observations)

    @torch.no_grad()
    def bonus(self, batch: Batch) -> Tensor:
        errors = self.errors(batch.next_observations) * (batch.discounts > 0)  # none for an end
        self.error_sum += errors.sum().item()
        self.steps += len(errors)
        return self.scale * errors * self.steps / max(self.error_sum, 1e-12)


def newest_frame(stacks: Tensor) -> Tensor:
    """[B, stack, *frame] to [B, inputs]. A picture is shrunk to a quarter of its side."""
    frames = stacks[:, -1:].float()
    return (F.avg_pool2d(frames.flatten(1, -3), 4) if frames.ndim > 3 else frames).flatten(1)
