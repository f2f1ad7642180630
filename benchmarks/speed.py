"""Steps a second beside the fastest peer at the same settings: batch 32, an update per 4 steps.

The trainers take turns of about a second, since a shared machine's speed drifts within minutes.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
import torch

from benchmarks.common import print_table
from dqn.errors import require_extra
from dqn.runtime.device import has_bfloat16

PEER_ENVS = (1, 8)
PEER_MODULES = {
    "sb3": ("stable_baselines3", "cv2"),
    "tianshou": ("tianshou", "cv2"),
    "torchrl": ("torchrl", "cv2"),
}


class Runner(NamedTuple):
    library: str
    recipe: str
    option: object
    """Our precision, or a peer's number of environments. Peers compute in float32."""


def precisions(device: str) -> list[str]:
    """Emulated bfloat16 is many times slower, and nobody's default."""
    return ["float32", *["bfloat16"] * has_bfloat16(torch.device(device))]


def rates(runners: Sequence[Runner], game: str, turns: int, device: str) -> list[float]:
    with ExitStack() as stack:
        errors = stack.enter_context(tempfile.TemporaryFile("w+"))
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors}

        def start(runner: Runner) -> subprocess.Popen[str]:
            command = [sys.executable, "-m", "benchmarks.runner", *map(str, runner), game, device]
            return stack.enter_context(subprocess.Popen(command, text=True, **pipes))

        def take_turn(child: subprocess.Popen[str]) -> list[float]:
            print(1, file=child.stdin, flush=True)
            if not (answer := child.stdout.readline()):
                errors.seek(0)
                raise RuntimeError(f"{child.args} failed:\n{errors.read()[-2000:]}")
            return list(map(float, answer.split()))

        children = list(map(start, runners))
        _, *timed = [list(map(take_turn, children)) for _ in range(1 + turns)]
    steps, seconds = np.sum(timed, axis=0).T
    return (steps / seconds).tolist()


def peer_runners(library: str, recipe: str = "adam") -> list[Runner]:
    """The better of these counts."""
    return [Runner(library, recipe, envs) for envs in PEER_ENVS]


def race(library: str, recipes: Sequence[str], game: str, turns: int, device: str) -> dict:
    """By recipe and precision. The peer's rate is None where it is not installed."""
    ours = [Runner("dqn", recipe, each) for recipe in recipes for each in precisions(device)]
    is_there = all(map(find_spec, PEER_MODULES[library]))
    peers = peer_runners(library, recipes[0]) if is_there else []
    found = rates(ours + peers, game, turns, device)
    named = {f"{run.recipe} {run.option}": rate for run, rate in zip(ours, found, strict=False)}
    return named | {"peer": max(found[len(ours) :], default=None)}


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["SpaceInvaders", "Pong"])
    parser.add_argument("--peers", nargs="+", choices=PEER_MODULES, default=PEER_MODULES)
    parser.add_argument("--turns", type=int, default=8)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(argv)
    require_extra("peers", *PEER_MODULES["sb3"], *PEER_MODULES["torchrl"])

    def rows() -> Iterator[list[str]]:
        for library, recipes, games in (
            ("sb3", ("adam", "nature"), options.games),
            ("torchrl", ("rainbow",), options.games[:1]),
            ("tianshou", ("iqn",), options.games[:1]),
        ):
            if library not in options.peers or not find_spec(PEER_MODULES[library][0]):
                print(f"Leaving out {library}: not asked for, or not installed.", file=sys.stderr)
                continue
            for game in games:
                found = race(library, recipes, game, options.turns, options.device)
                for recipe in recipes:
                    own = (
                        found[f"{recipe} {precision}"] for precision in precisions(options.device)
                    )
                    cells = [f"{rate:.0f} ({rate / found['peer']:.2f}x)" for rate in own]
                    yield [f"`{recipe}`, {game}", f"{found['peer']:.0f} ({library})", *cells]

    print_table(["Steps a second", "The peer, float32", *precisions(options.device)], rows())
