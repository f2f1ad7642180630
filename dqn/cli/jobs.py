"""One job of a sweep. It runs in a process of its own, so that even a crash touches no other."""

import itertools
import math
import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from filelock import FileLock, Timeout

from dqn.runs.signals import stop_signals

_received: list[int] = []
_handlers_before: dict[int, Any] = {}


class Job(NamedTuple):
    label: str
    arguments: tuple[str, ...]


class Shares(NamedTuple):
    """How one machine is divided between jobs that run side by side."""

    slots: int
    cores_each: int
    gpus: int

    def arguments(self, slot: int) -> list[str]:
        if not self.gpus:
            return [f"threads={self.cores_each}"]
        share = 1 / math.ceil(self.slots / self.gpus)
        return [
            f"threads={self.cores_each}",
            f"device=cuda:{slot % self.gpus}",
            f"gpu_share={share}",
        ]


def run_job(jobs: list[Job], shares: Shares | None, logs: Path, index: int) -> None:
    pass_on_signals()
    if not _received:
        with _free_slot(logs) if shares else nullcontext(0) as slot:
            given = {word.partition("=")[0] for word in jobs[index].arguments} - {"device"}
            extra = shares.arguments(slot) if shares else []
            _train(
                jobs[index],
                [w for w in extra if w.partition("=")[0] not in given],
                logs / f"{index}.log",
            )
    if _received and "SUBMITIT_EXECUTOR" in os.environ:
        _hand_back_to_submitit()


def pass_on_signals() -> None:
    """From now on a signal stops this process's children, which save, and no new job starts."""

    def pass_on(number: int, _: object) -> None:
        _received.append(number)
        # Windows gives Ctrl-C to the children itself, and to terminate one there is to kill it.
        for child in psutil.Process().children() if os.name == "posix" else ():
            with suppress(psutil.NoSuchProcess):
                child.terminate()

    for number in stop_signals():
        _handlers_before.setdefault(number, signal.signal(number, pass_on))


def stop_signal() -> int | None:
    return _received[0] if _received else None


def _train(job: Job, extra: list[str], log_path: Path) -> None:
    command = [sys.executable, "-m", "dqn.train", *job.arguments, *extra]
    with (
        log_path.open("a", buffering=1) as log,
        subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        ) as child,
    ):
        for line in child.stdout or ():
            log.write(line)
            print(f"[{job.label}] {line}", end="", flush=True)
        if child.wait() < 0:
            log.write(f"Killed by {signal.Signals(-child.returncode).name}.\n")


@contextmanager
def _free_slot(folder: Path) -> Iterator[int]:
    for slot in itertools.count():
        try:
            lock = FileLock(folder / f"slot-{slot}").acquire(blocking=False)
        except Timeout:
            continue
        with lock:
            yield slot
        return


def _hand_back_to_submitit() -> None:
    """The run is saved. Leave no result behind, or submitit would count the job as over."""
    if signal.SIGUSR2 in _received:
        _handlers_before[signal.SIGUSR2](signal.SIGUSR2, None)  # it requeues the job, and exits
    os._exit(128 + _received[0])
