"""Steps and updates a second of every deep recipe on Space Invaders, at its own settings."""

import argparse
import time
from typing import NamedTuple

import numpy as np

from benchmarks.common import print_table
from benchmarks.rounds import learning_agent, time_rounds
from dqn.envs.interface import EnvSpec
from dqn.replay.prioritized import Prioritized
from dqn.replay.ring import Ring
from dqn.settings.layers import choices

DEEP = [name for name in choices("agent") if name not in ("tabular", "model_based")]


class Rate(NamedTuple):
    steps_per_second: float
    updates_per_second: float
    graphs: dict[str, str]
    """Whether each CUDA graph was accepted. The CPU has none."""


def recipe_rate(recipe: str, seconds: float, device: str) -> Rate:
    """Over whole rounds. `refit` has short ones here, and labels far less data than in a run."""
    shorter = {"agent.collect_steps": 1024} if recipe == "refit" else {}
    with learning_agent({"agent": recipe, "device": device} | shorter) as agent:
        steps, updates, elapsed, _ = time_rounds(agent, seconds)
    return Rate(steps / elapsed, updates / elapsed, agent.graphs)


def priority_seconds(entries: int = 1_000_000, batches: int = 16, repeats: int = 200) -> float:
    """To draw and re-prioritize one batch of 32, a round's worth at a time as `rainbow` does."""
    ring = Ring(EnvSpec((), "int64", ("a",)), 16, entries, 1)
    ring.steps = entries
    sampler = Prioritized(ring, 0, 32, 0.5, lambda _: 0.5)
    sampler.draw(0, 32)
    errors, started = np.random.default_rng(0).random(32 * batches), time.perf_counter()
    for repeat in range(repeats):
        ring.steps += 64
        sampler.feedback(sampler.draw(repeat, len(errors))[0], lambda: errors)
    return (time.perf_counter() - started) / (repeats * batches)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=4)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(argv)
    rates = {recipe: recipe_rate(recipe, options.seconds, options.device) for recipe in DEEP}
    rows = (
        (f"`{name}`", f"{steps:,.0f}", f"{updates:.3g}")
        for name, (steps, updates, _) in rates.items()
    )
    print_table(["Recipe", "Steps a second", "Updates a second"], rows)
    cost = priority_seconds()
    share = cost * rates["rainbow"].updates_per_second
    print(f"Priorities, 1M entries: {cost * 1e3:.3f} ms an update, {share:.2%} of `rainbow`'s.\n")
