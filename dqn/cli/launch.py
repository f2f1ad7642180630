"""Hands the jobs of a sweep to one of Hydra's launchers."""

from functools import partial
from pathlib import Path

from hydra.errors import HydraException
from omegaconf import DictConfig

from dqn.cli.hydra_setup import BASIC_SWEEPER, HydraSetup
from dqn.cli.jobs import Job, Shares, pass_on_signals, run_job
from dqn.errors import UserError
from dqn.runtime.limits import usable_cores, usable_memory
from dqn.training.experiment import Experiment

CORES_TO_FEED_A_GPU = 4


def launch(pending: dict[Job, Experiment], setup: HydraSetup, logs: Path) -> None:
    config, shares = setup.compose(logs), None
    launcher = config.hydra.launcher
    if launcher._target_.endswith(".JoblibLauncher"):
        limit = launcher.n_jobs if launcher.n_jobs > 0 else len(pending)
        shares = share_machine(list(pending.values()), limit)
        launcher.n_jobs = shares.slots
        print(f"{shares.slots} at a time, each with threads={shares.cores_each}.", flush=True)
    if launcher._target_.endswith(".SlurmLauncher"):
        print(f"Waiting for Slurm; Ctrl-C leaves the jobs in its queue. Logs: {logs}", flush=True)
    else:
        pass_on_signals()
    run_numbered = partial(run_job, list(pending), shares, logs)

    def task(job_config: DictConfig) -> None:
        run_numbered(job_config.job)

    if setup.searches:  # whose sweeper has chosen these jobs already
        config.hydra.sweeper = {"_target_": BASIC_SWEEPER, "max_batch_size": None, "params": None}
    try:
        sweeper = setup.sweeper(config, task)
        sweeper.sweep([*config.hydra.overrides.task, f"job=range({len(pending)})"])
    except (HydraException, RuntimeError) as error:
        said = " ".join(str(error).splitlines()[:2])
        raise UserError(
            f"launcher={setup.launcher} stopped: {said}\nAny queued jobs go on."
        ) from None


def share_machine(experiments: list[Experiment], limit: int) -> Shares:
    from dqn.runtime.device import count_gpus
    from dqn.training.machine import replay_bytes, working_bytes

    cores = usable_cores()
    gpus = count_gpus() if all(e.settings.device in ("auto", "cuda") for e in experiments) else 0
    asked = max(e.settings.threads or (CORES_TO_FEED_A_GPU if gpus else 1) for e in experiments)
    largest = max(working_bytes(e, cores) + replay_bytes(e)[0] for e in experiments)
    slots = min(limit, len(experiments), max(cores // asked, gpus), usable_memory() // largest)
    slots = max(slots, 1)
    return Shares(slots, max(cores // slots, 1), gpus)
