"""Time `python -m dqn.report` on synthetic runs: made-up scores in logs of the real shape.

python -m benchmarks.report
python -m benchmarks.report --games 2 --seeds 3 --recipes fast adam --keep synthetic
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from dqn.published.games import game_set, game_table
from dqn.runs.folder import RunFolder
from dqn.settings.layers import protocol_layer, recipe_layers, settle

GAME_STEPS = 500
STEPS_PER_SECOND = 400


def write_synthetic_run(path: Path, game: str, recipe: str, seed: int, steps: int) -> None:
    """A finished run whose scores rise from random play towards a made-up share of human play."""
    choices = {"env": game, "seed": seed, "steps": steps}
    settings = settle(recipe_layers(recipe, "pixels") | protocol_layer("sticky") | choices)
    random, human = (float(game_table()[game][key]) for key in ("random", "human"))
    rng = np.random.default_rng([seed, *f"{game}{recipe}".encode()])
    ceiling = np.random.default_rng([*game.encode()]).lognormal(-1, 1) * rng.uniform(0.7, 1.3)

    def score(step: int) -> float:
        share = ceiling * np.tanh(2 * step / steps) ** 2 * rng.uniform(0.5, 1.5)
        return round(random + (human - random) * float(share), 1)

    def marks(every: int) -> list[int]:
        return [*range(every, steps, every), steps]

    statistics = dict.fromkeys(["loss", "mean_max_q", "epsilon", "steps_per_second"], 1 / 3)
    lines: list[dict[str, Any]] = [
        *({"kind": "episode", "step": s, "length": GAME_STEPS} for s in marks(GAME_STEPS)),
        *({"kind": "train", "step": s, **statistics} for s in marks(settings.log.every_steps)),
        *({"kind": "eval", "step": s} for s in marks(settings.eval.every_steps)),
    ]
    lines.sort(key=lambda line: line["step"])
    speed = STEPS_PER_SECOND * rng.uniform(0.95, 1.05)
    for line in lines:
        line |= {"seconds": round(line["step"] / speed, 3), "score": score(line["step"])}
    path.mkdir(parents=True)
    (path / "metrics.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    RunFolder(path).write_settings(settings)
    RunFolder(path).write_summary({"status": "finished", "steps": steps})


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--games", type=int, default=57)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--recipes", nargs="+", default=["fast"])
    parser.add_argument("--keep", type=Path, help="a new folder for the runs and the report")
    options = parser.parse_args(argv)
    games = game_set("atari57")[: options.games]
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        for game, recipe, seed in product(games, options.recipes, range(options.seeds)):
            path = root / "runs" / game / recipe / f"seed{seed}"
            write_synthetic_run(path, game, recipe, seed, options.steps)
        logs = [path.stat().st_size for path in root.rglob("metrics.jsonl")]
        keys = [f"runs={root / 'runs'}", f"out={root / 'report'}"]
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "dqn.report", *keys], check=True)
        seconds = time.perf_counter() - started
        page_size = (root / "report" / "index.html").stat().st_size
    print(
        f"{len(logs)} synthetic runs of {options.steps:,} steps, {sum(logs) / 1e6:.0f} MB of logs: "
        f"{seconds:.1f} s for the whole command; the page is {page_size / 1e6:.1f} MB."
    )


if __name__ == "__main__":
    main()
