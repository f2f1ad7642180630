"""Train for a number of budgets, score 30 games, and enter the result in the scoreboard.

A budget is the time that Stable-Baselines3 takes here for 100,000 steps. Runs are kept under runs/,
so the same call continues them after a stop, and one with more budgets extends them. What the
scoreboard has already is skipped, so a suite can also go on from another machine.

scripts/benchmark learning --games atari26
scripts/benchmark learning --games Pong --seeds 0 1 2 --budgets 3 --with agent=refit
"""

import argparse
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import scoreboard
from benchmarks.common import evaluate_run, run_module
from benchmarks.speed import peer_runners, rates
from dqn.analysis.report.logs import read_log
from dqn.cli.overrides import read_overrides
from dqn.published.games import game_set
from dqn.settings.run import Settings
from dqn.training.experiment import plan_experiment

PEER_TURNS = 20
CURVE_POINTS = 20


def train_and_score(*overrides: str) -> dict[str, Any]:
    folder = plan_experiment(read_overrides(Settings, list(overrides))).folder
    run_module("dqn.train", *overrides)
    scored = evaluate_run(folder.path)
    summary = folder.read_summary()
    return {
        "steps": summary["steps"],
        "minutes": round(summary["seconds"] / 60, 1),
        "mean": round(scored["mean"], 1),
        "margin": round(scored["interval"][1] - scored["mean"], 1),
        "curve": training_curve(folder.path, summary["steps"]),
    }


def training_curve(run: Path, steps: int) -> list[tuple[int, float]]:
    """Training scores at even marks, smoothed as `dqn.report` does."""
    marks = np.linspace(0, steps, CURVE_POINTS + 1, dtype=int)[1:]
    scores = read_log(run / "metrics.jsonl").values_at("training", "steps", marks).round(1)
    known = ~np.isnan(scores)
    return list(zip(marks[known].tolist(), scores[known].tolist(), strict=True))


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["Pong", "SpaceInvaders"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0])
    parser.add_argument("--budgets", type=float, default=1)
    parser.add_argument("--with", dest="overrides", nargs="+", default=["agent=fast"])
    parser.add_argument("--again", action="store_true", help="also what the scoreboard has")
    options = parser.parse_args(argv)
    games = [game for name in options.games for game in game_set(name) or [name]]
    agent, known = " ".join(options.overrides), {entry[:4] for entry in scoreboard.entries()}
    wanted = [
        (seed, game)
        for seed, game in product(options.seeds, games)
        if options.again or (agent, game, options.budgets, seed) not in known
    ]

    # The peer's best timing counts, since a slow one would give us more time.
    rate = max(rates(peer_runners("sb3"), "SpaceInvaders", PEER_TURNS, "cpu"))
    budget_minutes = scoreboard.BUDGET_STEPS / rate / 60
    minutes = options.budgets * budget_minutes
    print(f"The peer takes {rate:.0f} steps a second, so each run has {minutes:.1f} minutes.")
    for seed, game in wanted:
        run = (f"env={game}", f"seed={seed}", "device=cpu", "steps=1e9", f"minutes={minutes}")
        name = {"agent": agent, "game": game, "seed": seed}
        found = train_and_score(*run, *options.overrides)
        spent = round(found["minutes"] / budget_minutes, 1)  # a kept run may have had more
        scoreboard.enter(scoreboard.Entry(**name, budgets=spent, **found))
    scoreboard.main([])
