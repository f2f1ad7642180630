"""What each of a researcher's tools costs through `dqn.api`, small and ten times larger."""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from benchmarks.common import print_table
from dqn import api

EXAMPLES = Path(__file__).parents[1] / "examples"
QUICK = {"eval.every_steps": 0, "log.quiet": True}
GAME = {"env": "Frostbite", "agent.warmup_steps": 256}


def watch(report: api.Report) -> None:
    report.log("lives", report.infos[-1]["lives"])


def jobs(steps: int, folder: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """The first is the source of the later ones."""
    plain, source = GAME | {"steps": steps}, str(folder / "0")
    yield "Plain `fast`", plain
    yield "A callback", plain | {"callbacks": [watch]}
    yield "A snapshot every 500 steps", plain | {"checkpoint.keep_every_steps": 500}
    for name in ("mellowmax", "rnd", "spr"):
        yield f"`examples/{name}.yaml`", plain | {"agent": str(EXAMPLES / f"{name}.yaml")}
    yield "A wrapper", plain | {"wrappers": ["gymnasium.wrappers:RecordEpisodeStatistics"]}
    yield "Another difficulty or mode", plain | {"env_args.mode": 2}
    yield "`start_from`, to its first round", GAME | {"start_from": source, "steps": 1}
    yield "`fork_from`, to its first round", {"fork_from": source, "steps": steps + 1}


def seconds(steps: int) -> dict[str, float]:
    found = {}
    with tempfile.TemporaryDirectory() as scratch:
        for number, (name, keys) in enumerate(jobs(steps, Path(scratch))):
            started = time.perf_counter()
            api.train(overrides=QUICK | keys, run_dir=Path(scratch, str(number)))
            found[name] = time.perf_counter() - started
    return found


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=640)
    steps = parser.parse_args(argv).steps
    small, large = seconds(steps), seconds(10 * steps)
    rows = ((name, f"{small[name]:.1f}", f"{large[name]:.1f}") for name in small)
    print_table(["Seconds, on Frostbite", f"{steps:,} steps", f"{10 * steps:,} steps"], rows)
