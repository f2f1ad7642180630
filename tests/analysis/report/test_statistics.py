import numpy as np
import pytest
from scipy import stats

from dqn.analysis.report.comparison import improvements
from dqn.analysis.report.statistics import estimate, improvement, iqm, mean, median


def test_e5_single_seeds_give_an_iqm_and_no_interval():
    assert estimate(iqm, np.array([[1.0], [2], [3], [100]])) == (2.5, None, None)


def test_one_game_with_a_single_seed_withholds_the_interval():
    assert estimate(mean, [np.array([1.0, 3]), np.array([6.0])]) == (4, None, None)


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (2, 3), (7, 1), (5, 5), (57, 5)])
def test_iqm_is_scipys_trimmed_mean(shape):
    scores = np.random.default_rng(0).lognormal(size=shape)
    assert iqm(scores) == pytest.approx(stats.trim_mean(scores.ravel(), 0.25))


def test_a_game_with_more_seeds_weighs_no_more():
    games = [np.zeros(6), np.array([10.0, 10])]
    assert (iqm(games), median(games), mean(games)) == pytest.approx((5, 5, 5))


def test_the_median_is_over_the_means_of_games():
    assert median(np.array([[0, 0, 9], [1, 1, 1], [0, 0, 30]])) == 3


def test_improvement_is_the_mean_mann_whitney_statistic():
    rng = np.random.default_rng(1)
    pairs = [(rng.integers(4, size=5), rng.integers(4, size=3)) for _ in range(6)]
    expected = np.mean([stats.mannwhitneyu(*pair).statistic / 15 for pair in pairs])
    assert improvement([side for pair in pairs for side in pair]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("ours", "plain"),
    [
        (iqm, lambda table: stats.trim_mean(table.reshape(len(table), -1), 0.25, axis=1)),
        (median, lambda table: np.median(table.mean(axis=2), axis=1)),
    ],
)
def test_intervals_agree_with_scipys_bootstrap_of_separate_samples(ours, plain):
    games = np.random.default_rng(2).normal(size=(8, 5)) + np.arange(8)[:, None]
    low, high = stats.bootstrap(
        tuple(games),
        lambda *samples, axis: plain(np.stack(samples, axis=-2).reshape(-1, 8, 5)).squeeze(),
        method="percentile",
    ).confidence_interval
    assert estimate(ours, games)[1:] == pytest.approx((low, high), abs=0.08 * (high - low))


def test_games_are_never_resampled():
    assert estimate(mean, np.array([[0.0, 0], [10, 10]])) == (5, 5, 5)


def test_a_pair_is_listed_once_on_its_shared_games_with_the_winner_first():
    scores = {"a": {"x": np.array([1, 2]), "y": np.array([9])}, "b": {"x": np.array([2, 3])}}
    [pair] = improvements(scores)
    assert (*pair[:3], pair.chance.value) == ("b", "a", 1, 0.875)


def test_of_many_methods_only_the_best_meets_the_others():
    scores = {name: {"x": np.array([ord(name)])} for name in "abfcde"}
    assert [pair[:2] for pair in improvements(scores)] == [("f", name) for name in "abcde"]
