"""Batch fitted Q: label all the data, re-initialize, regress. Each fit is one Bellman backup.

    y = r + gamma max Q_k(s', .)                   for all N stored steps, [N]     labels.py
    theta <- fresh random weights
    Q_k+1 = argmin of mean (Q(s, a) - y)^2         by batches of B                 learner.py

Without the re-initializing, and with only the last round as data, this is PQN.
"""

from collections.abc import Callable
from dataclasses import dataclass

from dqn.agent.labels import StoredLabels
from dqn.agent.learner import Learner
from dqn.agent.schedules import Period
from dqn.basics import MayStop
from dqn.networks.q_network import QNetwork


@dataclass
class Refit:
    learner: Learner
    fits: Period
    resets: Period
    reinitialize: Callable[[int], None]
    cut_after_updates: float
    labels: StoredLabels
    _labelled_fit: int | None = None
    """Labels are not saved: a resumed run works them out again."""

    def learn(self, at_most: int, may_stop: MayStop) -> int:
        """Go on with the fit, or begin the next, and say how many updates that took."""
        learner, now = self.learner, self.learner.updates
        network, last_fit = learner.online, learner.target
        if self.fits.begins(now):
            last_fit.copy_from(network)

        # Label.
        if self._labelled_fit != self.fits.number:
            cut = self.fits.around(now).start >= self.cut_after_updates
            self.labels.relabel(learner.executor.runner(last_fit).values, may_stop, cut)
            self._labelled_fit = self.fits.number

        # Re-initialize.
        if self.resets.begins(now):
            self.reinitialize(self.resets.number)

        # Regress.
        return learner.descend(min(at_most, self.fits.left(now), self.resets.left(now)))

    @property
    def periods(self) -> tuple[Period, Period]:
        return self.fits, self.resets

    @property
    def playing_network(self) -> QNetwork:
        """The last finished fit, never one that is half way through its regression."""
        under_way = self.fits.number == self.fits.number_at(self.learner.updates)
        return self.learner.target if under_way else self.learner.online
