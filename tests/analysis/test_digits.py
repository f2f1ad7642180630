"""Scores and values keep their digits wherever they are shown."""

import pytest

from dqn.analysis.report.statistics import Estimate
from dqn.analysis.report.style import Ticks
from dqn.analysis.report.tables import Table
from dqn.digits import side_by_side, significant
from dqn.evaluate import _table
from dqn.training.progress import Progress


@pytest.mark.parametrize("power", range(-30, 31, 3))
def test_four_digits_survive_at_any_scale(power):
    value = -1.23456 * 10.0**power
    assert float(significant(value).replace(",", "")) == pytest.approx(value, rel=5e-4, abs=0)
    assert len(significant(value)) < 20


def test_special_values():
    assert [*map(significant, [-0.0, float("nan"), float("-inf")])] == ["0", "nan", "-inf"]


def test_close_values_get_more_digits_but_rounding_noise_does_not():
    assert side_by_side(1000.012, 1000.047) == ["1,000.012", "1,000.047"]
    assert side_by_side(1 / 3, 1 / 3 + 1e-16) == ["0.3333", "0.3333"]


@pytest.mark.parametrize(
    ("mean", "interval", "text"),
    [
        (1.25e-4, [1.1e-4, 1.4e-4], "0.000125 (95% interval 0.00011 to 0.00014)"),
        (0.76, [0.7335, 0.7865], "0.76 (95% interval 0.7335 to 0.7865)"),
        (5000.2, [5000.1, 5000.3], "5,000.2 (95% interval 5,000.1 to 5,000.3)"),
        (3e-9, None, "3e-09\n"),
    ],
)
def test_the_mean_of_an_evaluation(mean, interval, text):
    result = {"env": "e", "step": 1, "scores": [0, 1], "truncated": 0, "human_normalized": None}
    assert text in _table(result | {"mean": mean, "interval": interval})


def test_the_progress_line(capsys):
    Progress(0, 10, 60, quiet=False).show(10, 2.5e-4, last=True)
    assert "score 0.00025," in capsys.readouterr().out


def test_a_report_table_shows_what_differs_in_a_column():
    rows = [["a", 20000.25, Estimate(2e-8, 1e-8, 3e-8)], ["b", 20000.5, None]]
    first, second = Table("", "", "", "xyz", rows).readable_rows()
    assert (first[1:], second[1]) == (
        ["20,000.25", "2e\u221208 (1e\u221208 to 3e\u221208)"],
        "20,000.5",
    )


@pytest.mark.parametrize(
    ("ticks", "labels"),
    [
        ([0, 5e5, 1.5e6], ["0", "500k", "1.5M"]),
        ([1e-28, 1e-12, 2e-12], ["0", "1e\u221212", "2e\u221212"]),
        ([1e7 + 1, 1e7 + 2], ["10,000,001", "10,000,002"]),
    ],
)
def test_ticks_are_told_apart(ticks, labels):
    assert Ticks().format_ticks(ticks) == labels
