"""The checks behind scripts/gpu_check. The results file is rewritten after each of them."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch

from benchmarks.learning import train_and_score
from benchmarks.recipes import DEEP, recipe_rate
from benchmarks.speed import race
from dqn.errors import UserError
from dqn.runtime.capture import ACCEPTED
from dqn.runtime.device import choose_device, describe
from dqn.runtime.limits import usable_cores

LIMIT_SECONDS = 450
"""A check is skipped if its allowance would run past this."""


def gpu_tests(seconds: float) -> dict[str, Any]:
    command = [sys.executable, "-m", "pytest", "-q", "--tb=line", "tests/gpu"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=seconds, check=False)
    if done.returncode:
        raise RuntimeError(done.stdout[-3000:] + done.stderr[-1000:])
    return {"said": done.stdout.splitlines()[-1]}


def full_size(recipe: str, device: str) -> dict[str, Any]:
    rate = recipe_rate(recipe, 2, device)
    accepted = device == "cpu" or set(rate.graphs.values()) == {ACCEPTED}
    return rate._asdict() | ({} if accepted else {"failed": "not every graph was accepted"})


def learning(minutes: float, device: str) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as run:
        budget = (f"minutes={minutes}", "steps=1e9", "eval.every_steps=0")
        return train_and_score("env=SpaceInvaders", f"device={device}", f"run_dir={run}", *budget)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("gpu_check.json"))
    parser.add_argument("--device", default="cuda", help="cpu rehearses the script")
    parser.add_argument("--minutes", type=float, default=1, help="of the learning run")
    options = parser.parse_args(argv)
    try:
        device = choose_device(options.device)
    except UserError as error:
        sys.exit(f"error: {error}")

    checks: dict[str, tuple[float, Callable[[], dict[str, Any]]]] = {
        # With no allowance: lack of time must not leave a recipe's graphs unknown.
        **{recipe: (0, partial(full_size, recipe, str(device))) for recipe in DEEP},
        "tests": (180, partial(gpu_tests, 180)),
        "learning": (40 + 60 * options.minutes, partial(learning, options.minutes, str(device))),
        "steps a second": (
            100,
            lambda: race("sb3", ("adam", "nature"), "SpaceInvaders", 8, str(device)),
        ),
    }

    results: dict[str, Any] = {
        "device": describe(device),
        "cores": usable_cores(),
        "torch": torch.__version__,
        "cuda": torch.version.cuda,
    }
    deadline = time.monotonic() + LIMIT_SECONDS + 60 * (options.minutes - 1)
    for name, (allowance, check) in checks.items():
        try:
            if allowance and time.monotonic() + allowance > deadline:
                raise RuntimeError("skipped, for lack of time")
            results[name] = check()
        except (RuntimeError, UserError, subprocess.TimeoutExpired) as error:
            results[name] = {"failed": str(error)}
        print(f"{name}: {results[name]}", flush=True)
        options.out.write_text(json.dumps(results, indent=1))
    failed = [name for name in checks if "failed" in results[name]]
    sys.exit(f"Failed: {', '.join(failed)}. See {options.out}." if failed else 0)
