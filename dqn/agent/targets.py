"""Labels for a batch. Each target is a pure function of the batch and the two networks."""

from collections.abc import Callable

import torch
from torch import Tensor

from dqn.agent.heads import Backup
from dqn.agent.network import Prediction
from dqn.replay.batches import Batch

Predict = Callable[[Tensor], Prediction]
Target = Callable[[Batch, Predict, Predict], Backup]


def greedy(batch: Batch, online: Predict, frozen: Predict) -> Backup:
    """r + gamma max Q(s', .), from the frozen network."""
    after = frozen(batch.next_observations)
    return Backup(batch.rewards, batch.discounts, pick(after.atoms, after.values.argmax(1)))


def double(batch: Batch, online: Predict, frozen: Predict) -> Backup:
    """The online network chooses the action and the frozen one values it (van Hasselt, 2016)."""
    best = online(batch.next_observations).values.argmax(1)
    return Backup(batch.rewards, batch.discounts, pick(frozen(batch.next_observations).atoms, best))


def advantage(
    batch: Batch, online: Predict, frozen: Predict, *, scale: float, floor: float
) -> Backup:
    """The greedy label less `scale` times what the action gave up (Bellemare et al., 2016).

    The best actions keep their values, and the gaps to the others widen by 1 / (1 - scale).
    The gaps are the online network's, which costs no further pass.
    """
    backup = greedy(batch, online, frozen)
    now = online(batch.observations).values
    gap = pick(now, batch.actions) - now.amax(1)
    return backup._replace(rewards=batch.rewards + scale * gap.clamp(min=floor))


def munchausen(
    batch: Batch,
    online: Predict,
    frozen: Predict,
    *,
    temperature: float,
    scale: float,
    floor: float,
) -> Backup:
    """A soft backup, plus `scale` times the action's log-probability (Vieillard et al., 2020)."""
    log_policy = (frozen(batch.observations).values / temperature).log_softmax(1)
    bonus = scale * (temperature * pick(log_policy, batch.actions)).clamp(min=floor)
    after = frozen(batch.next_observations)
    policy = (after.values / temperature).softmax(1)
    entropy = temperature * torch.special.entr(policy).sum(1)
    next_atoms = (policy[..., None] * after.atoms).sum(1)
    return Backup(batch.rewards + bonus + batch.discounts * entropy, batch.discounts, next_atoms)


def pick(per_action: Tensor, actions: Tensor) -> Tensor:
    """Each example's entry for its own action: [B, actions, ...] to [B, ...]."""
    index = actions.view(-1, *[1] * (per_action.ndim - 1)).expand_as(per_action[:, :1])
    return torch.gather(per_action, 1, index).squeeze(1)
