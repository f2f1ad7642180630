"""Steps a second beside Stable-Baselines3: the 2015 network, batch 32, an update per 4 steps."""

import argparse
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

from benchmarks.common import print_table, run_module, training_rate
from dqn.errors import require_extra

PEER_ENVS = (1, 8)
PEER_MODULES = ("stable_baselines3", "cv2")


class Race(NamedTuple):
    game: str
    peer: float | None
    """None where it is not installed."""
    adam: float
    nature: float


def peer_rate(game: str, seconds: float, envs: int, device: str) -> float:
    return float(run_module("benchmarks.peer", game, seconds, envs, device)[1])


def race(game: str, seconds: float, device: str) -> Race:
    """The peer gets the better of 1 and 8 environments. Runs alternate, against drift."""
    ours = (f"env={game}", f"device={device}")
    peer, own = [], []
    for envs, agent in zip(PEER_ENVS, ("adam", "nature"), strict=True):
        if all(map(find_spec, PEER_MODULES)):
            peer.append(peer_rate(game, seconds, envs, device))
        own.append(training_rate(seconds, *ours, f"agent={agent}"))
    return Race(game, max(peer, default=None), *own)


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", nargs="+", default=["SpaceInvaders", "Pong", "Seaquest"])
    parser.add_argument("--seconds", type=float, default=15)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args(argv)
    require_extra("peers", *PEER_MODULES)

    def rows() -> Iterator[list[str]]:
        for game in options.games:
            _, peer, *own = race(game, options.seconds, options.device)
            yield [game, f"{peer:.0f}", *(f"{rate:.0f} ({rate / peer:.2f}x)" for rate in own)]

    print_table(["Steps a second", "Stable-Baselines3", "`adam`", "`nature`"], rows())
