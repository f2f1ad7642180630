"""Runs updates, and between them whatever is periodic: a new target, a reset, new labels."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import torch
from torch import Tensor

from dqn.agent.cadence import Period
from dqn.agent.cuts import were_greedy
from dqn.agent.labels import StoredLabels
from dqn.agent.learner import Learner
from dqn.agent.network import QNetwork
from dqn.basics import MayStop, State
from dqn.errors import UserError
from dqn.replay.batches import BatchReader
from dqn.replay.samplers import Sampler
from dqn.runtime.device import send
from dqn.runtime.seeds import stream

BLOCK_EXAMPLES = 1024
"""Batches are drawn and sent to the device this many examples at a time."""


@dataclass
class Renewal:
    """Something done before the first update of each span of a period, except the first span."""

    period: Period
    act: Callable[[int], None]
    span_done: int = 0


@dataclass
class Fitter:
    learner: Learner
    update: Callable[..., Tensor]
    """`learner.update`, or its CUDA graph."""
    sampler: Sampler
    reader: BatchReader
    batch_size: int
    rate_at: Callable[[int], float]
    renewals: list[Renewal]
    """In order. The first one refreshes the frozen network, if there is one."""
    labels: StoredLabels | None = None
    play_frozen: bool = False
    cut_after_updates: float = math.inf
    updates: int = 0
    _labelled_span: int | None = field(default=None, init=False)

    def fit(self, at_most: int, may_stop: MayStop) -> int:
        """Do one block of updates, and say how many that was."""
        self._renew(may_stop)
        count = min(
            at_most,
            max(1, BLOCK_EXAMPLES // self.batch_size),
            *(renewal.period.span(self.updates).stop - self.updates for renewal in self.renewals),
        )
        drawn_before = self.updates * self.batch_size
        steps, weights = self.sampler.draw(drawn_before, count * self.batch_size)
        cut = self.updates >= self.cut_after_updates and not self.labels
        may_join = partial(were_greedy, self.learner.frozen, self.reader.ring) if cut else None
        batches = self.reader.read(steps, weights, drawn_before, may_join).split(count)
        rates = np.array([self.rate_at(self.updates + i) for i in range(count)], np.float32)
        rng, errors = stream(self.reader.seed, "layers", self.updates), []
        for rate, batch in zip(send(rates, self.reader.device), batches, strict=True):
            self.learner.draw_noise(rng)
            errors.append(self.update(rate, *batch).clone())
        self.learner.draw_noise(None)  # evaluation and stored labels use the mean network
        self.sampler.feedback(steps, lambda: torch.cat(errors).cpu().numpy())
        self.updates += count
        return count

    @property
    def finished_network(self) -> QNetwork:
        """The newest network that is fit to play: not one that is half way through a regression."""
        fits = self.renewals[0] if self.labels else None
        mid_fit = fits is not None and fits.span_done == fits.period.index(self.updates)
        return self.learner.frozen if mid_fit or self.play_frozen else self.learner.online

    def _renew(self, may_stop: MayStop) -> None:
        for renewal in self.renewals:
            if (span := renewal.period.index(self.updates)) != renewal.span_done:
                renewal.act(span)
                renewal.span_done = span
        # Labels follow from the frozen network and the ring, so a resumed run computes them again.
        if self.labels and self._labelled_span != self.renewals[0].span_done:
            cut = self.renewals[0].period.span(self.updates).start >= self.cut_after_updates
            self.labels.relabel(self.learner.frozen.values, may_stop, cut)
            self._labelled_span = self.renewals[0].span_done

    def state(self) -> State:
        return {
            "updates": self.updates,
            "spans_done": np.array([renewal.span_done for renewal in self.renewals], np.int64),
            "learner": {name: t.cpu().numpy() for name, t in self.learner.tensors().items()},
            "sampler": self.sampler.state(),
        }

    def restore(self, state: State) -> None:
        self.updates = int(state["updates"])
        for renewal, span in zip(self.renewals, state["spans_done"].tolist(), strict=True):
            renewal.span_done = span
        tensors, saved = self.learner.tensors(), state["learner"]
        if {k: t.shape for k, t in tensors.items()} != {k: a.shape for k, a in saved.items()}:
            raise UserError("The network's code no longer fits the weights that this run saved.")
        for name, tensor in tensors.items():
            tensor.copy_(torch.as_tensor(saved[name]))
        self.sampler.restore(state.get("sampler", {}))
