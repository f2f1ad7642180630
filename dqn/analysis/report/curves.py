"""Learning curves: the mean and the spread over seeds, and the published curves that go beside."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from dqn.analysis.report.lacks import FAILURES, Lack
from dqn.analysis.report.logs import Clock, Measure, Readings
from dqn.analysis.report.runs import Run
from dqn.analysis.report.suites import Suite
from dqn.basics import FRAMES_PER_STEP, Array
from dqn.errors import UserError, did_you_mean
from dqn.published.curves import BASELINES, Baseline

MARKS = 60

Band = Literal["range", "ci", "none"]


@dataclass(frozen=True)
class Curve:
    label: str
    marks: Array
    mean: Array
    low: Array
    high: Array
    """All three are NaN wherever a seed has failed."""
    lacks: Array
    """[seeds, marks]"""
    interval: tuple[Array, Array]
    """Student's 95% interval for the mean. NaN with fewer than two seeds."""

    @property
    def seeds(self) -> Array:
        """How many have a value at each mark."""
        return np.asarray((self.lacks == Lack.NONE).sum(axis=0))

    @property
    def is_partial(self) -> Array:
        """Where the mean is of only some of the seeds."""
        return np.asarray(np.isfinite(self.mean) & (self.seeds < len(self.lacks)))

    @property
    def has_failed(self) -> Array:
        """Where there is no mean for a failure, leaving aside the wait for each first game."""
        failed = np.isin(self.lacks, FAILURES)
        waiting = (self.lacks == Lack.NO_GAME) & (self.lacks == Lack.NONE).any(axis=1)[:, None]
        return np.asarray((failed & ~waiting).any(axis=0))


@dataclass(frozen=True)
class Panel:
    env: str
    measure: Measure
    unit: str
    """Of the marks: frames, steps or seconds."""
    curves: list[Curve]
    baselines: list[Baseline]
    band: Band


def choose_baselines(asked: str, runs: list[Run]) -> list[Baseline]:
    known = {baseline.name: baseline for baseline in BASELINES}
    if asked == "auto":
        wanted = {"dqn", *(run.settings["agent.name"] for run in runs)}
        return [baseline for baseline in BASELINES if baseline.name in wanted]
    names = [] if asked == "none" else dict.fromkeys(asked.split(","))
    for name in names:
        if name not in known:
            raise UserError(
                f"published={name} is unknown.{did_you_mean(name, known)} "
                f"Give auto, none, or any of {','.join(known)}."
            )
    return [known[name] for name in names]


def make_panel(
    suite: Suite,
    env: str,
    measure: Measure,
    clock: Clock,
    baselines: list[Baseline],
    band: Band = "range",
) -> Panel:
    in_frames = suite.is_atari and clock == "steps"
    curves, drawn = [], []
    for method in suite.methods:
        runs = method.runs.get(env, [])
        if any(measure in run.log.traces for run in runs):
            marks = _marks(runs, measure, clock)
            found = [run.log.readings_at(measure, clock, marks) for run in runs]
            curves.append(
                _curve(method.label, marks * (FRAMES_PER_STEP if in_frames else 1), found)
            )
            drawn.append(method.settings)
    fitting = [
        baseline
        for baseline in baselines
        if in_frames and baseline.measure == measure and baseline.scores(env)
        if any(map(baseline.matches, drawn))
    ]
    return Panel(env, measure, "frames" if in_frames else clock, curves, fitting, band)


def _marks(runs: list[Run], measure: Measure, clock: Clock) -> Array:
    if measure == "training":
        return np.linspace(0, max(run.log.end[clock] for run in runs), MARKS + 1)[1:]
    traces = [run.log.traces[measure] for run in runs if measure in run.log.traces]
    longest = max((trace.clocks[clock] for trace in traces), key=lambda at: (at[-1], len(at)))
    # Marks on each failure and inside each gap, so that no line is drawn over them.
    failures = [trace.clocks[clock][trace.lacks != Lack.NONE] for trace in traces]
    gaps = [(first + last) / 2 for run in runs for first, last in run.log.gaps[clock]]
    return np.unique(np.concatenate([longest, *failures, gaps]))


def _curve(label: str, marks: Array, seeds: list[Readings]) -> Curve:
    lacks = np.array([seed.lacks for seed in seeds])
    values = np.where(np.isin(lacks, FAILURES).any(axis=0), np.nan, [seed.values for seed in seeds])
    counts = np.isfinite(values).sum(axis=0)
    mean = np.nansum(values, axis=0) / np.where(counts, counts, np.nan)
    freedom = np.where(counts > 1, counts - 1, np.nan)
    error = np.sqrt(np.nansum((values - mean) ** 2, axis=0) / freedom / (freedom + 1))
    margin = stdtrit(freedom, 0.975) * error
    low, high = np.fmin.reduce(values), np.fmax.reduce(values)
    return Curve(label, marks, mean, low, high, lacks, (mean - margin, mean + margin))
