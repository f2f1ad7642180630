"""Labels computed once for all the data, and stored: batch fitted Q, and lambda-returns."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from dqn.agent.anchor import Anchor
from dqn.agent.cuts import are_greedy
from dqn.agent.executor import Executor
from dqn.agent.targets import Predict, TargetRule
from dqn.basics import Array, MayStop
from dqn.networks.gaps import Widening
from dqn.networks.heads import Backup
from dqn.networks.q_network import Prediction
from dqn.replay.batches import Batch, BatchReader
from dqn.runtime.device import send


class StoredLabels:
    """A target rule that looks labels up. `relabel` fills the store by another rule."""

    def __init__(
        self,
        rule: TargetRule,
        trace: float,
        reader: BatchReader,
        executor: Executor,
        anchor: Anchor | None,
        widening: Widening,
    ) -> None:
        self._rule, self._trace, self._reader = rule, trace, reader
        self._executor, self._anchor, self._widening = executor, anchor, widening
        self.labels = torch.zeros(reader.ring.slots, device=reader.device)

    def __call__(self, batch: Batch, online: Predict, target: Predict) -> Backup:
        nothing = torch.zeros_like(batch.discounts)
        return Backup(self.labels[batch.slots], nothing, nothing[:, None])

    def relabel(self, values: Callable[[Tensor], Tensor], may_stop: MayStop, cut: bool) -> None:
        """Label every stored step from a network's `values`, at one forward pass a step."""
        ring, n_steps, gamma, device, *_ = self._reader
        steps = np.arange(ring.stored.start, ring.stored.stop)
        size = ring.steps_per_pass

        def evaluate(read: Callable[[Array], Tensor], some: Array) -> Tensor:
            def block_values(block: Array) -> Tensor:
                may_stop()
                return values(send(read(block), device))

            def part_values(part: Array) -> list[Tensor]:
                return [block_values(part[i : i + size]) for i in range(0, len(part), size)]

            parts = self._executor.in_parts(part_values, some)
            return torch.cat([block for part in parts for block in part]).cpu()

        q, may_join = evaluate(ring.observations, steps), np.ones(len(steps), bool)
        if cut:
            may_join = are_greedy(self._widening.undo(q).numpy(), ring.actions(steps))
        rewards, discounts, last_steps = ring.returns(
            steps, n_steps, gamma, lambda later: may_join[later - steps[0]]
        )

        # Most next states are stored steps too. The rest follow a time limit or the newest row.
        leads_on = ring.leads_on(last_steps)
        successors = np.where(leads_on, last_steps + ring.envs - steps[0], 0)
        next_q = q[successors]
        if (loose := ~leads_on & (discounts > 0)).any():
            next_q[torch.as_tensor(loose)] = evaluate(ring.next_observations, last_steps[loose])

        # The rule sees Q-values in place of observations, and networks that pass them through.
        tensors = map(torch.as_tensor, (q, ring.actions(steps), rewards, discounts, next_q))
        batch = Batch(*tensors, *[torch.empty(0)] * 3)
        backup = self._rule(batch, _as_prediction, _as_prediction)
        next_values = backup.next_atoms.reshape(-1).numpy()
        carry = self._trace * discounts * (leads_on & may_join[successors])
        returns = lambda_returns(
            rewards + (discounts - carry) * next_values, carry, successors, ring.envs
        )
        labels = returns + (backup.rewards.numpy() - rewards)  # a rule's bonus is not passed back
        slots = send(steps % ring.slots, device)
        self.labels[slots] = send(labels.astype(np.float32), device)
        if self._anchor:
            self._anchor.remember(slots, send(q, device))


def lambda_returns(own: Array, carry: Array, successors: Array, envs: int) -> Array:
    """Solve G = own + carry * G[successors], where every successor lies in a later row."""
    returns = own.astype(np.float64)
    if carry.any():
        for first in reversed(range(0, len(own), envs)):
            row = slice(first, first + envs)
            returns[row] += carry[row] * returns[successors[row]]
    return returns


def _as_prediction(q: Tensor) -> Prediction:
    return Prediction(q, q.nan_to_num(nan=torch.nan, neginf=0)[..., None])
