"""`dqn.train -m`: plan the jobs, launch the unfinished ones, and list those that failed."""

import json
import sys
import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

from dqn.cli.jobs import Job, stop_signal
from dqn.cli.launch import choose_launcher, launch
from dqn.cli.overrides import read_choices
from dqn.errors import UserError, user_path
from dqn.published.games import game_set
from dqn.runs.signals import Stopped
from dqn.settings.layers import spell_out
from dqn.settings.run import TrainKeys
from dqn.training.experiment import Experiment, plan_experiment
from dqn.training.start import moved_defaults_notice, spent_budgets

HYDRA_KEYS = ("hydra.", "hydra/", "launcher=")


def sweep(arguments: list[str], print_only: bool) -> None:
    for_hydra = [word for word in arguments if word.lstrip("+~").startswith(HYDRA_KEYS)]
    launcher = choose_launcher(for_hydra)
    values = read_choices(TrainKeys, [a for a in arguments if a not in for_hydra], sweep=True)
    if "env" in values:
        values["env"] = [game for name in values["env"] for game in game_set(name) or [name]]
    # A plain run_dir holds the jobs' folders; one with ${...} in it names each of them.
    is_template = all("${" in str(name) for name in values.get("run_dir", [""]))
    if not is_template and len(values.get("run_dir", ())) > 1:
        raise UserError("run_dir holds all the jobs of a sweep, so give one, with no comma in it.")
    root = "runs" if is_template else values.pop("run_dir", ["runs"])[0] or "runs"

    planned, failures = _plan(values, root)
    if print_only:
        for job, experiment in planned.items():
            print(f"--- # {job.label}\n{experiment.settings.as_yaml(exclude={'origin'})}", end="")
    else:
        failures += _run(planned, launcher, for_hydra, root)
    if failures:
        raise UserError("\n  ".join([f"Jobs that did not finish ({len(failures)}):", *failures]))


def _run(
    planned: dict[Job, Experiment], launcher: str, for_hydra: list[str], root: str
) -> list[str]:
    """Launch the unfinished jobs, and list those that fail."""
    pending, failures = {}, []
    for job, experiment in planned.items():
        if not spent_budgets(experiment):
            pending[job] = experiment
        elif experiment.moved_defaults:
            print(moved_defaults_notice(experiment))
    print(f"Jobs: {len(planned) - len(pending)} finished, {len(pending)} to run.", flush=True)
    if pending:
        logs = user_path(root).absolute() / ".sweeps"
        logs.mkdir(parents=True, exist_ok=True)
        logs = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=logs))
        launch(pending, launcher, for_hydra, logs)
        if number := stop_signal():
            raise Stopped(number)
        for index, (job, experiment) in enumerate(pending.items()):
            if not spent_budgets(experiment):
                log = logs / f"{index}.log"
                said = log.read_text().splitlines()[-1:] if log.exists() else ["It never started."]
                failures.append(f"{job.label}: {' '.join(said)} (log: {log})")
    return failures


def _plan(values: dict[str, list[Any]], root: str) -> tuple[dict[Job, Experiment], list[str]]:
    planned: dict[Job, Experiment] = {}
    owners: dict[Path, str] = {}
    failures = []
    for combination in product(*values.values()):
        overrides = dict(zip(values, combination, strict=True))
        label = " ".join(
            f"{k}={v}" for k, v in overrides.items() if len(values[k]) > 1 or k == "env"
        )
        try:
            experiment = plan_experiment(overrides, root)
            spent_budgets(experiment)  # refuses a folder that holds another experiment
        except UserError as error:
            failures.append(f"{label}: {error}")
            print(f"Leaving out {failures[-1]}", file=sys.stderr)
            continue
        path = experiment.folder.path.absolute()
        if path in owners:
            raise UserError(f"The jobs {owners[path]} and {label} would share the folder {path}.")
        owners[path] = label
        flat = spell_out(overrides) | {"run_dir": str(experiment.folder.path)}
        words = (f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in flat.items())
        planned[Job(label, tuple(words))] = experiment
    return planned, failures
