"""Put finished runs into the package, each with its command and its score on fresh seeds.

scripts/benchmark pretrained runs/Pong/fast/seed0 runs/Breakout/fast/seed0
"""

import argparse
import shlex
import shutil
from pathlib import Path

from benchmarks.common import evaluate_run, print_table
from dqn import pretrained
from dqn.cli.overrides import as_typed
from dqn.runs.folder import LOG, RunFolder


def ship(source: RunFolder) -> None:
    settings = source.read_settings()
    chosen = {key: settings.flat()[key] for key in settings.origin.chosen if key != "run_dir"}
    keys = (f"{key}={as_typed(value)}" for key, value in chosen.items())
    command = shlex.join(["python", "-m", "dqn.train", f"env={settings.env}", *keys])
    scored = evaluate_run(source.path)
    shipped = RunFolder(pretrained.FOLDER / settings.env)
    shipped.path.mkdir(exist_ok=True)
    shipped.write_settings(settings.model_copy(update={"run_dir": None}))
    shipped.write_summary(source.read_summary() | {"command": command, "evaluation": scored})
    for file in (source.weights_file("last"), source.path / LOG):
        shutil.copy(file, shipped.path)


def row(name: str) -> list[str]:
    summary = RunFolder(pretrained.FOLDER / name).read_summary()
    scored = summary["evaluation"]
    score = f"{scored['mean']:,.1f} ± {scored['interval'][1] - scored['mean']:,.1f}"
    return [f"`{name}`", f"{summary['steps']:,}", score, f"{scored['human_normalized']:.2f}"]


def main(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", nargs="*", type=Path)
    for path in parser.parse_args(argv).runs:
        ship(RunFolder(path))
    header = ["`pretrained:`", "Steps", "Mean of 30 games", "Human-normalized"]
    print_table(header, map(row, pretrained.names()))
