"""`dqn.train -m hydra/sweeper=optuna`: Optuna proposes the jobs of a sweep, a batch at a time."""

import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from hydra.errors import HydraException
from omegaconf import DictConfig

from dqn.cli.hydra_setup import HydraSetup
from dqn.cli.jobs import Job
from dqn.cli.overrides import Span, as_typed, read_overrides
from dqn.cli.sweep import Planner, new_folder_in, run_jobs
from dqn.errors import UserError
from dqn.settings.run import TrainKeys
from dqn.training.experiment import Experiment, plan_experiment
from dqn.training.start import spent_budgets

FINITE_OBJECTIVES, OTHER_OBJECTIVES = ("policy_value", "q_error"), ("score", "human_normalized")
"""Fields of an evaluation. The first is the default."""


def search(values: dict[str, list[Any]], setup: HydraSetup, print_only: bool) -> None:
    if print_only:
        raise UserError("A search draws its jobs as it goes, so --cfg job has none to print.")
    planner = Planner(values)
    space = [
        f"{key}={given.text if isinstance(given, Span) else f'choice({as_typed(given)[1:-1]})'}"
        for key, given in planner.values.items()
        if len(given) > 1
    ]
    if not space:
        raise UserError("There is nothing to search. Add, say, 'agent.gamma=interval(0.9,0.99)'.")
    _refuse_hopeless(planner, setup.compose().objective)
    logs = new_folder_in(planner.logs)
    config = setup.compose(logs)
    trials = _Trials(planner, setup, config.objective, logs)
    try:
        sweeper = _sweeper(config, setup)
        sweeper.launcher = trials
        sweeper.sweep(space)
    except (HydraException, RuntimeError, ValueError) as error:
        # Optuna raises if too many trials fail, or the last of a grid. Their list says more.
        if not planner.failures:
            raise UserError(f"The search stopped: {' '.join(str(error).split())}") from None
    if trials.results:
        pick = min if config.hydra.sweeper.direction == "minimize" else max
        _, account = pick(trials.results, key=lambda result: result[0])
        print(f"Best trial: {account}")
    if config.hydra.sweeper.storage and (results := logs / "optimization_results.yaml").exists():
        print(f"The best of the whole study, with the trials of earlier commands: {results}")
    planner.report_failures()


def _sweeper(config: DictConfig, setup: HydraSetup) -> Any:
    import optuna

    optuna.logging.set_verbosity(logging.WARNING)
    logging.getLogger("hydra_plugins").setLevel(logging.CRITICAL)  # failures are listed at the end
    settings = config.hydra.sweeper
    settings.direction = settings.direction or (
        "minimize" if config.objective == "q_error" else "maximize"
    )
    if settings.direction not in ("maximize", "minimize"):
        raise UserError("hydra.sweeper.direction should be maximize or minimize.")
    if min(settings.n_trials, settings.n_jobs) < 1:
        raise UserError("hydra.sweeper.n_trials and hydra.sweeper.n_jobs should be at least 1.")
    if settings.storage is None and settings.sampler.get("seed", 0) is None:
        settings.sampler.seed = 0  # so that the same command draws the same trials, and continues
    return setup.sweeper(config, task=lambda _: None).sweeper


class _Outcome(NamedTuple):
    """Read as Hydra's JobReturn is, which prints a line of its own at each failure."""

    value: float | None

    @property
    def return_value(self) -> float:
        if self.value is None:
            raise ValueError("A trial failed.")
        return self.value


class _Trials:
    """Stands in for the sweeper's launcher, to plan a batch and skip its finished runs first."""

    def __init__(
        self, planner: Planner, setup: HydraSetup, objective: str | None, logs: Path
    ) -> None:
        self._planner, self._setup, self._objective, self._logs = planner, setup, objective, logs
        self.results: list[tuple[float, str]] = []
        """The objective of each finished trial, and a line that tells of it."""

    def launch(self, batch: Sequence[Sequence[str]], initial_job_idx: int) -> list[_Outcome]:
        fixed = {key: given[0] for key, given in self._planner.values.items()}
        plans = [self._planner.plan(fixed | read_overrides(TrainKeys, list(w))) for w in batch]
        planned = {job: experiment for plan in plans for job, experiment in plan.items()}
        objectives = {job: _objective(e, self._objective) for job, e in planned.items()}
        if planned:
            self._planner.failures += run_jobs(planned, self._setup, self._logs)
        values = {job: self._measure(job, e, objectives[job]) for job, e in planned.items()}
        return [_Outcome(next(map(values.get, plan), None)) for plan in plans]

    def _measure(self, job: Job, experiment: Experiment, objective: str) -> float | None:
        if not spent_budgets(experiment):
            return None
        if (value := _last_evaluation(experiment).get(objective)) is None:
            self._planner.failures.append(f"{job.label}: It ended with no {objective}.")
            return None
        account = f"{objective}={value:.6g} with {job.label}, in {experiment.folder.path}"
        self.results.append((value, account))
        print(f"Trial: {account}", flush=True)
        return float(value)


def _refuse_hopeless(planner: Planner, objective: str | None) -> None:
    """A fault that is the same at both ends of the space is none of the drawn values'."""
    faults = set()
    for end in (0, -1):
        try:
            corner = {key: given[end] for key, given in planner.values.items()}
            _objective(plan_experiment(corner, planner.root), objective)
            return
        except UserError as error:
            faults.add(str(error))
    if len(faults) == 1:
        raise UserError(faults.pop())


def _objective(experiment: Experiment, asked: str | None) -> str:
    if not experiment.settings.eval.every_steps:
        raise UserError("A search compares evaluations, which eval.every_steps=0 turns off.")
    known = FINITE_OBJECTIVES if experiment.task.kind == "finite" else OTHER_OBJECTIVES
    if asked not in (None, *known):
        raise UserError(f"objective={asked} is not measured here. There are: {', '.join(known)}.")
    return asked or known[0]


def _last_evaluation(experiment: Experiment) -> dict[str, Any]:
    """If the folder holds a longer run than was asked for, the first one past the budget."""
    found: dict[str, Any] = {}
    with (experiment.folder.path / "metrics.jsonl").open() as lines:
        for line in map(json.loads, lines):
            if line["kind"] == "eval" and (found := line)["step"] >= experiment.settings.steps:
                break
    return found
