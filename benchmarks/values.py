"""How far the default `fast` and `refit` end from Q*, on small MDPs seen through Gymnasium."""

import argparse
import tempfile
from itertools import product

import numpy as np

from benchmarks.common import print_table
from dqn import api
from tests.oracle.tables import Farm, Jackpot, Table

CASES = {
    "Farm, rewards times 1e-6": (Farm, 1e-6, 0.9),
    "Farm, rewards times 1e6, gamma 0.99": (Farm, 1e6, 0.99),
    "A rare reward of a million": (Jackpot, 1, 0.9),
}


def error(table: type[Table], scale: float, gamma: float, recipe: str, seed: int) -> float:
    """The largest over all states and actions, each as a share of its own value."""
    table.scale = scale
    keys = {"agent": recipe, "agent.gamma": gamma, "seed": seed, "log.quiet": True}
    with tempfile.TemporaryDirectory() as run:
        api.train(f"{table.__module__}:{table.__name__}", keys, run_dir=run)
        learnt = table().learnt(api.load_policy(run, trust=True))
    return float(np.abs(learnt / table().q_star(gamma) - 1).max())


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recipes", nargs="+", default=["fast", "refit"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    options = parser.parse_args(argv)
    jobs = list(product(options.recipes, options.seeds))
    rows = ([name, *(f"{error(*case, *job):.1%}" for job in jobs)] for name, case in CASES.items())
    print_table(["Error", *(f"`{recipe}`, seed {seed}" for recipe, seed in jobs)], rows)
