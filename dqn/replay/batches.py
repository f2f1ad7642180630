"""Batches of transitions, from which episodes, n-step sums and priorities have been worked out."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from dqn.basics import Array
from dqn.replay.ring import MayJoin, Ring
from dqn.replay.shifts import shift_randomly
from dqn.runtime.device import send
from dqn.runtime.seeds import stream


class Batch(NamedTuple):
    observations: Tensor
    actions: Tensor
    rewards: Tensor
    """The discounted sum over up to n steps."""
    discounts: Tensor
    """What the value of `next_observations` counts for: zero after a game's end."""
    next_observations: Tensor
    weights: Tensor
    slots: Tensor
    """Where each step lies in the ring."""
    noise: Tensor
    """Uniform numbers, [B, width], for a head that needs chance: an update has no generator."""
    following_observations: Tensor = torch.empty(0)
    """[B, k, stack, *frame], after 1 to k steps. Empty unless a term has a `lookahead` of k."""
    following_actions: Tensor = torch.empty(0)
    """[B, k]: the action that led to each of those."""
    following_valid: Tensor = torch.empty(0)
    """[B, k]: false from a game's end, a lost life or the newest step on."""

    def split(self, parts: int) -> list["Batch"]:
        if parts == 1:
            return [self]
        pieces = (t.tensor_split(parts) if len(t) else [t] * parts for t in self)
        return [Batch(*part) for part in zip(*pieces, strict=True)]


class BatchReader(NamedTuple):
    ring: Ring
    n_steps: int
    gamma: float
    device: torch.device
    seed: int = 0
    noise_width: int = 0
    shift_pixels: int = 0
    needs_next: bool = True
    """Stored labels have no use for next observations, which are half of a batch's bytes."""
    lookahead: int = 0
    picture: tuple[int, ...] = ()

    def read(
        self, steps: Array, weights: Array, drawn_before: int = 0, may_join: MayJoin | None = None
    ) -> Batch:
        ring, count = self.ring, len(steps)
        rng = stream(self.seed, "batch", drawn_before)
        rewards, discounts, last_steps = ring.returns(steps, self.n_steps, self.gamma, may_join)
        fields: tuple[Array | Tensor, ...] = (
            ring.observations(steps),
            ring.actions(steps),
            rewards,
            discounts,
            ring.next_observations(last_steps) if self.needs_next else torch.empty(count, 0),
            weights,
            steps % ring.slots,
            rng.random((count, self.noise_width), np.float32),
            *(ring.following(steps, self.lookahead) if self.lookahead else ()),
        )
        batch = Batch(*(send(field, self.device) for field in fields))
        return self._shifted(batch, rng) if self.shift_pixels else batch

    def _shifted(self, batch: Batch, rng: np.random.Generator) -> Batch:
        names = ["observations", "next_observations"] if self.needs_next else ["observations"]
        moved = {
            n: shift_randomly(getattr(batch, n), self.shift_pixels, rng, self.picture)
            for n in names
        }
        if self.lookahead:
            stacks = batch.following_observations
            shifted = shift_randomly(stacks.flatten(0, 1), self.shift_pixels, rng, self.picture)
            moved["following_observations"] = shifted.view(stacks.shape)
        return batch._replace(**moved)
