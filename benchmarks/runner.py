"""A trainer in a process of its own, which trains for as long as each line of its input says.

python -m benchmarks.runner LIBRARY RECIPE OPTION GAME DEVICE
"""

import importlib
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout

import ale_py
import gymnasium

from benchmarks.peers import STEPS_PER_UPDATE

Train = Callable[[float], tuple[int, float]]
"""From the least seconds to train for, to the steps and the seconds that were taken."""


@contextmanager
def ours(recipe: str, precision: str, game: str, device: str) -> Iterator[Train]:
    from benchmarks.rounds import learning_agent, time_rounds

    keys = {"env": game, "agent": recipe, "precision": precision, "device": device}
    with learning_agent(keys) as agent:

        def train(seconds: float) -> tuple[int, float]:
            timing = time_rounds(agent, seconds)
            return timing.steps, timing.wall_seconds

        yield train


@contextmanager
def theirs(library: str, recipe: str, envs: str, game: str, device: str) -> Iterator[Train]:
    gymnasium.register_envs(ale_py)
    module = importlib.import_module(f"benchmarks.peers.{library}")
    peer = module.make(recipe, game, int(envs), device)

    def train(seconds: float) -> tuple[int, float]:
        first_frame, started, steps, updates = peer.frames(), time.perf_counter(), 0, 0
        while (elapsed := time.perf_counter() - started) < seconds or not steps:
            more_steps, more_updates = peer.advance()
            steps, updates = steps + more_steps, updates + more_updates
        frames = peer.frames() - first_frame
        # Resets add a few frames. Skipping twice would give 16 a step, and not skipping 1.
        if not 3.7 < frames / steps < 6 or steps != STEPS_PER_UPDATE * updates:
            sys.exit(f"Not the same arithmetic: {frames} frames, {steps} steps, {updates} updates.")
        return steps, elapsed

    yield train


if __name__ == "__main__":
    library, *rest = sys.argv[1:]
    trainer, answers = ours(*rest) if library == "dqn" else theirs(library, *rest), sys.stdout
    with redirect_stdout(sys.stderr), trainer as train:
        for line in sys.stdin:
            print(*train(float(line)), file=answers, flush=True)
