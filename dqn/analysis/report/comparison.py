"""Which methods are compared with which, and on what games."""

import itertools
from typing import NamedTuple

from dqn.analysis.report.scores import ByEnv
from dqn.analysis.report.statistics import Estimate, estimate, improvement, iqm, mean, median

MOST_METHODS_IN_ALL_PAIRS = 5


class Aggregate(NamedTuple):
    label: str
    games: int
    runs: int
    estimates: dict[str, Estimate]


class Improvement(NamedTuple):
    label: str
    rival: str
    games: int
    chance: Estimate


def shared_games(*scores: ByEnv) -> list[str]:
    return [game for game in scores[0] if all(game in other for other in scores)]


def aggregate(label: str, scores: ByEnv, games: list[str]) -> Aggregate:
    samples = [scores[game] for game in games]
    statistics = {"IQM": iqm, "Median": median, "Mean": mean}
    estimates = {name: estimate(statistic, samples) for name, statistic in statistics.items()}
    return Aggregate(label, len(games), sum(map(len, samples)), estimates)


def improvements(scores: dict[str, ByEnv]) -> list[Improvement]:
    """Each pair on the games that both played, likelier winner first. Of many, just the best's."""
    samples = {
        (label, rival): [scores[side][game] for game in games for side in (label, rival)]
        for label, rival in itertools.permutations(scores, 2)
        if (games := shared_games(scores[label], scores[rival]))
    }
    edge = {pair: float(improvement(games)) - 0.5 for pair, games in samples.items()}
    if len(scores) > MOST_METHODS_IN_ALL_PAIRS:
        best = max(scores, key=lambda label: sum(edge.get((label, other), 0) for other in scores))
        pairs = [pair for pair in samples if pair[0] == best]
    else:
        pairs = [pair for pair in samples if (edge[pair], pair) > (edge[pair[::-1]], pair[::-1])]
    return [
        Improvement(*pair, len(samples[pair]) // 2, estimate(improvement, samples[pair]))
        for pair in pairs
    ]
