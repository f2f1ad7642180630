"""What planning returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from dqn.mdp.bellman import rounding_of
from dqn.mdp.model import MDP, Floats, Mask, named_q


@dataclass(frozen=True, eq=False)
class Solution:
    mdp: MDP
    v: Floats
    """[S]"""
    q: Floats
    """[S, A], and -inf where an action is not allowed."""
    converged: bool
    """Whether `error_bound` is within the tolerance."""
    error_bound: float
    """On the distance of every entry of `v` and `q` from the truth."""
    iterations: int

    @property
    def start_value(self) -> float:
        return float(self.mdp.start @ self.v)

    @property
    def best_actions(self) -> Mask:
        """[S, A]: the actions of highest Q, with all that are too close to tell apart from them."""
        slack = 64 * rounding_of(self.v) + (2 * self.error_bound if self.converged else 0)
        best: Mask = self.mdp.allowed & (self.q >= self.q.max(axis=1, keepdims=True) - slack)
        return best

    def named_policy(self) -> dict[str, list[str]]:
        """State name to the names of all its best actions."""
        policy: dict[str, list[str]] = {state: [] for state in self.mdp.states}
        for state, action in np.argwhere(self.best_actions).tolist():
            policy[self.mdp.states[state]].append(self.mdp.actions[action])
        return policy

    def to_dict(self) -> dict[str, Any]:
        """What `format=json` prints."""
        return {
            "V": dict(zip(self.mdp.states, self.v.tolist(), strict=True)),
            "Q": named_q(self.mdp, self.q),
            "policy": self.named_policy(),
            "start_value": self.start_value,
            "converged": self.converged,
            "error_bound": self.error_bound if np.isfinite(self.error_bound) else None,
            "iterations": self.iterations,
        }
