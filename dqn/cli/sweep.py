"""`dqn.train -m`: plan the jobs, launch the unfinished ones, and list those that failed."""

import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

from dqn.cli.hydra_setup import HydraSetup
from dqn.cli.jobs import Job, stop_signal
from dqn.cli.launch import launch
from dqn.cli.overrides import Span, as_typed
from dqn.errors import UserError, user_path
from dqn.published.games import game_set
from dqn.runs.signals import Stopped
from dqn.settings.layers import config_dir, spell_out
from dqn.training.experiment import Experiment, plan_experiment
from dqn.training.start import moved_defaults_notice, spent_budgets


class Planner:
    """Makes a job of each combination of values, and keeps the list of those that fail."""

    def __init__(self, values: dict[str, list[Any]]) -> None:
        self.values = values = dict(values)
        if "env" in values:
            values["env"] = [g for name in values["env"] for g in game_set(str(name)) or [name]]
        # A plain run_dir holds the jobs' folders; one with ${...} in it names each of them.
        is_template = all("${" in str(name) for name in values.get("run_dir", [""]))
        if not is_template and len(values.get("run_dir", ())) > 1:
            raise UserError(
                "run_dir holds all the jobs of a sweep, so give one, with no comma in it."
            )
        self.root = "runs" if is_template else values.pop("run_dir", ["runs"])[0] or "runs"
        self.logs = user_path(self.root).absolute() / ".sweeps"
        self.failures: list[str] = []
        self._owners: dict[Path, Job] = {}

    def plan(self, overrides: dict[str, Any]) -> dict[Job, Experiment]:
        """Its one job, or none if it is refused."""
        label = " ".join(
            f"{k}={v}" for k, v in overrides.items() if len(self.values[k]) > 1 or k == "env"
        )
        try:
            experiment = plan_experiment(overrides, self.root)
            spent_budgets(experiment)  # refuses a folder that holds another experiment
        except UserError as error:
            self.failures.append(f"{label}: {error}")
            print(f"Leaving out {self.failures[-1]}", file=sys.stderr)
            return {}
        flat = spell_out(overrides) | {"run_dir": str(experiment.folder.path)}
        words = [f"{key}={as_typed(value)}" for key, value in flat.items()]
        job = Job(label, (*words, *([f"--config-dir={config_dir()}"] if config_dir() else [])))
        path = experiment.folder.path.absolute()
        if (owner := self._owners.setdefault(path, job)) != job:
            raise UserError(f"The jobs {owner.label} and {label} would share the folder {path}.")
        return {job: experiment}

    def report_failures(self) -> None:
        if failures := list(dict.fromkeys(self.failures)):
            raise UserError(
                "\n  ".join([f"Jobs that did not finish ({len(failures)}):", *failures])
            )


def sweep(values: dict[str, list[Any]], setup: HydraSetup, print_only: bool) -> None:
    for key, given in values.items():
        if isinstance(given, Span) and given.is_interval:
            raise UserError(f"{key}={given.text} needs a search. Add hydra/sweeper=optuna.")
    planner = Planner(values)
    planned: dict[Job, Experiment] = {}
    for combination in product(*planner.values.values()):
        planned |= planner.plan(dict(zip(planner.values, combination, strict=True)))
    if print_only:
        for job, experiment in planned.items():
            print(f"--- # {job.label}\n{experiment.settings.as_yaml(exclude={'origin'})}", end="")
    else:
        planner.failures += run_jobs(planned, setup, planner.logs)
    planner.report_failures()


def new_folder_in(parent: Path) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=parent))


def run_jobs(planned: dict[Job, Experiment], setup: HydraSetup, all_logs: Path) -> list[str]:
    """Launch the unfinished jobs, and list those that fail."""
    pending, failures = {}, []
    for job, experiment in planned.items():
        if not spent_budgets(experiment):
            pending[job] = experiment
        elif experiment.moved_defaults:
            print(moved_defaults_notice(experiment))
    print(f"Jobs: {len(planned) - len(pending)} finished, {len(pending)} to run.", flush=True)
    if pending:
        logs = new_folder_in(all_logs)
        if not stop_signal():  # which may have come between the batches of a search
            launch(pending, setup, logs)
        if number := stop_signal():
            raise Stopped(number)
        for index, (job, experiment) in enumerate(pending.items()):
            if not spent_budgets(experiment):
                log = logs / f"{index}.log"
                said = log.read_text().splitlines()[-1:] if log.exists() else ["It never started."]
                failures.append(f"{job.label}: {' '.join(said)} (log: {log})")
    return failures
