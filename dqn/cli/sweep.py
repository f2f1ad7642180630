"""`dqn.train -m`: plan the jobs, hand unfinished ones to a Hydra launcher, and list failures."""

import json
import os
import sys
import tempfile
import time
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException

from dqn.cli.jobs import Job, Shares, pass_on_signals, run_job, stop_signal
from dqn.cli.overrides import read_choices
from dqn.errors import UserError, require_extra
from dqn.published.games import game_set
from dqn.runs.signals import Stopped
from dqn.runtime.limits import usable_cores, usable_memory
from dqn.settings.layers import CONF, choices, spell_out
from dqn.settings.run import Settings
from dqn.training.experiment import Experiment, plan_experiment
from dqn.training.start import is_finished

CORES_TO_FEED_A_GPU = 4
PRESET_OF_PLUGIN = {"basic": "serial", "joblib": "local", "submitit_slurm": "slurm"}


def sweep(arguments: list[str]) -> None:
    for_hydra = [
        a for a in arguments if a.lstrip("+~").startswith(("hydra.", "hydra/", "launcher="))
    ]
    launcher = _choose_launcher(for_hydra)
    values = read_choices(Settings, [a for a in arguments if a not in for_hydra], sweep=True)
    if "env" in values:
        values["env"] = [game for name in values["env"] for game in game_set(name) or [name]]
    # A plain run_dir holds the jobs' folders; one with ${...} in it names each of them.
    is_template = "${" in str(values.get("run_dir"))
    root = "runs" if is_template else values.pop("run_dir", ["runs"])[0] or "runs"

    planned, failures = _plan(values, root)
    pending = {
        job: experiment for job, experiment in planned.items() if not is_finished(experiment)
    }
    print(f"{len(planned) - len(pending)} jobs are finished; {len(pending)} to run.", flush=True)
    if pending:
        logs = Path(root, ".sweeps").expanduser().absolute()
        logs.mkdir(parents=True, exist_ok=True)
        logs = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=logs))
        _launch(pending, launcher, for_hydra, logs)
        if number := stop_signal():
            raise Stopped(number)
        for index, (job, experiment) in enumerate(pending.items()):
            if not is_finished(experiment):
                log = logs / f"{index}.log"
                said = log.read_text().splitlines()[-1:] if log.exists() else ["It never started."]
                failures.append(f"{job.label}: {' '.join(said)} (log: {log})")
    if failures:
        raise UserError("\n  ".join([f"{len(failures)} jobs did not finish:", *failures]))


def _choose_launcher(for_hydra: list[str]) -> str:
    named = dict(argument.partition("=")[::2] for argument in for_hydra)
    plugin = named.get("hydra/launcher", "basic")
    launcher = named.get("launcher", PRESET_OF_PLUGIN.get(plugin, "serial"))
    if launcher not in choices("launcher"):
        raise UserError(
            f"launcher={launcher} is unknown. There are: {', '.join(choices('launcher'))}."
        )
    if launcher != "serial" or plugin != "basic":
        require_extra("sweep", "joblib", "submitit", "hydra_plugins")
    return launcher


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
            is_finished(experiment)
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


def _launch(
    pending: dict[Job, Experiment], launcher: str, for_hydra: list[str], logs: Path
) -> None:
    shares = None
    sys.argv[1:] = ["-m", f"launcher={launcher}", *for_hydra]
    sys.argv += [
        f"job=range({len(pending)})",
        f"hydra.sweep.dir={json.dumps(str(logs), ensure_ascii=False)}",
    ]
    if launcher == "local":
        asked = [a.partition("=")[2] for a in for_hydra if a.startswith("hydra.launcher.n_jobs=")]
        limit = int(asked[0]) if asked and asked[0].isdigit() else len(pending)
        shares = share_machine(list(pending.values()), limit)
        sys.argv.append(f"hydra.launcher.n_jobs={shares.slots}")
        print(f"{shares.slots} at a time, with {shares.cores_each} cores each.", flush=True)
    if launcher == "slurm":
        print(f"Waiting for Slurm; Ctrl-C leaves the jobs in its queue. Logs: {logs}", flush=True)
    else:
        pass_on_signals()
    task = partial(run_job, list(pending), shares, logs)

    @hydra.main(config_path=str(CONF), config_name="sweep", version_base="1.3")
    def launch(config: Any) -> None:
        task(config.job)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and prints no traceback
    try:
        launch()
    except (HydraException, RuntimeError) as error:
        said = " ".join(str(error).splitlines()[:2])
        raise UserError(f"launcher={launcher} stopped: {said}\nAny queued jobs go on.") from None


def share_machine(experiments: list[Experiment], limit: int) -> Shares:
    from dqn.runtime.device import count_gpus
    from dqn.training.machine import WORKING_BYTES, replay_bytes

    cores = usable_cores()
    gpus = count_gpus() if all(e.settings.device == "auto" for e in experiments) else 0
    asked = max(e.settings.threads or (CORES_TO_FEED_A_GPU if gpus else 1) for e in experiments)
    largest = WORKING_BYTES + max(map(replay_bytes, experiments))
    slots = min(limit, len(experiments), max(cores // asked, gpus), usable_memory() // largest)
    slots = max(slots, 1)
    return Shares(slots, max(cores // slots, 1), gpus)
