"""The wall time of each command, from the shell."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.common import print_table, run_module


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--run", help="a trained Atari run to read; by default an untrained one")
    trained = parser.parse_args(argv).run
    with tempfile.TemporaryDirectory() as scratch:
        run = Path(scratch, "run")
        commands = [
            "dqn.train --help",
            "dqn.train env=Pong agent.gama=0.9",
            "dqn.train env=Pnog",
            "dqn.train env=SpaceInvaders steps=1 eval.every_steps=0 run_dir=NEW",
            "dqn.plan mdp=farm",
            "dqn.evaluate run=RUN episodes=3",
            "dqn.evaluate run=RUN",
            "dqn.evaluate run=RUN episodes=1 video=true",
            "dqn.explain run=RUN",
            "dqn.export run=RUN",
        ]

        def timed(command: str) -> str:
            words = [
                w.replace("NEW", str(run)).replace("RUN", trained or str(run))
                for w in command.split()
            ]
            mistake = "gama" in command or "Pnog" in command
            return f"{run_module(*words, check=not mistake)[0]:.1f}"

        print_table(["Command", "Seconds"], ((f"`{c}`", timed(c)) for c in commands))
