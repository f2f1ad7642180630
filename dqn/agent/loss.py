"""The loss of every recipe: the TD error, and any further terms.

    L = sum over the batch of  w * ( loss(Q(s, a), y) + terms )

The TD target y comes from a rule, such as r + gamma max Q_target(s', .), and passes no gradient.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor

from dqn.agent.targets import TargetRule, pick
from dqn.networks.q_network import Prediction, QNetwork
from dqn.replay.batches import Batch


class Forward(NamedTuple):
    """The online network's pass over a batch's observations, as a loss term sees it."""

    features: Tensor
    """From the torso, [B, features]."""
    outputs: Tensor
    """[B, actions, atoms]. With a scalar head there is one atom, which is Q."""
    online: QNetwork
    target: QNetwork


Term = Callable[[Batch, Forward], Tensor]
"""What is added to each example's loss: [B], or one number for all."""


@dataclass
class TDLoss:
    online: QNetwork
    target: QNetwork
    """With no target network, this is `online` itself."""
    rule: TargetRule
    terms: Sequence[Term] = ()

    def __call__(
        self, batch: Batch, online: QNetwork, target: Callable[..., Prediction]
    ) -> tuple[Tensor, Tensor]:
        """L, and the size of each TD error. The executor says how to run the two networks."""
        noise, target_noise = batch.noise.tensor_split(2, dim=1)  # for implicit quantiles
        features = online.encode(batch.observations)  # [B, features]
        outputs = online.after_torso(features, noise)  # [B, actions, atoms]

        def online_again(observations: Tensor) -> Prediction:
            if observations is batch.observations:
                return online.interpret(outputs.detach(), observations)
            return online.predict(observations, target_noise)

        with torch.no_grad():
            td_target = self.rule(batch, online_again, partial(target, noise=target_noise))
        losses, errors = online.head.loss(pick(outputs, batch.actions), td_target, noise)  # [B]
        for term in self.terms:
            losses = losses + term(batch, Forward(features, outputs, self.online, self.target))
        return losses.dot(batch.weights), errors
