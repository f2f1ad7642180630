"""Incremental fitted Q with a target network: DQN (Mnih et al., 2015).

For each batch of transitions (s, a, r, s') from the replay:

    y = r + gamma max Q_target(s', .)              the TD target, [B]         targets.py
    L = mean of (Q(s, a) - y)^2                    one number                 loss.py
    theta <- theta - learning rate * grad L        or Adam's step             learner.py

The target network is a copy of Q that is refreshed now and then, or that follows it as a moving
average. Between refreshes this is plain regression.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dqn.agent.cuts import were_greedy
from dqn.agent.learner import Learner
from dqn.agent.schedules import Period
from dqn.basics import MayStop
from dqn.networks.q_network import QNetwork


@dataclass
class TargetNetwork:
    learner: Learner
    refreshes: Period
    resets: Period
    reinitialize: Callable[[int], None]
    cut_after_updates: float
    play_target: bool

    def learn(self, at_most: int, may_stop: MayStop) -> int:
        """Do some updates, and say how many."""
        learner, now = self.learner, self.learner.updates
        if self.refreshes.begins(now):
            learner.target.copy_from(learner.online)
        if self.resets.begins(now):
            self.reinitialize(self.resets.number)

        may_join = None  # n-step returns are whole, until they are cut where not greedy
        if now >= self.cut_after_updates:
            target = learner.executor.runner(learner.target)
            may_join = partial(were_greedy, target, learner.reader.ring)
        count = min(at_most, self.refreshes.left(now), self.resets.left(now))
        return learner.descend(count, may_join)

    @property
    def periods(self) -> tuple[Period, Period]:
        return self.refreshes, self.resets

    @property
    def playing_network(self) -> QNetwork:
        return self.learner.target if self.play_target else self.learner.online
