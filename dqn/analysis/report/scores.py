"""One score for each run, taken at the same step for all runs on an environment."""

from dataclasses import dataclass

import numpy as np

from dqn.analysis.report.lacks import FAILURES, Lack
from dqn.analysis.report.logs import Measure
from dqn.analysis.report.runs import Run
from dqn.analysis.report.suites import Method, Suite
from dqn.basics import Array
from dqn.published.games import game_table, human_normalized

ByEnv = dict[str, Array]
"""For each environment, one score for each seed."""


@dataclass(frozen=True)
class Scores:
    measure: Measure
    steps: dict[str, int]
    """For each environment, the step at which its runs are scored."""
    of_run: dict[Run, float]
    """Without the runs that have no value at that step."""
    lacks: dict[Run, Lack]
    """Of every run, unless none has this measure."""

    def failed_envs(self, method: Method) -> list[str]:
        """Those on which a mean of its runs would be one of survivors."""
        return [
            env
            for env, runs in method.runs.items()
            if any(self.lacks.get(run) in FAILURES for run in runs)
        ]

    def raw(self, method: Method) -> ByEnv:
        """Without the environments on which a run failed."""
        failed = self.failed_envs(method)
        found = {
            env: [self.of_run[run] for run in runs if run in self.of_run]
            for env, runs in method.runs.items()
        }
        return {env: np.array(seeds) for env, seeds in found.items() if seeds and env not in failed}

    def normalized(self, method: Method) -> ByEnv:
        """In percent, by the Atari-57 table. Lacks the games that are not in it."""
        return {
            game: 100 * np.array([human_normalized(game, score) for score in seeds])
            for game, seeds in self.raw(method).items()
            if game in game_table()
        }


def choose_measure(suite: Suite, asked: str) -> Measure:
    if asked != "training" and "policy_value" in suite.measures:
        return "policy_value"
    return "eval" if asked == "eval" or (asked == "auto" and suite.has_offline) else "training"


def score_runs(suite: Suite, measure: Measure, steps: int | None = None) -> Scores:
    if measure not in suite.measures:
        return Scores(measure, {}, {}, {})
    marks, of_run, lacks = {}, {}, {}
    for env in suite.envs:
        runs = suite.runs_on(env)
        if measured := [run for run in runs if measure in run.log.traces]:
            marks[env] = steps or _common_step(measured, measure)
        else:  # An environment on which no game ends must not just drop out of the aggregates.
            marks[env] = steps or _common_step(runs, "training")
        for run in runs:
            found = run.log.readings_at(measure, "steps", np.array([marks[env]]))
            lacks[run] = Lack(found.lacks[0]) if run.steps else Lack.NOT_REACHED
            if not lacks[run]:
                of_run[run] = float(found.values[0])
    return Scores(measure, marks, of_run, lacks)


def _common_step(runs: list[Run], measure: Measure) -> int:
    """Neither a run that has only just begun nor a damaged log may cut the others short."""
    deciding = [run for run in runs if run.finished] or runs
    deciding = [run for run in deciding if not _lost_its_end(run, measure)] or deciding
    return min(_last_step(run, measure) for run in deciding)


def _last_step(run: Run, measure: Measure) -> int:
    if measure == "training":
        return run.steps
    return int(run.log.traces[measure].clocks["steps"][-1])


def _lost_its_end(run: Run, measure: Measure) -> bool:
    return any(last > _last_step(run, measure) for _, last in run.log.gaps["steps"])


def percent_by_2015_table(game: str, score: float) -> float:
    row = game_table()[game]
    random, human = float(row["random_2015"]), float(row["human_2015"])
    return 100 * (score - random) / (human - random)
