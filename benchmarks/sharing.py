"""The training rate when the machine is shared: in a local sweep, and beside a busy process."""

import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import QUICK_START, logged_rate, print_table, run_module, training_rate

SECONDS = 12


def main(argv: list[str]) -> None:
    alone = training_rate(SECONDS, "env=SpaceInvaders")
    with tempfile.TemporaryDirectory() as root:
        sweep = ("-m", "env=SpaceInvaders", "seed=0,1", "launcher=local", f"run_dir={root}")
        run_module("dqn.train", *sweep, *QUICK_START, f"minutes={SECONDS / 60}")
        together = sum(logged_rate(run) for run in Path(root).glob("*/*/seed*"))
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            beside = training_rate(SECONDS, "env=SpaceInvaders")
        finally:
            busy.kill()
    rates = {
        "One job alone": alone,
        "Two jobs side by side, in all": together,
        "One job beside a busy process": beside,
    }
    rows = ((what, f"{rate:.0f}", f"{rate / alone:.0%}") for what, rate in rates.items())
    print_table(["`fast`", "Steps a second", "Of one job alone"], rows)
