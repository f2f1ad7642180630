"""Tabular Q-learning on FrozenLake, beside the textbook loop over Gymnasium's `step`."""

import random
import tempfile
import time

import gymnasium
import numpy as np

from benchmarks.common import print_table
from dqn import api

STEPS = 400_000


def textbook_rate(steps: int) -> float:
    env, q = gymnasium.make("FrozenLake-v1"), np.zeros((16, 4))
    state, _ = env.reset(seed=0)
    started = time.perf_counter()
    for _ in range(steps):
        action = random.randrange(4) if random.random() < 0.5 else int(q[state].argmax())
        after, reward, terminated, truncated, _ = env.step(action)
        label = float(reward) + (0 if terminated else 0.99 * q[after].max())
        q[state, action] += 0.1 * (label - q[state, action])
        state = env.reset()[0] if terminated or truncated else after
    return steps / (time.perf_counter() - started)


def own_rate(steps: int) -> float:
    """A whole run at the defaults, with its logs, exact evaluations and checkpoints."""
    with tempfile.TemporaryDirectory() as run:
        started = time.perf_counter()
        api.train("FrozenLake-v1", {"log.quiet": True}, agent="tabular", steps=steps, run_dir=run)
        return steps / (time.perf_counter() - started)


def main(argv: list[str]) -> None:
    theirs, ours = textbook_rate(STEPS // 4), own_rate(STEPS)
    row = ["Steps a second", f"{theirs:,.0f}", f"{ours:,.0f}", f"{ours / theirs:.1f}x"]
    print_table(["FrozenLake", "Textbook loop", "`agent=tabular`", "Ratio"], [row])
