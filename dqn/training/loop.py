"""The one training loop: advance the agent, and between rounds log, evaluate and save."""

import math
import time
from collections import deque
from contextlib import closing
from statistics import fmean
from typing import Any

import numpy as np

from dqn.basics import MayStop, State
from dqn.errors import OutOfMemoryError
from dqn.published.games import human_normalized
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.metrics import Metrics
from dqn.runs.signals import Stopped, deferred_signals
from dqn.training.agent import Agent
from dqn.training.callbacks import Callbacks
from dqn.training.evaluator import Evaluator
from dqn.training.experiment import Experiment
from dqn.training.progress import Progress

RECENT_GAMES = 32
FRESH: State = {"seconds": 0, "logged": 0, "evaluated": 0, "recent": np.zeros(0)}


class Loop:
    def __init__(
        self,
        experiment: Experiment,
        agent: Agent,
        evaluator: Evaluator,
        checkpoints: Checkpoints,
        saved: State | None,
        facts: dict[str, Any],
    ) -> None:
        """`saved` is this loop's own part of the checkpoint from which `agent` was restored.

        `facts` go into the summary.
        """
        self._settings, self._folder = experiment.settings, experiment.folder
        self._agent, self._evaluator, self._checkpoints = agent, evaluator, checkpoints
        self._facts, self._callbacks = facts, Callbacks(self._settings, agent)
        if saved:
            evaluator.restore(saved)
        saved = saved or FRESH
        if "callbacks" in saved:
            self._callbacks.restore(saved["callbacks"])
        self._logged_step, self._evaluated_step = int(saved["logged"]), int(saved["evaluated"])
        self._recent = deque(saved["recent"].tolist(), RECENT_GAMES)
        self._lengths = deque(np.asarray(saved.get("lengths", [])).tolist(), RECENT_GAMES)
        self._metrics = Metrics(self._folder.path, saved.get("metrics"), agent.steps)
        self._metrics.describe(agent.steps, self._settings.experiment(), self._settings.as_yaml())
        # A round that is not over has no snapshot yet.
        self._folder.remove_snapshots(from_step=agent.steps + agent.between_rounds)
        self._started = time.monotonic() - float(saved["seconds"])
        self._saved_seconds = -math.inf
        self._rate_mark = (agent.steps, self._seconds)

    def run(self) -> None:
        """Train until a budget ends. A signal saves the run and raises `Stopped`."""
        settings, agent = self._settings, self._agent
        limit = 60 * (settings.minutes or math.inf)
        progress = Progress(agent.steps, settings.steps, limit - self._seconds, settings.log.quiet)
        with deferred_signals() as may_stop, closing(self._metrics), closing(progress):
            try:
                self._attend(may_stop)
                while self._seconds < limit and (
                    (agent.steps < settings.steps and not self._callbacks.stopped)
                    or not agent.between_rounds
                ):
                    episodes = agent.advance(may_stop)
                    self._metrics.episodes(episodes, self._seconds)
                    self._evaluator.watch(episodes)
                    self._recent.extend(episode.score for episode in episodes[-RECENT_GAMES:])
                    self._lengths.extend(episode.length for episode in episodes[-RECENT_GAMES:])
                    self._callbacks.call(episodes)
                    self._attend(may_stop)
                    progress.show(agent.steps, self._recent_score)
            except (Stopped, OutOfMemoryError):
                self._save()
                raise
            self._save()
            progress.show(agent.steps, self._recent_score, last=True)
            # The last points come after the last save, so a run that is extended drops them and
            # logs exactly what a straight run does.
            self._report(may_stop, last=True)
            self._summarize("finished")
        if settings.agent.method != "fitted_q" and not settings.log.quiet:
            print(f"\n{self._evaluator.learned_text(agent)}\n", flush=True)

    def _attend(self, may_stop: MayStop) -> None:
        if self._agent.between_rounds:
            self._keep_snapshot()
            self._report(may_stop)
        may_stop()
        if self._seconds - self._saved_seconds >= 60 * self._settings.checkpoint.every_minutes:
            self._save()

    def _keep_snapshot(self) -> None:
        """If the round that has just ended reached a multiple of the period."""
        steps, every = self._agent.steps, self._settings.checkpoint.keep_every_steps
        if every and steps >= every and steps % every < self._settings.agent.round_steps:
            self._folder.write_snapshot(steps, self._agent.weights())

    def _report(self, may_stop: MayStop, last: bool = False) -> None:
        steps = self._agent.steps

        def is_due(every: int, done_at: int) -> bool:
            return every > 0 and (steps > done_at if last else steps // every > done_at // every)

        if is_due(self._settings.log.every_steps, self._logged_step):
            self._log()
            self._logged_step = steps
        affordable = last or self._evaluator.is_affordable(steps)
        if affordable and is_due(self._settings.eval.every_steps, self._evaluated_step):
            found = self._evaluator.measure(self._agent, self._metrics, may_stop)
            self._metrics.point("eval", steps, self._seconds, found)
            self._evaluated_step = steps

    def _log(self) -> None:
        agent, seconds = self._agent, self._seconds
        rate = (agent.steps - self._rate_mark[0]) / (seconds - self._rate_mark[1])
        self._rate_mark = (agent.steps, seconds)
        values: dict[str, Any] = agent.statistics()
        values |= {"updates": agent.updates, "steps_per_second": round(rate, 1)}
        if (score := self._recent_score) is not None:
            values["score"] = score
            if (normalized := human_normalized(self._settings.game, score)) is not None:
                values["human_normalized"] = normalized
        if self._lengths:
            values["length"] = fmean(self._lengths)
        values |= self._callbacks.statistics(taken=values)
        self._metrics.point("train", agent.steps, seconds, values)

    def _save(self) -> None:
        own = {
            "seconds": self._seconds,
            "logged": self._logged_step,
            "evaluated": self._evaluated_step,
            "recent": np.array(self._recent, float),
            "lengths": np.array(self._lengths, np.int64),
            "metrics": self._metrics.state(),
            "callbacks": self._callbacks.state(),
        }
        weights = self._agent.weights()  # first, as it refuses weights that have diverged
        self._checkpoints.save(
            {"loop": own | self._evaluator.state(), "agent": self._agent.state()}
        )
        self._folder.write_weights("last", weights, {"step": self._agent.steps})
        self._summarize("interrupted")  # which is true of a run that is killed from now on
        self._saved_seconds = self._seconds

    def _summarize(self, status: str) -> None:
        summary = {
            "status": status,
            "env": self._settings.env,
            "agent": self._settings.agent.name,
            "steps": self._agent.steps,
            "updates": self._agent.updates,
            "seconds": self._seconds,
            "recent_score": self._recent_score,
        }
        if self._callbacks.stopped:
            summary["stopped_by_callback"] = True
        if self._metrics.gaps:
            summary["log_gaps"] = self._metrics.gaps
        self._folder.write_summary(
            summary | self._facts | self._evaluator.learned_table(self._agent)
        )

    @property
    def _seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def _recent_score(self) -> float | None:
        return fmean(self._recent) if self._recent else None
