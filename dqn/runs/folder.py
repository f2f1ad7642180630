"""A run folder: who may write to it, and its small files. It can be moved freely."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from filelock import FileLock, Timeout
from safetensors import SafetensorError, safe_open

from dqn.basics import Array
from dqn.errors import UserError
from dqn.runs.files import PARTIAL, sync_folder, write_atomically
from dqn.schema import validate
from dqn.settings.layers import read_yaml
from dqn.settings.run import Settings

FORMAT_VERSION = 2
WEIGHT_FILES = {"last": "weights.safetensors", "best": "best.safetensors"}
MDP_SUFFIXES = (".yaml", ".yml", ".json")
LOG = "metrics.jsonl"
RESULTS = (*WEIGHT_FILES.values(), "summary.json", LOG)
SNAPSHOTS = "snapshots"

Which = str | int
"""Of a run's weights: last, best, or the step of a snapshot."""


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def is_run(self) -> bool:
        return (self.path / "config.yaml").is_file()

    @contextmanager
    def claim(self, settings: Settings, mdp_file: Path | None = None) -> Iterator[None]:
        """Hold the folder for this experiment, or refuse and leave it untouched."""
        self.check_fits(settings, mdp_file)
        self.path.mkdir(parents=True, exist_ok=True)
        try:  # The system drops the lock when its holder dies, however that happens.
            lock = FileLock(self.path / ".lock").acquire(blocking=False)
        except Timeout:
            raise UserError(
                f"{self.path} is in use by a run that is still alive. "
                "Stop it, or choose another seed or run_dir."
            ) from None
        with lock:
            self.check_fits(settings, mdp_file)
            yield

    def check_fits(self, settings: Settings, mdp_file: Path | None = None) -> None:
        if not self.is_run:
            ours = (".lock", "config.yaml" + PARTIAL)
            if self.path.exists() and any(file.name not in ours for file in self.path.iterdir()):
                raise UserError(
                    f"{self.path} holds other files and no run. Choose another run_dir."
                )
            return
        stored, asked = (
            each.learning_keys() | {"fork_from": (fork := each.origin.fork_from) and fork.path}
            for each in (self.read_settings(), settings)
        )
        if self.played(settings.env, mdp_file):
            stored["env"] = asked["env"]
        for key in asked | stored:
            if stored.get(key) != asked.get(key):
                raise self.holds_another(f"{key}={stored.get(key)}, not {asked.get(key)}")

    def holds_another(self, difference: str) -> UserError:
        return UserError(
            f"{self.path} holds a run with {difference}. For a new run choose another run_dir. "
            "To continue this one with its own settings, give run_dir and no env."
        )

    @property
    def results(self) -> list[Path]:
        """What training has left here, beside its checkpoints."""
        return self._results(snapshots_from=0)

    def _results(self, snapshots_from: int) -> list[Path]:
        paths = [self.path / name for name in RESULTS]
        paths += (self.weights_file(step) for step in self.snapshots if step >= snapshots_from)
        return [path for path in paths if path.exists() and path.stat().st_size]

    def set_results_aside(self, later_than: int) -> Path | None:
        """Copy the results if they are from a later step, since going on would write over them."""
        step = 0
        with suppress(UserError):
            step = self.read_summary().get("steps", 0)
        with suppress(UserError):
            step = max(step, int(self.read_weights("last")[1].get("step", 0)))
        if step <= later_than:
            return None
        aside = Path(tempfile.mkdtemp(prefix=f"results-at-step-{step}-", dir=self.path))
        for path in self._results(snapshots_from=later_than):
            shutil.copy(path, aside)
        return aside

    def played(self, env: str, mdp_file: Path | None) -> bool:
        """An MDP file is known by its content, wherever it lies."""
        if mdp_file and (copy := self.mdp_copy()):
            return copy.read_bytes() == mdp_file.read_bytes()
        return self.read_settings().env == env

    def write_settings(self, settings: Settings, mdp_file: Path | None = None) -> None:
        copy = self.mdp_copy() if self.is_run else None
        write_atomically(self.path / "config.yaml", settings.as_yaml().encode())
        if mdp_file and not copy:
            write_atomically(self.path / f"mdp{mdp_file.suffix.lower()}", mdp_file.read_bytes())

    def read_settings(self) -> Settings:
        if not self.is_run:
            raise UserError(f"{self.path} is not a run folder: it has no config.yaml.")
        self.read_summary()  # a newer format is the better explanation of any unknown key
        values = read_yaml(self.path / "config.yaml")
        try:
            return validate(Settings, _migrated(values))
        except UserError as error:
            raise UserError(f"{self.path / 'config.yaml'} is damaged: {error}") from None

    def mdp_copy(self) -> Path | None:
        """The run's own copy of its MDP file, if it was trained on one."""
        own = Path(self.read_settings().env).suffix.lower()
        suffixes = (own, *MDP_SUFFIXES) if own in MDP_SUFFIXES else ()
        return next(filter(Path.exists, (self.path / f"mdp{suffix}" for suffix in suffixes)), None)

    def write_summary(self, summary: dict[str, Any]) -> None:
        text = json.dumps({"format_version": FORMAT_VERSION} | summary, indent=1, allow_nan=False)
        write_atomically(self.path / "summary.json", f"{text}\n".encode())

    def read_summary(self) -> dict[str, Any]:
        """Empty until the first checkpoint has been written."""
        path = self.path / "summary.json"
        if not path.exists():
            return {}
        try:
            summary = dict(json.loads(path.read_bytes()))
            version = int(summary["format_version"])
        except (ValueError, TypeError, KeyError) as error:
            raise UserError(
                f"{path} is damaged ({error}). Without it the run can still be evaluated, and "
                "training rebuilds it from checkpoint/ if that is there."
            ) from None
        if version > FORMAT_VERSION:
            raise UserError(
                f"{self.path} has format version {version}, and this dqn reads up to "
                f"{FORMAT_VERSION}. Upgrade dqn."
            )
        return summary

    def weights_file(self, which: Which) -> Path:
        if isinstance(which, str):
            return self.path / WEIGHT_FILES[which]
        return self.path / SNAPSHOTS / f"step-{which}.safetensors"

    def find_weights(self, checkpoint: Which) -> Which:
        """From what a user gives as `checkpoint`, where a step may be written 1e6 or 1_000."""
        if checkpoint in WEIGHT_FILES:
            return checkpoint
        steps = self.snapshots
        with suppress(ValueError):
            return steps[steps.index(float(checkpoint))]  # type: ignore[arg-type]
        there = f"snapshots at steps {', '.join(map(str, steps))}"
        raise UserError(
            f"checkpoint={checkpoint}: should be last or best, or the step of a snapshot. "
            f"{self.path} has {there if steps else 'none: train with checkpoint.keep_every_steps'}."
        )

    @property
    def snapshots(self) -> list[int]:
        """Their steps, in order."""
        files = filter(Path.is_file, (self.path / SNAPSHOTS).glob("*"))
        names = (re.fullmatch(r"step-([1-9][0-9]*)\.safetensors", file.name) for file in files)
        return sorted(int(name[1]) for name in names if name)

    def write_snapshot(self, step: int, weights: dict[str, Array]) -> None:
        (self.path / SNAPSHOTS).mkdir(exist_ok=True)
        self.write_weights(step, weights, {"step": step, "snapshot": step})
        sync_folder(self.path / SNAPSHOTS)

    def remove_snapshots(self, from_step: int) -> None:
        """A file that lacks a snapshot's own note is the user's, whatever its name."""
        for step in self.snapshots:
            with suppress(UserError):
                if step >= from_step and self.read_weights(step)[1].get("snapshot") == step:
                    self.remove_weights(step)

    def write_weights(
        self, which: Which, weights: dict[str, Array], notes: dict[str, float]
    ) -> None:
        arrays = {name: np.asarray(array, order="C") for name, array in weights.items()}
        content = safetensors.numpy.save(arrays, {"notes": json.dumps(notes)})
        write_atomically(self.weights_file(which), content)

    def remove_weights(self, which: Which) -> None:
        self.weights_file(which).unlink(missing_ok=True)

    def read_weights(self, which: Which) -> tuple[dict[str, Array], dict[str, float]]:
        """The arrays, and the notes that were written with them."""
        path = self.weights_file(which)
        if not path.exists():
            why = " It is written at each evaluation during training." if which == "best" else ""
            raise UserError(f"{path} is missing.{why}")
        try:
            with safe_open(path, "numpy") as file:
                notes = json.loads((file.metadata() or {}).get("notes", "{}"))
                return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
        except (SafetensorError, ValueError, TypeError) as error:
            raise UserError(f"{path} is damaged, or is no safetensors file: {error}") from None


def _migrated(values: dict[str, Any]) -> dict[str, Any]:
    """From format version 1. The keys that it lacks have defaults that do what it did."""
    with suppress(KeyError, TypeError):
        if (target := values["agent"]["target"])["kind"] == "double":
            target |= {"kind": "greedy", "double": True}
    return values
