"""A loss term of your own: self-predictive representations (Schwarzer et al., 2021).

From the torso's features and the next few actions, a small model predicts the features that the
target network finds in the next few observations. Its error trains the torso too. Unlike the
paper's, this model works on flat features, so that it suits any torso.

python -m dqn.train env=Pong agent=examples/spr.yaml
"""

import torch
import torch.nn.functional as F  # noqa: N812
from torch import Tensor, nn

from dqn.api import Batch, Forward, Setup


class SPR(nn.Module):
    def __init__(self, weight: float = 0.1, lookahead: int = 3, units: int = 128) -> None:
        super().__init__()
        self.weight, self.units = weight, units
        self.lookahead = lookahead  # asks for this many following observations and actions

    def setup(self, setup: Setup) -> None:
        self.encode = nn.Linear(setup.features, self.units)
        self.action = nn.Embedding(setup.actions, self.units)
        self.decode = nn.Linear(self.units, setup.features)

    def step(self, features: Tensor, actions: Tensor) -> Tensor:
        """The features that these actions should lead to, [B, features]."""
        return features + self.decode.forward(F.relu(self.encode(features) + self.action(actions)))

    def loss(self, batch: Batch, forward: Forward) -> Tensor:
        """The cosine distance from prediction to truth, summed over the steps ahead, [B]."""
        with torch.no_grad():
            stacks = batch.following_observations  # [B, k, stack, *frame]
            truth = forward.target.torso(stacks.flatten(0, 1)).unflatten(0, stacks.shape[:2])
        features, predictions = forward.features, []
        for actions in batch.following_actions.unbind(1):
            features = self.step(features, actions)
            predictions.append(features)
        distances = 1 - F.cosine_similarity(torch.stack(predictions, 1), truth, dim=2)
        return self.weight * (distances * batch.following_valid).sum(1)
