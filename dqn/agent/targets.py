"""Rules for the TD target. Each is a pure function of a batch and the two networks."""

from collections.abc import Callable

import torch
from torch import Tensor

from dqn.networks.gaps import Widening
from dqn.networks.heads import Backup
from dqn.networks.q_network import Prediction
from dqn.replay.batches import Batch

Predict = Callable[[Tensor], Prediction]
TargetRule = Callable[[Batch, Predict, Predict], Backup]


def greedy(batch: Batch, online: Predict, target: Predict, *, double: bool = False) -> Backup:
    """r + gamma max Q(s', .), from the target network.

    With `double`, the online network chooses the action that it values (van Hasselt, 2016).
    """
    after = target(batch.next_observations)
    chooser = online(batch.next_observations) if double else after
    return Backup(batch.rewards, batch.discounts, pick(after.atoms, chooser.values.argmax(1)))


def soft(
    batch: Batch, online: Predict, target: Predict, *, temperature: float, double: bool = False
) -> Backup:
    """r + gamma (E Q(s', a') + temperature * entropy), with a' from the softmax of Q(s', .)."""
    after = target(batch.next_observations)
    chooser = online(batch.next_observations) if double else after
    policy = (chooser.values / temperature).softmax(1)
    entropy = temperature * torch.special.entr(policy).sum(1)
    next_atoms = (policy[..., None] * after.atoms).sum(1)
    return Backup(batch.rewards + batch.discounts * entropy, batch.discounts, next_atoms)


def widened(
    batch: Batch,
    online: Predict,
    target: Predict,
    *,
    plain: TargetRule,
    widening: Widening,
    online_gaps: bool,
) -> Backup:
    """The `plain` TD target, less a share of what the action gave up.

    On `greedy` this is advantage learning, and on `soft` it is Munchausen DQN.
    The online network's gaps cost no further pass.
    """
    backup = plain(batch, online, target)
    now = (online if online_gaps else target)(batch.observations).values
    return backup._replace(rewards=backup.rewards + pick(widening.bonus(now), batch.actions))


def pick(per_action: Tensor, actions: Tensor) -> Tensor:
    """Each example's entry for its own action: [B, actions, ...] to [B, ...]."""
    index = actions.view(-1, *[1] * (per_action.ndim - 1)).expand_as(per_action[:, :1])
    return torch.gather(per_action, 1, index).squeeze(1)
