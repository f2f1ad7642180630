"""The aggregates of Agarwal et al. (2021), with stratified bootstrap intervals.

A statistic takes one array of seeds' scores for each game. Leading axes are resamples.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from dqn.basics import Array

RESAMPLES = 2000

Statistic = Callable[[Sequence[Array]], Array]


class Estimate(NamedTuple):
    value: float
    low: float | None = None
    high: float | None = None


def iqm(games: Sequence[Array]) -> Array:
    """The mean of the middle half of all runs. Games weigh the same, however many seeds each has.

    With equal numbers of seeds this is `scipy.stats.trim_mean(runs, 0.25)`.
    """
    runs = np.concatenate(games, axis=-1)
    seeds = np.array([game.shape[-1] for game in games])
    order = runs.argsort(axis=-1)
    weight_so_far = np.repeat(1 / seeds / len(games), seeds)[order].cumsum(axis=-1)
    cut = seeds.sum() // 4 / seeds.sum()
    kept = np.diff(weight_so_far.clip(cut, 1 - cut), prepend=cut)
    return np.asarray(np.average(np.take_along_axis(runs, order, -1), axis=-1, weights=kept))


def median(games: Sequence[Array]) -> Array:
    return np.asarray(np.median([game.mean(axis=-1) for game in games], axis=0))


def mean(games: Sequence[Array]) -> Array:
    return np.asarray(np.mean([game.mean(axis=-1) for game in games], axis=0))


def improvement(games: Sequence[Array]) -> Array:
    """The chance that a run beats a rival's on a random game, with a tie as half a win.

    `games` alternates: the first game's own scores, the rival's, the second game's own, and so on.
    """
    margins = [
        np.sign(own[..., :, None] - rival[..., None, :]).mean(axis=(-2, -1))
        for own, rival in zip(games[::2], games[1::2], strict=True)
    ]
    return np.asarray((1 + np.mean(margins, axis=0)) / 2)


def estimate(statistic: Statistic, games: Sequence[Array]) -> Estimate:
    """With a 95% percentile interval, unless some game has one seed, whose spread is unknown."""
    value = float(statistic(games))
    if min(map(len, games)) < 2:
        return Estimate(value)
    rng = np.random.default_rng(0)
    resampled = statistic([rng.choice(game, (RESAMPLES, len(game))) for game in games])
    return Estimate(value, *np.percentile(resampled, [2.5, 97.5]).tolist())
