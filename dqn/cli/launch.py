"""Hands the jobs of a sweep to one of Hydra's launchers."""

import json
import os
import sys
from functools import partial
from pathlib import Path
from typing import Any

import hydra
from hydra.errors import HydraException

from dqn.cli.jobs import Job, Shares, pass_on_signals, run_job
from dqn.errors import UserError, require_extra
from dqn.runtime.limits import usable_cores, usable_memory
from dqn.settings.layers import CONF, choices
from dqn.training.experiment import Experiment

CORES_TO_FEED_A_GPU = 4
PRESET_OF_PLUGIN = {"basic": "serial", "joblib": "local", "submitit_slurm": "slurm"}


def choose_launcher(for_hydra: list[str]) -> str:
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


def launch(pending: dict[Job, Experiment], launcher: str, for_hydra: list[str], logs: Path) -> None:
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
        print(f"{shares.slots} at a time, each with threads={shares.cores_each}.", flush=True)
    if launcher == "slurm":
        print(f"Waiting for Slurm; Ctrl-C leaves the jobs in its queue. Logs: {logs}", flush=True)
    else:
        pass_on_signals()
    task = partial(run_job, list(pending), shares, logs)

    @hydra.main(config_path=str(CONF), config_name="sweep", version_base="1.3")
    def run_by_hydra(config: Any) -> None:
        task(config.job)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # so that Hydra raises, and prints no traceback
    try:
        run_by_hydra()
    except (HydraException, RuntimeError) as error:
        said = " ".join(str(error).splitlines()[:2])
        raise UserError(f"launcher={launcher} stopped: {said}\nAny queued jobs go on.") from None


def share_machine(experiments: list[Experiment], limit: int) -> Shares:
    from dqn.runtime.device import count_gpus
    from dqn.training.machine import replay_bytes, working_bytes

    cores = usable_cores()
    gpus = count_gpus() if all(e.settings.device in ("auto", "cuda") for e in experiments) else 0
    asked = max(e.settings.threads or (CORES_TO_FEED_A_GPU if gpus else 1) for e in experiments)
    largest = max(working_bytes(e, cores) + replay_bytes(e) for e in experiments)
    slots = min(limit, len(experiments), max(cores // asked, gpus), usable_memory() // largest)
    slots = max(slots, 1)
    return Shares(slots, max(cores // slots, 1), gpus)
