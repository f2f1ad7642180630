"""Memory, speed, saving and resuming with a full million-step replay.

Playing a million steps takes too long for a benchmark, so real play is appended again and again.
Each saved segment is compressed alone and is shorter than that play, so it gains nothing by this.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
import tracemalloc
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.common import print_table
from benchmarks.rounds import time_rounds
from dqn import api
from dqn.agent.fitted_q import FittedQ
from dqn.runs.checkpoint import Checkpoints
from dqn.training.build import build_agent
from dqn.training.experiment import plan_experiment
from dqn.training.machine import fit_to_machine

CAPACITY = 1_000_000
PLAYED_ROWS = 2_500
STEPS_BETWEEN_SAVES = 80_000
"""About two minutes of `fast` on two cores."""


def rate(agent: FittedQ, seconds: float = 8) -> float:
    # The copies were never played, so they owe no updates.
    agent.learner.updates = agent.cadence.updates_due(agent.steps - agent.cadence.round_steps)
    timing = time_rounds(agent, seconds)
    return timing.steps / timing.wall_seconds


def measure(game: str, run: Path) -> dict[str, str]:
    overrides = {
        "env": game,
        "agent.replay_capacity": CAPACITY,
        "run_dir": str(run),
        "eval.every_steps": 0,
    }
    api.train(overrides=overrides | {"steps": 1, "log.quiet": True})
    experiment, process, found = plan_experiment(overrides), psutil.Process(), {}
    machine = fit_to_machine(experiment)
    with build_agent(experiment, machine) as agent:
        checkpoints = Checkpoints(run, agent.ring, machine.cores)
        loop_state = checkpoints.load()["loop"]
        agent.begin()
        played = cycle(agent.actor.collect(PLAYED_ROWS)[0])

        def fill(steps: int) -> None:
            for row in islice(played, steps // agent.cadence.round_steps * 8):
                agent.ring.append(row)
            agent.actor.steps = agent.ring.steps

        def save() -> float:
            started = time.perf_counter()
            checkpoints.save({"loop": loop_state, "agent": agent.state()})
            return time.perf_counter() - started

        fill(20_000)
        small = rate(agent)
        tracemalloc.start()  # the process's own size would miss what goes into freed memory
        fill(CAPACITY)
        found["Memory for each frame"] = (
            f"{tracemalloc.get_traced_memory()[0] / CAPACITY:.0f} bytes"
        )
        tracemalloc.stop()
        full = rate(agent)
        found["The whole process"] = f"{process.memory_info().rss / 1e9:.2f} GB"
        found["Steps a second, small and full"] = f"{small:.0f}, {full:.0f}"
        save()
        fill(STEPS_BETWEEN_SAVES)
        agent.learner.updates = agent.cadence.updates_due(agent.steps)
        found[f"A save after {STEPS_BETWEEN_SAVES:,} more steps"] = f"{save():.2f} s"
        fill(STEPS_BETWEEN_SAVES)
        agent.learner.updates = agent.cadence.updates_due(agent.steps)
        before = process.memory_info().rss
        save()
        found["Growth in memory over one more such save"] = (
            f"{(process.memory_info().rss - before) / 1e6:.0f} MB"
        )
        found["On disk"] = f"{sum(p.stat().st_size for p in run.rglob('*')) / 1e6:.0f} MB"
        replayed = agent.actor.envs.state()["lengths"].max()

    started = time.perf_counter()
    command = [sys.executable, "-m", "dqn.train", f"run_dir={run}", "steps=1e7"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, text=True
    ) as child:
        while experiment.folder.read_summary()["steps"] < CAPACITY:  # it saves once it is ready
            assert child.poll() is None
            time.sleep(0.05)
        found["Resuming"] = f"{time.perf_counter() - started:.1f} s ({replayed:,} steps replayed)"
        time.sleep(3)
        started = time.perf_counter()
        child.terminate()
    assert child.returncode == 128 + signal.SIGTERM
    found["From SIGTERM to exit"] = f"{time.perf_counter() - started:.1f} s"
    return found


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="SpaceInvaders")
    game = parser.parse_args(argv).game
    with tempfile.TemporaryDirectory() as run:
        print_table(["With a full replay", game], measure(game, Path(run)).items())
