"""Parts as a researcher would write them, with state of many kinds and no code to save it."""

import random
from collections import Counter, deque

import numpy as np
import torch
from torch import nn

from dqn.api import Backup


class Running:
    mean = 0.0

    def add(self, value):
        self.mean += (value - self.mean) / 10


class Counts:
    """A bonus for rare observations."""

    def __init__(self, scale=1.0):
        self.scale, self.seen, self.running = scale, Counter(), Running()

    def bonus(self, batch):
        keys = [tuple(row) for row in batch.next_observations.flatten(1).mul(5).round().tolist()]
        self.seen.update(keys)
        self.running.add(len(self.seen))
        return [self.scale * (self.seen[key] ** -0.5 + 1 / self.running.mean) for key in keys]


def seven(batch):
    return torch.full_like(batch.rewards, 7)


class Repeats:
    """Explores in runs of one action."""

    def __init__(self):
        self.last, self.chance = None, random.Random(0)

    def choose(self, q, moment):
        if self.last is None or self.chance.random() < 0.3:
            self.last = moment.rng.integers(q.shape[1], size=len(q))
        return self.last


def always(q, moment, action=1):
    return np.full(len(q), action)


class Decoder(nn.Module):
    """A term with weights, a buffer and random draws."""

    def setup(self, setup):
        self.layer = nn.Linear(setup.features, 1)
        self.calls = nn.Buffer(torch.zeros(()))

    def loss(self, batch, forward):
        self.calls += 1
        guess = self.layer(forward.features).squeeze(1)
        return (guess - torch.rand_like(guess) / self.calls).square()


class Optimist(nn.Module):
    def __init__(self):
        super().__init__()
        self.extra = nn.Buffer(torch.ones(()))

    def td_target(self, batch, online, target):
        self.extra *= 0.9
        best = target(batch.next_observations).values.amax(1)
        return Backup(batch.rewards, batch.discounts, best + self.extra)


class StopAfter:
    def __init__(self, games=10**9):
        self.games, self.count, self.recent = games, 0, deque(maxlen=3)

    def on_round(self, report):
        self.count += len(report.episodes)
        self.recent += report.episodes
        report.log("games", self.count)
        report.log("recent", sum(episode.score for episode in self.recent))
        if self.count >= self.games:
            report.stop()


def bare_tensor(batch, online, target):
    return batch.rewards


def column(batch, *rest):
    return batch.rewards[:, None]
