"""One score for each run, taken at the same step for all runs on an environment."""

from dataclasses import dataclass

import numpy as np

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
    """Lacks the runs that have no value at that step."""

    def raw(self, method: Method) -> ByEnv:
        found = {
            env: [self.of_run[run] for run in runs if run in self.of_run]
            for env, runs in method.runs.items()
        }
        return {env: np.array(seeds) for env, seeds in found.items() if seeds}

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
    return "eval" if asked == "eval" else "training"


def score_runs(suite: Suite, measure: Measure, steps: int | None = None) -> Scores:
    marks, of_run = {}, {}
    for env in suite.envs:
        runs = [run for run in suite.runs_on(env) if measure in run.log.traces]
        if not runs:
            continue
        mark = marks[env] = steps or _common_step(runs, measure)
        for run in runs:
            [score] = run.log.values_at(measure, "steps", np.array([mark]))
            if np.isfinite(score):
                of_run[run] = float(score)
    return Scores(measure, marks, of_run)


def _common_step(runs: list[Run], measure: Measure) -> int:
    """A run that has only just begun must not cut the finished ones short."""
    deciding = [run for run in runs if run.finished] or runs
    if measure == "training":
        return min(run.steps for run in deciding)
    return int(min(run.log.traces[measure].clocks["steps"][-1] for run in deciding))


def percent_by_2015_table(game: str, score: float) -> float:
    row = game_table()[game]
    random, human = float(row["random_2015"]), float(row["human_2015"])
    return 100 * (score - random) / (human - random)
