"""The cores and memory that this process may really use, container limits included."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from dqn.errors import UserError

CGROUP_ROOT = Path("/sys/fs/cgroup")
CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for folder in _control_groups("cpu"):
        quota = _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us")
        if len(quota) == 2:
            limits.append(math.ceil(quota[0] / quota[1]))
    return min(limits)


def usable_memory() -> int:
    """In bytes."""
    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss]
    for folder in _control_groups("memory"):
        limits += _numbers(folder, "memory.max", "memory.limit_in_bytes")
    return int(min(limits))


def spare_memory() -> int:
    return usable_memory() - int(psutil.Process().memory_info().rss)


def require_memory(needed: int, allowed: int, capacity: int) -> None:
    if needed > allowed:
        raise UserError(
            f"This run needs {needed:,} bytes of memory ({needed / 1e9:.1f} GB), and may use "
            f"{allowed:,} ({allowed / 1e9:.1f} GB). Lower agent.replay_capacity from {capacity:,}."
        )


def _control_groups(controller: str) -> Iterator[Path]:
    """This process's cgroup and its ancestors, in either version: a limit on any of them binds."""
    if not CGROUP_MEMBERSHIP.exists():
        return
    for line in CGROUP_MEMBERSHIP.read_text().splitlines():
        _, controllers, name = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(name.lstrip("/"))
            yield from (CGROUP_ROOT / controllers / level for level in (group, *group.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """The numbers in those files that exist. "max" and -1, which mean no limit, are left out."""
    files = [folder / name for name in names if (folder / name).exists()]
    return [int(word) for file in files for word in file.read_text().split() if word.isdigit()]
