"""Learning curves: the mean and the range over seeds, and the published curves that go beside."""

from dataclasses import dataclass

import numpy as np

from dqn.analysis.report.logs import Clock, Measure
from dqn.analysis.report.runs import Run
from dqn.analysis.report.suites import Suite
from dqn.basics import FRAMES_PER_STEP, Array
from dqn.errors import UserError, did_you_mean
from dqn.published.curves import BASELINES, Baseline

MARKS = 60


@dataclass(frozen=True)
class Curve:
    label: str
    marks: Array
    mean: Array
    low: Array
    high: Array
    seeds: Array
    """How many have a value at each mark."""


@dataclass(frozen=True)
class Panel:
    env: str
    measure: Measure
    unit: str
    """Of the marks: frames, steps or seconds."""
    curves: list[Curve]
    baselines: list[Baseline]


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
    suite: Suite, env: str, measure: Measure, clock: Clock, baselines: list[Baseline]
) -> Panel:
    in_frames = suite.is_atari and clock == "steps"
    curves, drawn = [], []
    for method in suite.methods:
        if runs := [run for run in method.runs.get(env, []) if measure in run.log.traces]:
            marks, values = _values_by_seed(runs, measure, clock)
            curves.append(
                _curve(method.label, marks * (FRAMES_PER_STEP if in_frames else 1), values)
            )
            drawn.append(method.settings)
    fitting = [
        baseline
        for baseline in baselines
        if in_frames and baseline.measure == measure and baseline.scores(env)
        if any(map(baseline.matches, drawn))
    ]
    return Panel(env, measure, "frames" if in_frames else clock, curves, fitting)


def _values_by_seed(runs: list[Run], measure: Measure, clock: Clock) -> tuple[Array, Array]:
    longest = max(runs, key=lambda run: run.log.end[clock]).log
    if measure == "training":
        marks = np.linspace(0, longest.end[clock], MARKS + 1)[1:]
    else:
        marks = longest.traces[measure].clocks[clock]
    values = [run.log.values_at(measure, clock, marks) for run in runs]
    return marks, np.array(values)


def _curve(label: str, marks: Array, values: Array) -> Curve:
    seeds = np.isfinite(values).sum(axis=0)
    mean = np.nansum(values, axis=0) / np.where(seeds, seeds, np.nan)
    return Curve(label, marks, mean, np.fmin.reduce(values), np.fmax.reduce(values), seeds)
