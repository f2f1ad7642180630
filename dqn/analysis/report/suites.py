"""Sort runs into suites that can be compared, and within a suite into methods that are pooled."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dqn.analysis.report.labels import label_all, printable
from dqn.analysis.report.logs import Measure
from dqn.analysis.report.runs import Run


@dataclass(frozen=True, eq=False)
class Method:
    """Runs that differ only in game and seed."""

    label: str
    settings: dict[str, Any]
    runs: dict[str, list[Run]]
    """By environment; one for each seed."""
    copies: list[Run]
    """Further runs of those seeds, which count for nothing."""


@dataclass(frozen=True)
class Suite:
    """All Atari games together, or one other environment."""

    name: str
    methods: list[Method]
    is_atari: bool

    @cached_property
    def envs(self) -> list[str]:
        return sorted({env for method in self.methods for env in method.runs})

    @cached_property
    def measures(self) -> set[Measure]:
        runs = (run for env in self.envs for run in self.runs_on(env))
        return {measure for run in runs for measure in run.log.traces}

    @property
    def has_offline(self) -> bool:
        """Whether some method learnt from data, and so played no training games."""
        return any(method.settings.get("agent.offline") for method in self.methods)

    def runs_on(self, env: str) -> list[Run]:
        return [run for method in self.methods for run in method.runs.get(env, [])]


def sort_into_suites(runs: list[Run]) -> list[Suite]:
    """Atari comes first."""
    members = defaultdict(list)
    for run in sorted(runs, key=lambda run: (not run.is_atari, run.env)):
        members["Atari" if run.is_atari else run.env, run.is_atari].append(run)
    return [
        Suite(printable(name), _methods(own), is_atari) for (name, is_atari), own in members.items()
    ]


def _methods(runs: list[Run]) -> list[Method]:
    alike = defaultdict(list)
    for run in sorted(runs, key=lambda run: (run.settings["agent.name"], run.path)):
        alike[repr(sorted(run.settings.items()))].append(run)
    labels = label_all([own[0].settings for own in alike.values()])
    return [_method(label, own) for label, own in zip(labels, alike.values(), strict=True)]


def _method(label: str, runs: list[Run]) -> Method:
    counted: dict[str, list[Run]] = {}
    copies: list[Run] = []
    for run in sorted(runs, key=_fullest_copy_first):
        seeds = counted.setdefault(run.env, [])
        (copies if seeds and seeds[-1].seed == run.seed else seeds).append(run)
    return Method(label, runs[0].settings, counted, copies)


def _fullest_copy_first(run: Run) -> tuple[str, int, int, bool, int]:
    return run.env, run.seed, -run.steps, not run.finished, len(run.log.gaps["steps"])
