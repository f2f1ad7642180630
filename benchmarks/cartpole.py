"""Every deep recipe on CartPole with no other override: the command's time, and 30 games' mean."""

import argparse
import tempfile
from itertools import product

from benchmarks.common import evaluate_run, print_table, run_module
from benchmarks.recipes import DEEP


def row(env: str, recipe: str, seed: int) -> list[object]:
    with tempfile.TemporaryDirectory() as run:
        keys = (f"env={env}", f"agent={recipe}", f"seed={seed}", f"run_dir={run}")
        seconds, _ = run_module("dqn.train", *keys)
        scored = evaluate_run(run)
    return [f"`{recipe}`", seed, f"{seconds:.0f}", f"{scored['mean']:.0f}"]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="CartPole-v1", help="or another Gymnasium id")
    parser.add_argument("--recipes", nargs="+", default=DEEP)
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = parser.parse_args(argv)
    rows = (row(options.env, *job) for job in product(options.recipes, options.seeds))
    print_table([options.env, "Seed", "Seconds", "Score"], rows)
