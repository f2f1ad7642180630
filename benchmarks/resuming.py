"""What finding the games again costs when `pqn` resumes, and what that design costs training.

The parts are measured in core-seconds on this machine. The totals for a CUDA host are projected.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch

from benchmarks.common import print_table
from dqn.basics import Array
from dqn.envs.atari import AtariEnvs
from dqn.envs.resumable import ResumableEnvs
from dqn.envs.tasks import AtariTask
from dqn.runtime.limits import usable_cores
from dqn.training.experiment import plan_experiment
from dqn.training.machine import reseed_period

ROWS, TURNS = 10, 12
HOST_CORES = 8


def core_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="SpaceInvaders")
    experiment = plan_experiment({"env": parser.parse_args(argv).game, "agent": "pqn"})
    task, rules = experiment.task, experiment.settings.protocol
    assert isinstance(task, AtariTask)
    assert rules is not None
    count, cores, rng = experiment.settings.agent.envs, usable_cores(), np.random.default_rng(0)
    period = reseed_period(torch.device("cuda"), count)

    started = time.process_time()
    vector = AtariEnvs(
        task.game.rom,
        count,
        sticky=rules.sticky,
        noop_starts=rules.noop_starts,
        limit_frames=rules.limit_frames,
        threads=cores,
    )
    making = time.process_time() - started
    lockstep = ResumableEnvs(vector, 0, period)
    seeding = core_seconds(lockstep.restart)
    separate = ResumableEnvs(task.make(count, rules, cores), 0, period)
    separate.restart()

    def play(envs: ResumableEnvs, rows: Array) -> None:
        for row in rows:  # with no reseeding, which is counted apart
            envs.envs.send(row)
            envs.envs.receive()

    # The two take turns, so that a change in the machine's speed falls on both.
    turns = [
        [core_seconds(partial(play, envs, rows)) for envs in (lockstep, separate)]
        for rows in rng.integers(len(task.spec.action_names), size=(TURNS, ROWS, count))
    ]
    lockstep_step, step = np.mean(turns, axis=0) / (ROWS * count)

    def projected(steps_each: int) -> str:
        return f"{making + (seeding + count * steps_each * step) / HOST_CORES:.0f} s"

    rows = {
        "Making the emulators, on one core whatever the host": f"{making:.1f} s",
        "Seeding them": f"{seeding:.1f} core-s",
        "A step, separate and in lockstep": f"{1e3 * step:.3f}, {1e3 * lockstep_step:.3f} core-ms",
        f"Reseeding every {period:,} steps": f"{1e3 * seeding / count / period:.3f} core-ms a step",
        f"Projected for {HOST_CORES} cores: a whole period each": projected(period),
        "Projected: 5,000 steps each": projected(5000),
    }
    print_table([f"{count} emulators", task.name], rows.items())
