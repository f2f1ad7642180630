"""Train at the defaults, then score 30 games. Runs are kept under runs/, and are continued.

scripts/benchmark learning --games Pong SpaceInvaders --seeds 0 --with steps=500000
"""

import argparse
import json
from collections.abc import Iterator
from itertools import product

from benchmarks.common import print_table, run_module
from dqn.cli.overrides import read_overrides
from dqn.settings.run import Settings
from dqn.training.experiment import plan_experiment


def train_and_score(*overrides: str) -> dict[str, float]:
    folder = plan_experiment(read_overrides(Settings, list(overrides))).folder
    run_module("dqn.train", *overrides)
    scored = json.loads(run_module("dqn.evaluate", f"run={folder.path}", "format=json")[1])
    summary = folder.read_summary()
    return {
        "steps": summary["steps"],
        "minutes": summary["seconds"] / 60,
        "mean": scored["mean"],
        "margin": scored["interval"][1] - scored["mean"],
    }


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["Pong", "SpaceInvaders"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--with", dest="overrides", nargs="+", default=["steps=500000"])
    options = parser.parse_args(argv)

    def rows() -> Iterator[list[object]]:
        for game, seed in product(options.games, options.seeds):
            found = train_and_score(f"env={game}", f"seed={seed}", *options.overrides)
            score = f"{found['mean']:,.1f} ± {found['margin']:,.1f}"
            yield [game, seed, f"{found['steps']:,}", f"{found['minutes']:.1f}", score]

    print_table(["Game", "Seed", "Steps", "Minutes", "Mean of 30 games"], rows())
