"""Training and evaluation, beside what this machine's arithmetic and the emulator allow."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.common import FIRST_STEP, print_table
from benchmarks.rounds import GAME, learning_agent, time_rounds
from benchmarks.speed import precisions
from dqn import api
from dqn.analysis.scoring import play
from dqn.envs.interface import Envs
from dqn.runtime.lanes import open_lanes
from dqn.runtime.limits import usable_cores
from dqn.runtime.products import times_transposed
from dqn.training.experiment import plan_experiment

ENVS, SECONDS = 16, 4
RECIPES = ("adam", "rainbow", "iqn", "drq", "btr")


def cpu_seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    started = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - started) / repeats


def emulator_seconds(envs: Envs) -> float:
    """For one step of one game."""
    rng = np.random.default_rng(0)
    envs.reset({index: index for index in range(envs.count)})

    def step() -> None:
        envs.send(rng.integers(len(envs.spec.action_names), size=envs.count))
        envs.receive()

    return cpu_seconds(step, 200) / envs.count


def products_a_step(recipe: str) -> float:
    """Multiplications and additions, in acting and learning, as PyTorch counts them."""
    plain = {"agent": recipe, "device": "cpu", "executor": "plain", "precision": "float32"}
    short = {"agent.collect_steps": 1}  # a step in each environment
    with learning_agent(plain | short) as agent, FlopCounterMode(display=False) as counter:
        steps = time_rounds(agent, 0).steps
    return counter.get_total_flops() / steps


def products_a_second(precision: torch.dtype) -> float:
    """Of one core, on one large product."""
    square = torch.rand(1024, 1024).to(precision)
    with open_lanes(0, kernel_threads=1):
        return 2 * 1024**3 / cpu_seconds(lambda: times_transposed(square, square), 20)


def training(emulator: float) -> None:
    """The limit: every product as quick as a large one, the emulator, and nothing else."""
    cores = min(usable_cores(), 2)

    def row(recipe: str) -> list[str]:
        products, cells = products_a_step(recipe), [f"`{recipe}`"]
        for precision in precisions("cpu"):
            with learning_agent(
                {"agent": recipe, "device": "cpu", "precision": precision}
            ) as agent:
                time_rounds(agent, 0)  # oneDNN sets each kernel up at its first use
                steps, _, seconds, _ = time_rounds(agent, SECONDS)
            limit = cores / (products / products_a_second(getattr(torch, precision)) + emulator)
            cells.append(f"{steps / seconds:.0f} of {limit:.0f}, {steps / seconds / limit:.0%}")
        return cells

    print_table(["Steps a second, and the limit", *precisions("cpu")], map(row, RECIPES))


def evaluation(run: str) -> None:
    policy = api.load_policy(run)
    task, protocol = policy.experiment.task, policy.experiment.settings.protocol
    stacks = np.zeros((ENVS, *policy.observation_shape), policy.spec.frame_dtype)
    with open_lanes(0, kernel_threads=1):
        forward = cpu_seconds(lambda: policy.q_values(stacks), 100) / ENVS
    per_step = forward + emulator_seconds(task.make(ENVS, protocol))
    per_game = cpu_seconds(partial(task.make(1, protocol).reset, {0: 0}), 3)

    def row(count: int) -> list[object]:
        started = time.perf_counter()
        steps = sum(len(game.actions) for game in play(policy, count, seed=0))
        seconds = time.perf_counter() - started
        playing = steps * per_step / usable_cores() / seconds
        starting = count * per_game / usable_cores() / seconds
        return [
            count,
            f"{steps:,}",
            f"{seconds:.1f}",
            f"{playing:.0%}",
            f"{playing + starting:.0%}",
        ]

    header = ["Games", "Steps", "Seconds", "Of the limit", "With each game's reset in it"]
    print_table(header, map(row, (10, 30, 100)))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--run", help="a trained Atari run to evaluate; by default an untrained one"
    )
    trained = parser.parse_args(argv).run
    experiment = plan_experiment({"env": GAME})
    training(emulator_seconds(experiment.task.make(ENVS, experiment.settings.protocol)))
    with tempfile.TemporaryDirectory() as scratch:
        evaluation(trained or str(api.train(overrides=FIRST_STEP, run_dir=scratch).path))
