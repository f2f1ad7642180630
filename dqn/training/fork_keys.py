"""`fork_from`: which keys a fork may change, and whether a stored fork is the one asked for."""

import math
from collections.abc import Iterator
from pathlib import Path

from dqn.envs.tasks import Task
from dqn.errors import UserError
from dqn.runs.checkpoint import Checkpoints
from dqn.runs.folder import RunFolder
from dqn.settings.effect import idle_keys
from dqn.settings.layers import FALLING_RAMPS, RISING_RAMPS, Flat, overlay, settle
from dqn.settings.run import Fork, Settings
from dqn.training.request import Request, check_new_run

MAY_CHANGE = (
    "seed agent.gamma agent.exploration agent.overlap agent.batch_size agent.sampler "
    "agent.shift_pixels agent.target agent.n_steps agent.cut_after_steps agent.target_every_steps "
    "agent.target_rate agent.play_frozen agent.trace agent.anchor agent.reset agent.head.kappa "
    "agent.loss agent.optimizer agent.alpha agent.args"
)
"""With the keys under them. Any other that affects learning is built into the saved state."""
COUNTED_FROM_THE_START = (
    "agent.warmup_steps",
    "agent.collect_steps",
    "agent.steps_per_update",
    "agent.fits_per_round",
)


def plan_fork(source: RunFolder, old: Settings, task: Task, typed: Flat) -> tuple[Settings, Fork]:
    """`old` has the source's settings. Its state is read only when the fork begins."""
    if not Checkpoints(source.path, None).exist:
        raise UserError(
            f"fork_from={source.path} holds no checkpoint. For its weights alone, use start_from."
        )
    before = old.learning_keys()
    for key in ("env", "agent.name", "protocol.name"):  # before they can spoil the validation
        if typed.get(key, before.get(key)) != before.get(key):
            raise _cannot_change(key, old)
    new = settle(overlay(old.flat(), typed))
    after, idle = new.learning_keys(), idle_keys(old, task.kind)
    keys = [k for k in after if k in typed and (after[k] != before.get(k) or k in idle)]
    check_new_run(Request(task, new, typed, {}, old))
    for key in keys:
        if not any(f"{key}.".startswith(f"{prefix}.") for prefix in MAY_CHANGE.split()):
            raise _cannot_change(key, old)
    if "seed" in keys and new.agent.offline:
        raise _cannot_change("seed", old)
    head = new.agent.head
    if head.kind == "categorical" and not head.limit and new.agent.horizon != old.agent.horizon:
        raise _cannot_change("agent.gamma", old)  # which sets the span of the categories

    summary = source.read_summary()
    step, minutes = summary.get("steps", 0), summary.get("seconds", 0) / 60
    for key in _bygone_keys(before, after, step):
        if key in keys:
            raise UserError(f"{key} would change nothing here: by step {step:,} its time is past.")
    spent = {"steps": step >= new.steps, "minutes": minutes >= (new.minutes or math.inf)}
    for budget in filter(spent.get, spent):
        if keys or new.flat()[budget] != old.flat()[budget]:
            raise UserError(
                f"fork_from={source.path} is at step {step:,} after {minutes:.3g} minutes, so "
                f"{budget}={new.flat()[budget]} leaves the fork nothing to do. Raise {budget}."
            )
    return new, Fork(path=str(source.path.resolve()), keys=tuple(keys))


def fork_conflict(stored: Settings, source: Path, typed: Flat) -> str | None:
    """What makes a stored run another experiment than this fork. The source is not needed."""
    fork = stored.origin.fork_from
    if fork is None or fork.path != str(source.resolve()):
        return f"fork_from={fork and fork.path}, not {source}"
    theirs, ours = stored.learning_keys(), settle(stored.flat() | typed).learning_keys()
    for key in ours:
        if theirs.get(key) != ours[key]:
            return f"{key}={theirs.get(key)}, not {ours[key]}"
        if key in fork.keys and key not in typed:
            return f"{key}={theirs[key]}, not that of {source}"
    return None


def _cannot_change(key: str, old: Settings) -> UserError:
    why = "the saved network, replay or games depend on it"
    if key in COUNTED_FROM_THE_START:
        why = "the updates that are due are counted from step 0"
    name = key.removesuffix(".name")
    return UserError(
        f"A fork cannot change {name} from {old.learning_keys().get(key)}: {why}. "
        f"Drop {name}, or begin a new run with start_from."
    )


def _bygone_keys(before: Flat, after: Flat, step: int) -> Iterator[str]:
    """Those of schedules that have run their course by `step`, under both settings."""

    def is_past(key: str) -> bool:
        ends = (before[key], after[key])
        return None not in ends and max(ends) + after["agent.warmup_steps"] <= step

    for ramp in (*FALLING_RAMPS, *RISING_RAMPS, "agent.optimizer"):
        if is_past(f"{ramp}.decay_steps") and before.get(f"{ramp}.end") == after.get(f"{ramp}.end"):
            yield from (f"{ramp}.start", f"{ramp}.decay_steps")
    if is_past("agent.cut_after_steps"):
        yield "agent.cut_after_steps"
