"""A run's log as one trace for each thing that it measures, and its value at any step."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from dqn.analysis.report.gaps import Gap
from dqn.analysis.report.lacks import Lack
from dqn.analysis.report.log_lines import Line, read_lines
from dqn.basics import Array
from dqn.runs import version1

Clock = Literal["steps", "seconds"]
Measure = Literal["training", "eval", "policy_value", "q_error", "mean_max_q"]

RECENT_SHARE, FEWEST_GAMES = 0.1, 10
"""A training score is a mean over this share of the run, stretched to hold this many games."""

_KIND_AND_FIELD: dict[Measure, tuple[str, str]] = {
    "training": ("episode", "score"),
    "eval": ("eval", "score"),
    "policy_value": ("eval", "policy_value"),
    "q_error": ("eval", "q_error"),
    "mean_max_q": ("train", "mean_max_q"),
}


class Readings(NamedTuple):
    values: Array
    lacks: Array
    """The `Lack` that explains each value that is NaN."""
    since: Array
    until: Array
    """The stretch of the log on which each value rests."""


@dataclass(frozen=True)
class Trace:
    """Points in the order of their steps. One that has a lack has the value 0."""

    clocks: dict[Clock, Array]
    values: Array
    lacks: Array

    def recent_mean(self, clock: Clock, marks: Array) -> Readings:
        """The mean over a window that ends at each mark. The last mark sets its width."""
        times, opens = self.clocks[clock], marks - RECENT_SHARE * marks[-1]
        stop = np.searchsorted(times, marks, "right")
        wanted = np.minimum(np.searchsorted(times, opens, "right"), stop - FEWEST_GAMES)
        start = wanted.clip(0)
        totals, faults = (np.append(0, each.cumsum()) for each in (self.values, self.lacks))
        means = (totals[stop] - totals[start]) / np.maximum(stop - start, 1)
        lacks = np.select(
            [stop == 0, faults[stop] > faults[start]], [Lack.NO_GAME, Lack.NOT_FINITE]
        )
        return Readings(
            means, lacks, np.where(wanted < 0, 0, np.minimum(opens, times[start])), marks
        )

    def interpolate(self, clock: Clock, marks: Array) -> Readings:
        times = self.clocks[clock]
        before = (np.searchsorted(times, marks, "right") - 1).clip(0)
        after = np.where(times[before] >= marks, before, before + 1).clip(max=len(times) - 1)
        # An evaluation waits for the end of its round, so the first may be just past its mark.
        outside = (marks < 0.99 * times[0]) | (marks > times[-1])
        lacks = np.where(
            outside, Lack.NOT_EVALUATED, np.maximum(self.lacks[before], self.lacks[after])
        )
        since, until = np.minimum(times[before], marks), np.maximum(times[after], marks)
        return Readings(np.interp(marks, times, self.values), lacks, since, until)


class Games(NamedTuple):
    played: int | None
    at_limit: int | None
    """None stands for what the log does not say."""


@dataclass(frozen=True)
class Log:
    traces: dict[Measure, Trace]
    """Only those that have a point."""
    end: dict[Clock, float]
    gaps: dict[Clock, list[Gap]]
    training_games: Games
    evaluation_games: Games
    """Without those of the evaluations that may have been cut."""
    cut_evaluations: list[int]
    """Their steps."""

    def values_at(self, measure: Measure, clock: Clock, marks: Array) -> Array:
        return self.readings_at(measure, clock, marks).values

    def readings_at(self, measure: Measure, clock: Clock, marks: Array) -> Readings:
        """Games are averaged over a window, and evaluations joined by lines; never across a gap."""
        if (trace := self.traces.get(measure)) is None:
            lack = Lack.NO_GAME if measure == "training" else Lack.NOT_EVALUATED
            nothing = np.zeros(len(marks))
            found = Readings(nothing, np.full(len(marks), lack), nothing, marks)
        elif measure == "training":
            found = trace.recent_mean(clock, marks)
        else:
            found = trace.interpolate(clock, marks)
        lacks = found.lacks
        for first, last in self.gaps[clock]:
            is_lost = (found.since < last) & (found.until > first)
            if measure != "training":  # An evaluation that is there needs no other line.
                is_lost &= (found.since < found.until) | (lacks == Lack.NOT_EVALUATED)
            lacks = np.where(is_lost, Lack.LOST, lacks)
        lacks = np.where(marks > self.end[clock], Lack.NOT_REACHED, lacks)
        return found._replace(values=np.where(lacks, np.nan, found.values), lacks=lacks)


def read_log(path: Path) -> Log:
    return log_of(read_lines(path))


def log_of(lines: list[Line], gaps: Sequence[Gap] = (), thrifty: bool = False) -> Log:
    """`thrifty` is the run's `eval.thrifty`, under which version 0.1.0 cut evaluation games."""
    may_be_cut = partial(version1.may_be_cut, thrifty=thrifty)
    traces = {}
    for measure, (kind, field) in _KIND_AND_FIELD.items():
        if chosen := [line for line in lines if line["kind"] == kind and field in line]:
            chosen.sort(key=lambda line: line["step"])
            steps, seconds, values = (
                np.array([line.get(key) for line in chosen], float)
                for key in ("step", "seconds", field)
            )
            lacks = np.where(np.isfinite(values), Lack.NONE, Lack.NOT_FINITE)
            if measure == "policy_value":
                lacks[[line["policy_value"] is None for line in chosen]] = Lack.NEVER_FINISHES
            if measure == "eval":
                lacks[[may_be_cut(line) for line in chosen]] = Lack.CUT
            clocks: dict[Clock, Array] = {"steps": steps, "seconds": seconds}
            traces[measure] = Trace(clocks, np.where(lacks, 0, values), lacks)
    end: dict[Clock, float] = {
        "steps": max([0, *(line["step"] for line in lines), *(last for _, last in gaps)]),
        "seconds": max((line["seconds"] for line in lines), default=0),
    }
    evaluations = [line for line in lines if line["kind"] == "eval"]
    return Log(
        traces,
        end,
        {"steps": list(gaps), "seconds": [_in_seconds(gap, lines) for gap in gaps]},
        _training_games(lines),
        _evaluation_games([line for line in evaluations if not may_be_cut(line)]),
        [int(line["step"]) for line in evaluations if may_be_cut(line)],
    )


def _in_seconds(gap: Gap, lines: list[Line]) -> Gap:
    first, last = gap
    return (
        max((line["seconds"] for line in lines if line["step"] <= first), default=0),
        min((line["seconds"] for line in lines if line["step"] >= last), default=math.inf),
    )


def _training_games(lines: list[Line]) -> Games:
    marks = [line.get("truncated", 0) for line in lines if line["kind"] == "episode"]
    # Version 0.1.0 marked none, so a count of 0 is only known in the log of a later one.
    is_known = any(marks) or any("limit_steps" in line for line in lines)
    return Games(len(marks), sum(marks) if is_known else None)


def _evaluation_games(lines: list[Line]) -> Games:
    if not (counted := [line for line in lines if "truncated" in line]):
        return Games(None, None)
    played = sum(len(line.get("scores", ())) for line in counted)
    return Games(played or None, sum(line["truncated"] for line in counted))
